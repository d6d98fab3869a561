"""Greedy decoding of many pages at once. It needs only torch, numpy and, on a GPU, Triton."""

"""Greedy decoding of many pages at once. It needs only torch and numpy."""

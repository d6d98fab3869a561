"""Pairs of page image and markup, for training."""

"""Attention among many positions at once, as in an encoder or a prompt."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

SCORES_AT_ONCE = 2**21  # They should stay in the CPU's cache.
# Not cuDNN's, which plans anew for each number of pages.
GPU_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
    """[batch, positions, heads, head dim] to [batch, positions, width]. Queries come scaled.

    `bias` is [batch, heads, positions, positions], expanded along whatever it does not vary with.
    """
    if queries.is_cuda:
        return _fused(queries, keys, values, attn_mask=bias)
    batch, positions, heads, _ = queries.shape
    parts = [part.transpose(1, 2) for part in (queries, keys, values)]
    # On a CPU, oneDNN's plain products are up to 2.6 times as fast as PyTorch's fused attention.
    output = queries.new_empty(queries.shape)
    count = max(1, SCORES_AT_ONCE // positions**2)
    rows = max(1, count // heads)
    for row in range(0, batch, rows):
        for head in range(0, heads, count):
            chunk = slice(row, row + rows), slice(head, head + count)
            query, key, value = (part[chunk].contiguous() for part in parts)
            scores = query @ key.mT
            if bias is not None:
                scores += bias[chunk]
            output.transpose(1, 2)[chunk] = torch.softmax(scores, -1) @ value
    return output.flatten(2)


def attend_causally(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """As `attend`, but a position sees none after it, and heads may share keys and values."""
    batch, positions, heads, _ = queries.shape
    keys, values = (each.repeat_interleave(heads // keys.shape[2], 2) for each in (keys, values))
    if queries.is_cuda:
        return _fused(queries, keys, values, is_causal=True)
    future = queries.new_full((positions, positions), -torch.inf).triu(1)
    return attend(queries, keys, values, future.expand(batch, heads, -1, -1))


def _fused(*parts: Tensor, **mask: Any) -> Tensor:
    query, key, value = (part.transpose(1, 2) for part in parts)
    with sdpa_kernel(GPU_KERNELS):
        mixed = functional.scaled_dot_product_attention(query, key, value, scale=1.0, **mask)
    return mixed.transpose(1, 2).flatten(2)

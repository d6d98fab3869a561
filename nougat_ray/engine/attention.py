"""Attention among many positions at once, as in an encoder or a prompt."""

import torch
from torch import Tensor
from torch.nn import functional

SCORES_AT_ONCE = 2**21  # They should stay in the CPU's cache.


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
    """[batch, positions, heads, head dim] to [batch, positions, width]. Queries come scaled.

    `bias` is [batch, heads, positions, positions], expanded along whatever it does not vary with.
    """
    batch, positions, heads, _ = queries.shape
    parts = [part.transpose(1, 2) for part in (queries, keys, values)]
    if queries.is_cuda:
        query, key, value = parts
        mixed = functional.scaled_dot_product_attention(query, key, value, bias, scale=1.0)
        return mixed.transpose(1, 2).flatten(2)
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

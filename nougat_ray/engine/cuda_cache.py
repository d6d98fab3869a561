"""Attention for a decode step on a GPU. Lengths are read on the device, so shapes stay static.

It is the kernel behind PyTorch's memory-efficient attention, called directly for the sake of its
ragged form: each KV head of each page is a sequence with its own start and length in the cache.
Unlike flash attention, it takes float32, and NVIDIA's cards from before Ampere.
"""

import torch
from torch import Tensor

from nougat_ray.engine.cache import BLOCK, CacheShape, KVCache, num_blocks

NO_MASK, CAUSAL_FROM_LAST = 0, 2

_ragged_attention = torch.ops.aten._efficient_attention_forward


class CudaCache(KVCache):
    def __init__(self, shape: CacheShape, num_slots: int, length: int, like: Tensor) -> None:
        size = (num_slots, shape.kv_heads, num_blocks(length) * BLOCK)
        count = size[0] * size[1] * size[2]
        # A draft may reach past its slot's end. It is masked, but a mask does not hide a NaN.
        self.rows = like.new_zeros(2, shape.layers, count + BLOCK, shape.head_dim)
        self.keys, self.values = self.rows[:, :, :count].unflatten(2, size)
        self.mask = NO_MASK

    def fill(self, layer: int, slots: Tensor, keys: Tensor, values: Tensor) -> None:
        self.keys[layer][slots, :, : keys.shape[1]] = keys.transpose(1, 2)
        self.values[layer][slots, :, : keys.shape[1]] = values.transpose(1, 2)

    def select(self, slots: Tensor, positions: Tensor) -> None:
        _, _, kv_heads, length, _ = self.keys.shape
        pages, width = positions.shape
        self.slots, self.positions = slots, positions
        sequences = torch.arange(pages * kv_heads + 1, device=slots.device)
        page = (sequences // kv_heads).clamp_max(pages - 1)
        self.query_starts = (sequences * width).int()
        self.key_starts = ((slots[page] * kv_heads + sequences % kv_heads) * length).int()
        self.first_lengths = positions[page[:-1], 0].int() + 1

    def append(self, layer: int, keys: Tensor, values: Tensor) -> None:
        self.mask = CAUSAL_FROM_LAST  # A page's rows follow each other. In an image's they do not.
        for cache, rows in ((self.keys, keys), (self.values, values)):
            by_page = rows.unflatten(0, self.positions.shape)
            cache[layer][self.slots[:, None], :, self.positions] = by_page

    def attend(self, layer: int, queries: Tensor) -> Tensor:
        (pages, width), (_, _, kv_heads, length, head_dim) = self.positions.shape, self.keys.shape
        by_sequence = queries.reshape(pages, width, kv_heads, -1, head_dim).transpose(1, 2)
        group = by_sequence.shape[3]
        keys, values = self.rows[:, layer, None, :, None].expand(-1, -1, -1, group, -1)
        mixed, *_ = _ragged_attention(
            by_sequence.contiguous().view(1, -1, group, head_dim),
            keys,
            values,
            bias=None,
            cu_seqlens_q=self.query_starts,
            cu_seqlens_k=self.key_starts,
            max_seqlen_q=width,
            max_seqlen_k=length,
            dropout_p=0.0,
            custom_mask_type=self.mask,
            scale=1.0,
            seqlen_k=self.first_lengths + (width - 1) if self.mask else self.first_lengths,
        )
        return mixed.view(by_sequence.shape).transpose(1, 2).reshape(pages * width, -1)

"""Attention at one query on a GPU. Lengths are read on the device, so shapes stay static."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from nougat_ray.engine.cache import BLOCK, CacheShape, KVCache, num_blocks


class CudaCache(KVCache):
    def __init__(self, shape: CacheShape, num_slots: int, length: int, dtype: torch.dtype) -> None:
        self.shape = shape
        self.length = num_blocks(length) * BLOCK
        size = (shape.layers, num_slots, shape.kv_heads, self.length, shape.head_dim)
        self.keys = torch.empty(size, dtype=dtype, device="cuda")
        self.values = torch.empty_like(self.keys)

    def fill(self, layer: int, slot: int, keys: Tensor, values: Tensor) -> None:
        self.keys[layer, slot, :, : len(keys)] = keys.transpose(0, 1)
        self.values[layer, slot, :, : len(values)] = values.transpose(0, 1)

    def select(self, slots: Tensor, positions: Tensor) -> None:
        self.slots, self.positions = slots, positions

    def append(self, layer: int, keys: Tensor, values: Tensor) -> None:
        self.keys[layer, self.slots, :, self.positions] = keys
        self.values[layer, self.slots, :, self.positions] = values

    def attend(self, layer: int, queries: Tensor) -> Tensor:
        rows, heads, head_dim = queries.shape
        output = queries.new_empty(rows, heads * head_dim)
        _attend[self.shape.kv_heads, rows](
            queries,
            self.keys[layer],
            self.values[layer],
            self.slots,
            self.positions,
            output,
            queries.stride(0),
            LENGTH=self.length,
            GROUP=heads // self.shape.kv_heads,
            HEAD_DIM=head_dim,
            STRIDE=BLOCK * 2 // queries.itemsize,
            num_warps=4,
            num_stages=3,
        )
        return output


@triton.jit
def _attend(
    queries: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    slots: tl.tensor,
    positions: tl.tensor,
    output: tl.tensor,
    query_stride: int,
    LENGTH: tl.constexpr,
    GROUP: tl.constexpr,
    HEAD_DIM: tl.constexpr,
    STRIDE: tl.constexpr,
) -> None:
    """One program streams one KV head of one row past all the queries that share it."""
    kv_head, row, kv_heads = tl.program_id(0), tl.program_id(1), tl.num_programs(0)
    length = tl.load(positions + row).to(tl.int32) + 1
    start = (tl.load(slots + row) * kv_heads + kv_head) * LENGTH * HEAD_DIM
    dims = tl.arange(0, HEAD_DIM)[None, :]
    members = tl.arange(0, 16)[:, None]  # The matrix units take no fewer rows.
    heads = (kv_head * GROUP + members) * HEAD_DIM + dims
    query = tl.load(queries + row * query_stride + heads, mask=members < GROUP, other=0.0)

    peak = tl.full([16], float("-inf"), tl.float32)
    total = tl.zeros([16], tl.float32)
    mixed = tl.zeros([16, HEAD_DIM], tl.float32)
    for first in range(0, length, STRIDE):
        places = first + tl.arange(0, STRIDE)
        is_live = places < length
        offsets = places[:, None] * HEAD_DIM + dims
        key = tl.load(keys + start + offsets, mask=is_live[:, None], other=0.0)
        value = tl.load(values + start + offsets, mask=is_live[:, None], other=0.0)
        scores = tl.dot(query, tl.trans(key), input_precision="ieee")
        scores = tl.where(is_live[None, :], scores, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        total = total * decay + tl.sum(weights, 1)
        mixed = mixed * decay[:, None]
        mixed += tl.dot(weights.to(value.dtype), value, input_precision="ieee")
        peak = new_peak
    row_start = row * kv_heads * GROUP * HEAD_DIM
    tl.store(output + row_start + heads, mixed / total[:, None], mask=members < GROUP)

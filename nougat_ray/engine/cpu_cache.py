"""Attention at one query on the CPU, as two weighted sums of cache rows.

PyTorch's attention and `bmm` need equal lengths and are several times slower than memory at one
query. `embedding_bag` sums any rows of a table with weights, at memory speed and with no compiler.
With keys stored transposed in blocks, a block's scores are its rows weighted by the query, and the
output is the value rows weighted by the softmax. So each page reads only its own live length.
"""

import torch
from torch import Tensor

from nougat_ray.engine.cache import BLOCK, CacheShape, KVCache, num_blocks


class CpuCache(KVCache):
    def __init__(self, shape: CacheShape, num_slots: int, length: int, like: Tensor) -> None:
        self.shape = shape
        self.blocks_per_slot = num_blocks(length)
        outer = (shape.layers, num_slots, shape.kv_heads, self.blocks_per_slot)
        self.keys = like.new_empty(*outer, shape.head_dim, BLOCK)
        self.values = like.new_empty(*outer, BLOCK, shape.head_dim).flatten(3, 4)

    def fill(self, layer: int, slots: Tensor, keys: Tensor, values: Tensor) -> None:
        for slot, slot_keys, slot_values in zip(slots.tolist(), keys, values, strict=True):
            for block, part in enumerate(slot_keys.split(BLOCK)):
                self.keys[layer, slot, :, block, :, : len(part)] = part.permute(1, 2, 0)
            self.values[layer, slot, :, : len(slot_values)] = slot_values.transpose(0, 1)

    def select(self, slots: Tensor, positions: Tensor) -> None:
        _, query_heads, kv_heads, head_dim = self.shape
        slots, positions = slots.repeat_interleave(positions.shape[1]), positions.flatten()
        self.slots, self.positions = slots, positions
        self.blocks, self.places = positions // BLOCK, positions % BLOCK
        width = int(self.blocks.max()) + 1
        self.is_future = torch.arange(width * BLOCK) > positions[:, None, None]

        # From here on a "query" is one head of one row. They go by KV head, then by row, so that
        # those which read the same keys follow each other. Blocks past the end are empty bags.
        group = query_heads // kv_heads
        last_position = positions.repeat_interleave(group).repeat(kv_heads)
        is_live = torch.arange(width) <= last_position[:, None] // BLOCK
        self.live_query, block = is_live.nonzero(as_tuple=True)
        self.live_block = self.live_query * width + block
        heads = slots.repeat_interleave(group) * kv_heads + torch.arange(kv_heads)[:, None]
        first_block = heads.flatten() * self.blocks_per_slot
        stored_block = (first_block[self.live_query] + block).int()[:, None]

        self.key_rows = (stored_block * head_dim + torch.arange(head_dim).int()).flatten()
        self.key_bags = _bag_offsets(is_live.flatten() * head_dim)
        # Rows past the end weigh 0 but may hold a stale NaN, so the last live row stands in.
        last_row = (first_block * BLOCK + last_position)[self.live_query].int()[:, None]
        value_rows = stored_block * BLOCK + torch.arange(BLOCK).int()
        self.value_rows = value_rows.clamp_max_(last_row).flatten()
        self.value_bags = _bag_offsets(is_live.sum(1) * BLOCK)

    def append(self, layer: int, keys: Tensor, values: Tensor) -> None:
        self.keys[layer, self.slots, :, self.blocks, :, self.places] = keys
        self.values[layer, self.slots, :, self.positions] = values

    def attend(self, layer: int, queries: Tensor) -> Tensor:
        rows, _, head_dim = queries.shape
        by_kv_head = queries.unflatten(1, (self.shape.kv_heads, -1)).transpose(0, 1)
        weights = by_kv_head.reshape(-1, head_dim).index_select(0, self.live_query)
        scores = _weighted_sums(self.keys[layer], self.key_rows, self.key_bags, weights)
        scores = scores.view(*by_kv_head.shape[:3], -1).masked_fill_(self.is_future, -torch.inf)
        weights = scores.softmax(-1).view(-1, BLOCK).index_select(0, self.live_block)
        output = _weighted_sums(self.values[layer], self.value_rows, self.value_bags, weights)
        return output.view(by_kv_head.shape).transpose(0, 1).reshape(rows, -1)


def _bag_offsets(sizes: Tensor) -> Tensor:
    return torch.nn.functional.pad(sizes.cumsum(0, dtype=torch.int32), (1, 0))


def _weighted_sums(table: Tensor, rows: Tensor, bags: Tensor, weights: Tensor) -> Tensor:
    return torch.embedding_bag(
        table.flatten(0, -2),
        rows,
        bags,
        per_sample_weights=weights.flatten(),
        include_last_offset=True,
    )[0]

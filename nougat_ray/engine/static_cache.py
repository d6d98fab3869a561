"""Attention at one query with static shapes, for a GPU. A step's rows are its first slots."""

import torch
from torch import Tensor
from torch.nn import functional

from nougat_ray.engine.cache import BLOCK, CacheShape, KVCache, num_blocks


class StaticCache(KVCache):
    def __init__(self, shape: CacheShape, num_slots: int, length: int, like: Tensor) -> None:
        size = (shape.layers, num_slots, shape.kv_heads, num_blocks(length) * BLOCK, shape.head_dim)
        # Zeros, because a mask does not hide a NaN.
        self.keys, self.values = like.new_zeros(size), like.new_zeros(size)

    def fill(self, layer: int, slot: int, keys: Tensor, values: Tensor) -> None:
        self.keys[layer, slot, :, : len(keys)] = keys.transpose(0, 1)
        self.values[layer, slot, :, : len(values)] = values.transpose(0, 1)

    def select(self, slots: Tensor, positions: Tensor, reach: int) -> None:
        self.slots, self.positions = slots, positions
        places = torch.arange(num_blocks(reach) * BLOCK, device=positions.device)
        is_future = places > positions[:, None, None, None]
        self.bias = self.keys.new_zeros(is_future.shape).masked_fill_(is_future, -torch.inf)

    def append(self, layer: int, keys: Tensor, values: Tensor) -> None:
        self.keys[layer][self.slots, :, self.positions] = keys
        self.values[layer][self.slots, :, self.positions] = values

    def attend(self, layer: int, queries: Tensor) -> Tensor:
        rows, reach = len(queries), self.bias.shape[-1]
        keys, values = self.keys[layer, :rows, :, :reach], self.values[layer, :rows, :, :reach]
        # The heads that share a KV head stand as its queries, so that it is read once.
        grouped = queries.unflatten(1, (keys.shape[1], -1))
        mixed = functional.scaled_dot_product_attention(grouped, keys, values, self.bias, scale=1.0)
        return mixed.flatten(1)

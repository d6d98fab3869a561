"""The KV cache's interface. Each device has its own layout and attention behind it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

BLOCK = 128  # Slots hold whole blocks of positions.


class CacheShape(NamedTuple):
    layers: int
    query_heads: int
    kv_heads: int
    head_dim: int

    def slot_bytes(self, length: int, dtype: torch.dtype) -> int:
        per_position = 2 * self.layers * self.kv_heads * self.head_dim * dtype.itemsize
        return per_position * num_blocks(length) * BLOCK


class KVCache(ABC):
    """Keys and values in one slot a page. Queries come already scaled."""

    @abstractmethod
    def fill(self, layer: int, slots: Tensor, keys: Tensor, values: Tensor) -> None:
        """Write slots from their start: [slots, positions, kv heads, head dim]."""

    @abstractmethod
    def select(self, slots: Tensor, positions: Tensor) -> None:
        """Set the rows of a step: [slots, width]. Each sees its slot up to its position."""

    @abstractmethod
    def append(self, layer: int, keys: Tensor, values: Tensor) -> None:
        """Write each row's position: [rows, kv heads, head dim]."""

    @abstractmethod
    def attend(self, layer: int, queries: Tensor) -> Tensor:
        """[rows, query heads, head dim] to [rows, query heads * head dim]."""


def num_blocks(length: int) -> int:
    return -(-length // BLOCK)

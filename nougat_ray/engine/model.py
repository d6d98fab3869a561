"""What the engine asks of a model family."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from torch import Tensor, device

from nougat_ray.engine.repetition import RepetitionGuard
from nougat_ray.records import Tiles


class Start(NamedTuple):
    """The token that a page's first decode step takes, and where it stands in the cache."""

    token: int
    position: int


class Model(Protocol):
    device: device
    end_token: int
    guard: RepetitionGuard
    num_positions: int  # The most tokens that a page can hold, its prompt included.
    longest_prompt: int
    gpu_prefill_batch: int  # Pages that keep a GPU busy when they are encoded together.

    def slot_bytes(self, length: int) -> int:
        """The cache that one page of `length` positions takes."""

    def allocate(self, num_slots: int, length: int) -> None:
        """Set the cache aside, in place of any earlier one."""

    def prefill(self, slots: Tensor, pages: Sequence[Tiles]) -> list[Start]:
        """Encode the pages into their slots of the cache."""

    def decode(self, slots: Tensor, tokens: Tensor, positions: Tensor) -> Tensor:
        """Put tokens at their positions, both [slots, width], and return each one's next logits.

        A slot may come several times. Each token sees those of its slot at earlier positions.
        """

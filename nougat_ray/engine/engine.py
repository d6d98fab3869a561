"""Continuous batching of one model: admit, launch, record."""

from collections.abc import Iterable

import torch

from nougat_ray.engine.model import Model
from nougat_ray.engine.scheduler import Scheduler
from nougat_ray.engine.sequence import Decoded, Sequence
from nougat_ray.engine.stepper import Fetch, GraphStepper, Stepper
from nougat_ray.errors import UsageError
from nougat_ray.records import Tiles


class Engine:
    @torch.inference_mode()
    def __init__(
        self,
        model: Model,
        *,
        memory: int,
        max_slots: int,
        max_tokens: int | None = None,
        stops_loops: bool = True,
    ) -> None:
        self.model = model
        self.guard = model.guard if stops_loops else None
        self.max_tokens = min(max_tokens or model.num_positions, model.num_positions)
        self.length = min(model.longest_prompt + self.max_tokens, model.num_positions)
        slot_bytes = model.slot_bytes(self.length)
        self.num_slots = min(memory // slot_bytes, max_slots)
        if self.num_slots < 1:
            raise UsageError(
                f"engine.memory leaves this model {memory / 2**20:.0f} MiB, but one page needs "
                f"{slot_bytes / 2**20:.0f} MiB: raise it or lower engine.max_tokens"
            )
        model.allocate(self.num_slots, self.length)
        is_gpu = model.device.type == "cuda"
        self.prefill_batch = model.gpu_prefill_batch if is_gpu else 1
        self.stepper = (GraphStepper if is_gpu else Stepper)(model, self.num_slots, self.length)
        self.scheduler = Scheduler(self.num_slots)
        self.in_flight: tuple[dict[int, Sequence], Fetch] | None = None

    def add(self, page: Tiles, max_tokens: int | None = None) -> Sequence:
        limit = min(max_tokens or self.max_tokens, self.max_tokens)
        sequence = Sequence(page, limit, self.model.end_token, self.guard)
        self.scheduler.waiting.append(sequence)
        return sequence

    @torch.inference_mode()
    def step(self) -> list[tuple[Sequence, Decoded]]:
        """Advance every running page, and return those that ended."""
        if admitted := self.scheduler.admit(self.prefill_batch):
            self._prefill(admitted)
        # A launch is read only after the next is queued, so a GPU never waits for the host.
        previous, self.in_flight = self.in_flight, None
        if batch := dict(self.scheduler.running):
            self.in_flight = batch, self.stepper.launch(list(batch))
        if previous is None:
            return []
        batch, fetch = previous
        return self.scheduler.record(batch, *fetch())

    def run(self, pages: Iterable[tuple[Tiles, int | None]]) -> list[Decoded]:
        """Decode pages, each with its own token limit, and return the results in order."""
        sequences = [self.add(page, max_tokens) for page, max_tokens in pages]
        results: dict[Sequence, Decoded] = {}
        while not self.scheduler.is_idle:
            results.update(self.step())
        return [results[sequence] for sequence in sequences]

    def _prefill(self, admitted: dict[int, Sequence]) -> None:
        slots, sequences = list(admitted), list(admitted.values())
        starts = self.model.prefill(slots, [sequence.take_page() for sequence in sequences])
        self.stepper.begin(slots, starts)
        for sequence, start in zip(sequences, starts, strict=True):
            room = self.model.num_positions - 1 - start.position
            sequence.max_tokens = min(sequence.max_tokens, room)

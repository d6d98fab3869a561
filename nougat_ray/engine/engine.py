"""Continuous batching of one model: admit, launch, record."""

from collections import deque
from collections.abc import Iterable

import torch

from nougat_ray.engine.model import Model
from nougat_ray.engine.scheduler import Scheduler
from nougat_ray.engine.sequence import Decoded, Request, Sequence
from nougat_ray.engine.stepper import Batch, DraftStepper, Fetch, GraphStepper, Stepper
from nougat_ray.errors import UsageError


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
        self.stepper: Stepper = (
            GraphStepper(model, self.num_slots, self.length) if is_gpu else DraftStepper(model)
        )
        self.scheduler = Scheduler(self.num_slots)
        self.in_flight: deque[tuple[Batch, Fetch]] = deque()

    def add(self, request: Request) -> Sequence:
        limit = min(request.max_tokens or self.max_tokens, self.max_tokens)
        sequence = Sequence(request, limit, self.model.end_token, self.guard)
        self.scheduler.waiting.append(sequence)
        return sequence

    @torch.inference_mode()
    def step(self) -> list[tuple[Sequence, Decoded]]:
        """Advance every running page, and return those that ended."""
        if admitted := self.scheduler.admit(self.prefill_batch):
            self._prefill(admitted)
        if batch := dict(self.scheduler.running):
            self.in_flight.append((batch, self.stepper.launch(batch)))
        # A GPU's launch is read only after the next is queued, so it never waits for the host.
        if len(self.in_flight) <= self.stepper.runs_ahead:
            return []
        batch, fetch = self.in_flight.popleft()
        return self.scheduler.record(batch, *fetch())

    def run(self, requests: Iterable[Request]) -> list[Decoded]:
        """Decode all the pages, and return the results in order."""
        sequences = [self.add(request) for request in requests]
        results: dict[Sequence, Decoded] = {}
        while not self.scheduler.is_idle:
            results.update(self.step())
        return [results[sequence] for sequence in sequences]

    def _prefill(self, admitted: Batch) -> None:
        pages = [sequence.take_page() for sequence in admitted.values()]
        starts = self.model.prefill(list(admitted), pages)
        for sequence, start in zip(admitted.values(), starts, strict=True):
            sequence.start = start
            room = self.model.num_positions - 1 - start.position
            sequence.max_tokens = min(sequence.max_tokens, room)
        self.stepper.begin(admitted)

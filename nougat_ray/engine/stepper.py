"""The two ways to run decode steps: fitted to each step on a CPU, and static on a GPU."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import islice
from typing import Protocol

import torch
from torch import Tensor

from nougat_ray.engine.hardware import upload
from nougat_ray.engine.model import Model
from nougat_ray.engine.sequence import Sequence

Batch = dict[int, Sequence]  # By slot.
Steps = tuple[list[list[int]], list[list[float]]]  # Each page's new tokens, and their logits.
Fetch = Callable[[], Steps]

# A drafted row is nearly free while a step is bound by reading the weights, and not beyond.
FREE_ROWS = 32
SHORTEST_DRAFT, LONGEST_DRAFT = 3, 12


class Stepper(Protocol):
    runs_ahead: bool  # It can be launched again before its last launch is read.

    def begin(self, admitted: Batch) -> None: ...

    def launch(self, batch: Batch) -> Fetch: ...


class DraftStepper:
    """One step a launch. A page's drafted tokens are further rows, at the next positions."""

    runs_ahead = False

    def __init__(self, model: Model) -> None:
        self.model = model

    def begin(self, admitted: Batch) -> None:
        """The sequences hold all the state."""

    def launch(self, batch: Batch) -> Fetch:
        most = min(max(FREE_ROWS // len(batch), SHORTEST_DRAFT), LONGEST_DRAFT)
        shortest_match = 1 if most == LONGEST_DRAFT else 2 if most > SHORTEST_DRAFT else 3
        inputs = [sequence.next_inputs(most, shortest_match) for sequence in batch.values()]
        rows = [
            (slot, token, position)
            for (slot, sequence), tokens in zip(batch.items(), inputs, strict=True)
            for position, token in enumerate(tokens, sequence.start.position + sequence.length)
        ]
        best = self.model.decode(*torch.tensor(rows).unbind(1)).max(-1)
        chosen, logits = iter(best.indices.tolist()), iter(best.values.tolist())
        steps: Steps = [], []
        for _, *draft in inputs:
            tokens = list(islice(chosen, len(draft) + 1))
            # Up to the first wrong guess, and the model's own token in its place.
            count = next((i for i, guess in enumerate(draft) if guess != tokens[i]), len(draft)) + 1
            steps[0].append(tokens[:count])
            steps[1].append(list(islice(logits, len(tokens)))[:count])
        return lambda: steps


class StaticStepper:
    """Several steps a launch, at one of a few batch sizes, with all state on the device."""

    runs_ahead = True
    steps_per_launch = 8

    def __init__(self, model: Model, num_slots: int, length: int) -> None:
        self.model = model
        self.last_position = length - 1
        sizes = [1, 2, 4, 8, 16, *range(32, num_slots, 32)]
        self.sizes = [*(size for size in sizes if size < num_slots), num_slots]
        state = torch.zeros(3, num_slots, dtype=torch.long, device=model.device)
        self.slots, self.tokens, self.positions = state  # The first by row, the others by slot.
        self.chosen = torch.zeros(2, num_slots, device=model.device)

    def begin(self, admitted: Batch) -> None:
        rows = torch.tensor([(slot, *sequence.start) for slot, sequence in admitted.items()])
        slots, tokens, positions = upload(rows, self.model.device).unbind(1)
        self.tokens[slots], self.positions[slots] = tokens, positions

    def launch(self, batch: Batch) -> Fetch:
        slots = list(batch)
        size = self.sizes[bisect_left(self.sizes, len(slots))]
        # Padding repeats the newest, so shortest, page. Its rows compute and write the same.
        padded = slots + slots[-1:] * (size - len(slots))
        self.slots[:size] = upload(torch.tensor(padded), self.model.device)
        steps = []
        for _ in range(self.steps_per_launch):
            self.step(size)
            steps.append(self.chosen[:, : len(slots)].clone())
        return self.download(torch.stack(steps))

    def step(self, size: int) -> None:
        slots = self.slots[:size]
        positions = self.positions[slots]
        logits, tokens = self.model.decode(slots, self.tokens[slots], positions).max(-1)
        self.tokens[slots] = tokens
        # A page runs on for a few steps until the host sees that it has ended.
        self.positions[slots] = (positions + 1).clamp_max(self.last_position)
        self.chosen[0, :size], self.chosen[1, :size] = self.tokens[slots], logits

    def download(self, chosen: Tensor) -> Fetch:
        return lambda: _by_page(chosen)


class GraphStepper(StaticStepper):
    """The static step, captured as one CUDA graph for each size."""

    def __init__(self, model: Model, num_slots: int, length: int) -> None:
        super().__init__(model, num_slots, length)
        self.graphs = {size: torch.cuda.CUDAGraph() for size in self.sizes}
        pool = torch.cuda.graph_pool_handle()
        for size in reversed(self.sizes):
            super().step(size)  # Kernels must be compiled and loaded before a capture.
            with torch.cuda.graph(self.graphs[size], pool, capture_error_mode="thread_local"):
                super().step(size)

    def step(self, size: int) -> None:
        self.graphs[size].replay()

    def download(self, chosen: Tensor) -> Fetch:
        on_host = chosen.to("cpu", non_blocking=True)
        copied = torch.cuda.Event(blocking=True)
        copied.record()

        def fetch() -> Steps:
            copied.synchronize()
            return _by_page(on_host)

        return fetch


def _by_page(chosen: Tensor) -> Steps:
    tokens, logits = chosen.permute(1, 2, 0)  # from [steps, token or logit, pages]
    return tokens.long().tolist(), logits.tolist()

"""The two ways to run decode steps: fitted to each step on a CPU, and static on a GPU."""

from collections.abc import Callable
from itertools import islice, product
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

STATIC_ROWS = (1, 4, 16, 32, 64, 128, 192, 256, 384, 512, 768)
STATIC_REACHES = (256, 512, 1024, 1536, 2048, 2560, 3072, 4096, 6144)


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
        slots, fed, positions = torch.tensor(rows).unbind(1)
        best = self.model.decode(slots, fed, positions, int(positions.max()) + 1).max(-1)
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
    """Several steps a launch, in one of a few shapes, with all state on the device.

    A step runs the first so many slots. Free ones among them write only to themselves.
    """

    runs_ahead = True
    steps_per_launch = 8

    def __init__(self, model: Model, num_slots: int, length: int) -> None:
        self.model = model
        self.rows = [*(rows for rows in STATIC_ROWS if rows < num_slots), num_slots]
        self.reaches = [*(reach for reach in STATIC_REACHES if reach < length), length]
        self.slots = torch.arange(num_slots, device=model.device)
        self.tokens, self.positions = torch.zeros_like(self.slots), torch.zeros_like(self.slots)
        self.chosen = torch.zeros(2, num_slots, device=model.device)  # Tokens, and their logits.

    def begin(self, admitted: Batch) -> None:
        rows = torch.tensor([(slot, *sequence.start) for slot, sequence in admitted.items()])
        slots, tokens, positions = upload(rows, self.model.device).unbind(1)
        self.tokens[slots], self.positions[slots] = tokens, positions

    def launch(self, batch: Batch) -> Fetch:
        # The launch before this one is not recorded yet.
        farthest = max(each.start.position + each.length for each in batch.values())
        farthest += 2 * self.steps_per_launch
        rows = next(rows for rows in self.rows if rows > max(batch))
        reach = next((reach for reach in self.reaches if reach > farthest), self.reaches[-1])
        steps = []
        for _ in range(self.steps_per_launch):
            self.step(rows, reach)
            steps.append(self.chosen.clone())
        wait = self.download(torch.stack(steps))

        def fetch() -> Steps:
            tokens, logits = wait()[..., list(batch)].permute(1, 2, 0)
            return tokens.long().tolist(), logits.tolist()

        return fetch

    def step(self, rows: int, reach: int) -> None:
        tokens, positions = self.tokens[:rows], self.positions[:rows]
        best = self.model.decode(self.slots[:rows], tokens, positions, reach).max(-1)
        self.chosen[0, :rows], self.chosen[1, :rows] = best.indices, best.values
        tokens.copy_(best.indices)
        # A page runs on after its end, until its slot is taken again.
        positions.add_(1).clamp_max_(self.reaches[-1] - 1)

    def download(self, chosen: Tensor) -> Callable[[], Tensor]:
        return lambda: chosen


class GraphStepper(StaticStepper):
    """The static step, captured as one CUDA graph for each shape."""

    def __init__(self, model: Model, num_slots: int, length: int) -> None:
        super().__init__(model, num_slots, length)
        self.graphs: dict[tuple[int, int], torch.cuda.CUDAGraph] = {}
        pool = torch.cuda.graph_pool_handle()
        for shape in product(reversed(self.rows), reversed(self.reaches)):
            super().step(*shape)  # Kernels must be chosen and loaded before a capture.
            graph = self.graphs[shape] = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, pool, capture_error_mode="thread_local"):
                super().step(*shape)

    def step(self, rows: int, reach: int) -> None:
        self.graphs[rows, reach].replay()

    def download(self, chosen: Tensor) -> Callable[[], Tensor]:
        on_host = chosen.to("cpu", non_blocking=True)
        copied = torch.cuda.Event(blocking=True)
        copied.record()

        def wait() -> Tensor:
            copied.synchronize()
            return on_host

        return wait

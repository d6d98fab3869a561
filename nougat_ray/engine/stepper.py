"""Run decode steps. Tokens and positions live on the device, so no step needs the host."""

from bisect import bisect_left
from collections.abc import Callable

import torch
from torch import Tensor

from nougat_ray.engine.hardware import upload
from nougat_ray.engine.model import Model, Start

# Waits for a launch and gives each row's tokens and their logits.
Fetch = Callable[[], tuple[list[list[int]], list[list[float]]]]


class Stepper:
    """One step a launch, on exactly the running rows."""

    def __init__(self, model: Model, num_slots: int, length: int) -> None:
        self.model = model
        self.last_position = length - 1
        self.tokens = torch.zeros(num_slots, dtype=torch.long, device=model.device)
        self.positions = torch.zeros_like(self.tokens)

    def begin(self, slots: list[int], starts: list[Start]) -> None:
        rows = torch.tensor([(slot, *start) for slot, start in zip(slots, starts, strict=True)])
        where, tokens, positions = upload(rows, self.model.device).unbind(1)
        self.tokens[where], self.positions[where] = tokens, positions

    def launch(self, slots: list[int]) -> Fetch:
        chosen = self.step(torch.tensor(slots))[None]
        return lambda: _by_row(chosen)

    def step(self, slots: Tensor) -> Tensor:
        """Advance the slots by one token; return [token or logit, rows]."""
        positions = self.positions[slots]
        logits, tokens = self.model.decode(slots, self.tokens[slots], positions).max(-1)
        self.tokens[slots] = tokens
        # A page runs on for a few steps until the host sees that it has ended.
        self.positions[slots] = (positions + 1).clamp_max(self.last_position)
        return torch.stack([self.tokens[slots].float(), logits.float()])


class StaticStepper(Stepper):
    """Several steps a launch, on a batch padded to one of a few fixed sizes."""

    steps_per_launch = 8

    def __init__(self, model: Model, num_slots: int, length: int) -> None:
        super().__init__(model, num_slots, length)
        sizes = [1, 2, 4, 8, 16, *range(32, num_slots, 32)]
        self.sizes = [*(size for size in sizes if size < num_slots), num_slots]
        self.slots = torch.zeros_like(self.tokens)
        self.chosen = torch.zeros(2, num_slots, device=model.device)

    def launch(self, slots: list[int]) -> Fetch:
        size = self.sizes[bisect_left(self.sizes, len(slots))]
        # Padding repeats the newest, so shortest, page. Its rows compute and write the same.
        padded = slots + slots[-1:] * (size - len(slots))
        self.slots[:size] = upload(torch.tensor(padded), self.model.device)
        steps = []
        for _ in range(self.steps_per_launch):
            self.replay(size)
            steps.append(self.chosen[:, : len(slots)].clone())
        return self.download(torch.stack(steps))

    def replay(self, size: int) -> None:
        self.chosen[:, :size] = self.step(self.slots[:size])

    def download(self, chosen: Tensor) -> Fetch:
        return lambda: _by_row(chosen)


class GraphStepper(StaticStepper):
    """The static step, captured as one CUDA graph for each size."""

    def __init__(self, model: Model, num_slots: int, length: int) -> None:
        super().__init__(model, num_slots, length)
        self.graphs = {size: torch.cuda.CUDAGraph() for size in self.sizes}
        pool = torch.cuda.graph_pool_handle()
        for size in reversed(self.sizes):
            super().replay(size)  # Kernels must be compiled and loaded before a capture.
            with torch.cuda.graph(self.graphs[size], pool, capture_error_mode="thread_local"):
                super().replay(size)

    def replay(self, size: int) -> None:
        self.graphs[size].replay()

    def download(self, chosen: Tensor) -> Fetch:
        on_host = chosen.to("cpu", non_blocking=True)
        copied = torch.cuda.Event(blocking=True)
        copied.record()

        def fetch() -> tuple[list[list[int]], list[list[float]]]:
            copied.synchronize()
            return _by_row(on_host)

        return fetch


def _by_row(chosen: Tensor) -> tuple[list[list[int]], list[list[float]]]:
    tokens, logits = chosen.permute(1, 2, 0)  # from [steps, token or logit, rows]
    return tokens.long().tolist(), logits.tolist()

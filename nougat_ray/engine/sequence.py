"""One page on its way through the engine, and the rules that end it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from nougat_ray.engine.model import Start
from nougat_ray.engine.repetition import RepetitionGuard
from nougat_ray.records import Tiles

Ending = Literal["finished", "looped", "truncated"]

# Counted in the page's own tokens, so that the verdict does not depend on batching.
GUARD_INTERVAL = 50


@dataclass(slots=True)
class Request:
    page: Tiles | None  # Dropped once it is encoded.
    max_tokens: int | None = None
    draft: list[int] = field(default_factory=list)  # The page's own text, as tokens.
    # Asked about a stretch that looks like a loop: does the page really say this?
    is_on_page: Callable[[list[int]], bool] | None = None


@dataclass(frozen=True, slots=True)
class Decoded:
    tokens: list[int]  # All that the model wrote, less its end token.
    num_kept: int  # How many precede the loop, if there is one.
    ending: Ending


class Sequence:
    def __init__(
        self, request: Request, max_tokens: int, end_token: int, guard: RepetitionGuard | None
    ) -> None:
        self.request = request
        self.max_tokens = max_tokens
        self.end_token = end_token
        self.guard = guard
        self.start = Start(0, 0)  # Known once the page is encoded.
        self.length = 0
        self.tokens = np.empty(max_tokens, np.int32)
        self.logits = np.empty(max_tokens, np.float32)
        self.result: Decoded | None = None

    def extend(self, tokens: list[int], logits: list[float]) -> None:
        """Take the next tokens and their logits. Those past the page's end are dropped."""
        room = self.max_tokens - self.length
        is_finished = self.end_token in tokens[:room]
        count = tokens.index(self.end_token) if is_finished else min(len(tokens), room)
        before, end = self.length, self.length + count
        self.tokens[before:end], self.logits[before:end] = tokens[:count], logits[:count]
        next_due = before - before % GUARD_INTERVAL + GUARD_INTERVAL
        for due in range(next_due, min(end + 1, self.max_tokens), GUARD_INTERVAL):
            self.length = due
            if (num_kept := self._find_loop(is_cut_off=False)) is not None:
                return self._end("looped", num_kept)
        self.length = end
        if is_finished:
            return self._end("finished", end)
        if end == self.max_tokens:
            num_kept = self._find_loop(is_cut_off=True)
            return (
                self._end("truncated", end) if num_kept is None else self._end("looped", num_kept)
            )
        return None

    def _find_loop(self, is_cut_off: bool) -> int | None:
        if self.guard is None:
            return None
        tokens, is_on_page = self.tokens[: self.length], self.request.is_on_page
        start = self.guard.find_loop(tokens, self.logits[: self.length], is_cut_off)
        if start is not None and is_on_page and is_on_page(tokens[start:].tolist()):
            return None
        return start

    def _end(self, ending: Ending, num_kept: int) -> None:
        if not np.isfinite(self.logits[: self.length]).all():
            raise FloatingPointError("the model's logits are not finite")
        self.result = Decoded(self.tokens[: self.length].tolist(), num_kept, ending)

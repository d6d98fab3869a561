"""One page on its way through the engine, and the rules that end it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nougat_ray.engine.drafts import Drafter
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
    draft: list[int] | None = None  # The page's own text, as tokens. None turns drafting off.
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
        self.drafter = None if request.draft is None else Drafter(request.draft)
        self.start = Start(0, 0)  # Known once the page is encoded.
        self.length = 0
        self.tokens = np.empty(max_tokens, np.int32)
        self.logits = np.empty(max_tokens, np.float32)
        self.result: Decoded | None = None

    def take_page(self) -> Tiles:
        page, self.request.page = self.request.page, None
        assert page is not None
        return page

    def next_inputs(self, most_drafted: int, shortest_match: int) -> list[int]:
        """The last token, then any guesses at those that follow it."""
        last = int(self.tokens[self.length - 1]) if self.length else self.start.token
        most = min(most_drafted, self.max_tokens - self.length - 1)
        return [last, *(self.drafter.propose(most, shortest_match) if self.drafter else ())]

    def extend(self, tokens: list[int], logits: list[float]) -> None:
        """Take the next tokens and their logits. Those past the page's end are dropped."""
        if self.drafter:
            self.drafter.extend(tokens)
        for token, logit in zip(tokens, logits, strict=True):
            if token == self.end_token:
                return self._end("finished", self.length)
            self.tokens[self.length], self.logits[self.length] = token, logit
            self.length += 1
            is_cut_off = self.length == self.max_tokens
            is_due = is_cut_off or self.length % GUARD_INTERVAL == 0
            if is_due and (num_kept := self._find_loop(is_cut_off)) is not None:
                return self._end("looped", num_kept)
            if is_cut_off:
                return self._end("truncated", self.length)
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

"""One page on its way through the engine, and the rules that end it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nougat_ray.engine.repetition import RepetitionGuard
from nougat_ray.records import Tiles

Ending = Literal["finished", "looped", "truncated"]

# Counted in the page's own tokens, so that the verdict does not depend on batching.
GUARD_INTERVAL = 50


@dataclass(frozen=True, slots=True)
class Decoded:
    tokens: list[int]  # All that the model wrote, less its end token.
    num_kept: int  # How many precede the loop, if there is one.
    ending: Ending


class Sequence:
    def __init__(
        self, page: Tiles, max_tokens: int, end_token: int, guard: RepetitionGuard | None
    ) -> None:
        self.page: Tiles | None = page
        self.max_tokens = max_tokens
        self.end_token = end_token
        self.guard = guard
        self.length = 0
        self.tokens = np.empty(max_tokens, np.int32)
        self.logits = np.empty(max_tokens, np.float32)
        self.result: Decoded | None = None

    def take_page(self) -> Tiles:
        """Hand the pixels over: once encoded, they need not be held."""
        page, self.page = self.page, None
        assert page is not None
        return page

    def extend(self, tokens: list[int], logits: list[float]) -> None:
        """Take the next tokens and their logits. Those past the page's end are dropped."""
        for token, logit in zip(tokens, logits, strict=True):
            if token == self.end_token:
                return self._end("finished", self.length)
            self.tokens[self.length], self.logits[self.length] = token, logit
            self.length = length = self.length + 1
            is_cut_off = length == self.max_tokens
            if self.guard and (is_cut_off or length % GUARD_INTERVAL == 0):
                kept = self.guard.find_loop(self.tokens[:length], self.logits[:length], is_cut_off)
                if kept is not None:
                    return self._end("looped", kept)
            if is_cut_off:
                return self._end("truncated", length)
        return None

    def _end(self, ending: Ending, num_kept: int) -> None:
        if not np.isfinite(self.logits[: self.length]).all():
            raise FloatingPointError("the model's logits are not finite")
        self.result = Decoded(self.tokens[: self.length].tolist(), num_kept, ending)

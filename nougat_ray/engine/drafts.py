"""Guess a page's next tokens from its own text, or from what the model has written so far."""

from collections.abc import Iterable

LONGEST_MATCH = 8
SHORTEST_OWN_MATCH = 3  # The page's text is likely to come next; its earlier output much less so.


class Drafter:
    """Tokens are held as characters, so that `str.find` does the searching."""

    def __init__(self, page_tokens: Iterable[int]) -> None:
        self.page = _as_text(page_tokens)
        self.output = ""
        self.place = 0  # In the page, just after the last match.

    def extend(self, tokens: Iterable[int]) -> None:
        self.output += _as_text(tokens)

    def propose(self, most: int, shortest_match: int) -> list[int]:
        """What followed the longest match of the output's end. A longer match earns more."""
        for size in range(min(LONGEST_MATCH, len(self.output)), shortest_match - 1, -1):
            if following := self._after(self.output[-size:], most):
                earned = most if size == LONGEST_MATCH else size + 1
                return [ord(token) for token in following[:earned]]
        return []

    def _after(self, ending: str, most: int) -> str:
        size = len(ending)
        found = self.page.find(ending, max(0, self.place - size))
        if found < 0 and size > 1:
            found = self.page.rfind(ending)
        if found >= 0:
            if size > 1:
                self.place = found + size
            return self.page[found + size : found + size + most]
        if size >= SHORTEST_OWN_MATCH and (found := self.output.rfind(ending, 0, -1)) >= 0:
            return self.output[found + size : found + size + most]
        return ""


def _as_text(tokens: Iterable[int]) -> str:
    return "".join(map(chr, tokens))

"""Guess a page's next tokens from its own text, or from what the model has written so far."""

from collections.abc import Iterable

LONGEST_MATCH = 8
SHORTEST_OWN_MATCH = 3  # The page's text is likely to come next; its earlier output much less so.
PATIENCE = 3  # Wholly wrong drafts in a row, after which they halve and the sources swap.


class Drafter:
    """Tokens are held as characters, so that `str.find` does the searching."""

    def __init__(self, page_tokens: Iterable[int]) -> None:
        self.page = _as_text(page_tokens)
        self.output = ""
        self.place = 0  # In the page, just after the last match.
        self.searches = [self._in_page, self._in_output]
        self.has_guessed, self.misses = False, 0

    def extend(self, tokens: list[int]) -> None:
        """Take a step's tokens: the guesses that were right, and one more."""
        self.output += _as_text(tokens)
        self.misses = self.misses + self.has_guessed if len(tokens) == 1 else 0
        if self.misses and self.misses % PATIENCE == 0 and self.has_guessed:
            self.searches.reverse()

    def propose(self, most: int, shortest_match: int) -> list[int]:
        """What followed the longest match of the output's end. A longer match earns more."""
        most = min(most, max(1, most >> self.misses // PATIENCE))
        self.has_guessed = False
        for size in range(min(LONGEST_MATCH, len(self.output)), shortest_match - 1, -1):
            earned = most if size == LONGEST_MATCH else min(most, size + 1)
            for search in self.searches:
                if following := search(self.output[-size:], earned):
                    self.has_guessed = True
                    return [ord(token) for token in following]
        return []

    def _in_page(self, ending: str, most: int) -> str:
        size = len(ending)
        found = self.page.find(ending, max(0, self.place - size))
        if found < 0 and size > 1:
            found = self.page.rfind(ending)
        if found < 0:
            return ""
        if size > 1:
            self.place = found + size
        return self.page[found + size : found + size + most]

    def _in_output(self, ending: str, most: int) -> str:
        found = self.output.rfind(ending, 0, -1) if len(ending) >= SHORTEST_OWN_MATCH else -1
        # What follows may reach the output's end, and then it goes round again.
        return (self.output[found + len(ending) :][:most] * most)[:most] if found >= 0 else ""


def _as_text(tokens: Iterable[int]) -> str:
    return "".join(map(chr, tokens))

"""Authors, addresses, dates and licences, which are written as the page has them.

No source says how they are laid out or worded, but it does say which words to expect.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from nougat_ray.corpus.papers import letters
from nougat_ray.corpus.papers.exempt import CAPTION
from nougat_ray.corpus.papers.manuscript import Passage
from nougat_ray.corpus.papers.mathml import script
from nougat_ray.corpus.papers.printed import Line
from nougat_ray.corpus.papers.reprinting import transcribe

_WORD = re.compile(r"[^\W\d_]+")
_STOCK = """received revised accepted published online available form dated january february march
april may june july august september october november december keywords key words index terms pacs
numbers doi https http www org issn email mail electronic address tel fax corresponding author
authors correspondence editor edited reviewed communicated by citation copyright open access
ccs concepts acm reference format article preprint submitted to conference proceedings
the of and in on"""


class Expectation(NamedTuple):
    """What makes a block of a page credits."""

    known_share: float = 0.9
    fewest_words: int = 10
    above: float = 0.0  # Whatever its words, it is if it ends above this height,
    smaller_than: float = 0.0  # or is in type below this size.


ON_OUTER_PAGES = Expectation(0.6, 1)


class Credits:
    def __init__(self, text: str) -> None:
        self.vocabulary = set(_words(f"{text} {_STOCK}"))

    def among(
        self, unknown: list[Line], expected: Expectation
    ) -> Iterator[tuple[list[Line], Passage]]:
        for _, run in groupby(unknown, lambda line: line.block):
            block = list(run)
            for lines in _paragraphs(block) if self._is_credits(block, expected) else ():
                if atoms := transcribe([(line.text, line.faces) for line in lines]):
                    if atoms[0].text == "*":  # A mark, which would be read as a bullet.
                        atoms[0] = script("*", "^")
                    yield lines, Passage("paragraph", atoms)

    def _is_credits(self, block: list[Line], expected: Expectation) -> bool:
        words = _words(" ".join(line.text for line in block))
        known = sum(len(word) for word in words if word in self.vocabulary)
        is_known = known >= expected.known_share * sum(map(len, words))
        return not CAPTION.match(block[0].text) and (
            all(line.box[3] <= expected.above for line in block)
            or (len(words) > 1 and all(line.size < expected.smaller_than for line in block))
            or (len(words) >= expected.fewest_words and is_known)
        )


def _words(text: str) -> list[str]:
    return [letters.of_text(word) for word in _WORD.findall(text)]


def _paragraphs(block: list[Line]) -> Iterator[list[Line]]:
    """A mark, or a line that is not below the last, starts another."""
    lines = block[:1]
    for line in block[1:]:
        if line.faces[0].script or line.baseline < lines[-1].baseline + line.size / 2:
            yield lines
            lines = []
        lines.append(line)
    yield lines

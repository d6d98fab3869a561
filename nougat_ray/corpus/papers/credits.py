"""Authors, addresses, dates and licences, which are written as the page has them.

No source says how they are laid out or worded, but it does say which words to expect.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from nougat_ray.corpus.papers import letters
from nougat_ray.corpus.papers.manuscript import Passage
from nougat_ray.corpus.papers.printed import Line
from nougat_ray.corpus.papers.reprinting import transcribe

_WORD = re.compile(r"[^\W\d_]+")
_STOCK = """received revised accepted published online available form dated january february march
april may june july august september october november december keywords key words index terms pacs
numbers doi https http www org issn email mail electronic address tel fax corresponding author
authors correspondence editor edited reviewed communicated by citation copyright open access
article preprint submitted to conference proceedings the of and in on"""


class Credits:
    def __init__(self, text: str) -> None:
        self.vocabulary = set(_words(f"{text} {_STOCK}"))

    def among(self, unknown: list[Line], top: float) -> Iterator[tuple[list[Line], Passage]]:
        """Yield the blocks that are credits. On a title page, all that ends above `top` is."""
        for _, run in groupby(unknown, lambda line: line.block):
            block = list(run)
            words = _words(" ".join(line.text for line in block))
            known = sum(len(word) for word in words if word in self.vocabulary)
            is_above = all(line.box[3] <= top for line in block)
            if is_above or (words and known >= 0.6 * sum(map(len, words))):
                for lines in _paragraphs(block):
                    if atoms := transcribe([(line.text, line.faces) for line in lines]):
                        yield lines, Passage("paragraph", atoms)


def _words(text: str) -> list[str]:
    return [letters.of_text(word) for word in _WORD.findall(text)]


def _paragraphs(block: list[Line]) -> Iterator[list[Line]]:
    """A mark, or a line that is not below the last, starts another."""
    lines = block[:1]
    for line in block[1:]:
        if line.faces[0].script or line.box[1] < lines[-1].box[1] + line.size / 2:
            yield lines
            lines = []
        lines.append(line)
    yield lines

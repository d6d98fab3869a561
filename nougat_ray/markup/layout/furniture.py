"""Tell running heads and page numbers from the body, on the evidence of one page."""

import re
from itertools import pairwise
from statistics import median

from nougat_ray.markup.layout.lines import SENTENCE_END, Line, group_rows, join

# Up to 1399, so that the year on a title page stays.
_PAGE_NUMBER = re.compile(
    r"(?:[Pp]age |[-–—] ?)?(?:(?:1[0-3]|[1-9])?[0-9]{1,2}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))"
    r"(?: ?[-–—]| ?(?:of|/) ?[0-9]+)?"
)
_NOTE_OR_CAPTION = re.compile(r"[0-9*∗†‡§]|(?i:fig|tab|note|source)")
# Shares of the page's height. A line with no page number must be nearer the edge to be left out.
_MARGIN = 0.15
_OUTER_MARGIN = 0.06


def without_furniture(lines: list[Line], top: float, bottom: float) -> list[Line]:
    """Leave out a running head and foot. When in doubt, a line stays."""
    rows = group_rows(sorted(lines, key=lambda line: line.baseline))
    body_size = median(line.size for line in lines for _ in range(1 + len(line.text) // 10))
    furniture: set[Line] = set()
    for edge, inwards in ((top, rows), (bottom, rows[::-1])):
        for row, following in pairwise(inwards[:3] if len(rows) > 3 else inwards[:2]):
            margin = abs(row[0].baseline - edge) / (bottom - top)
            if not _is_furniture(row, following, margin, body_size):
                break
            furniture.update(row)
    return [line for line in lines if line not in furniture] or lines


def _is_furniture(row: list[Line], following: list[Line], margin: float, body: float) -> bool:
    whole = join(sorted(row, key=lambda piece: piece.left))
    is_apart = abs(whole.baseline - following[0].baseline) > 1.7 * body
    if margin > _MARGIN or not is_apart or whole.size > 1.3 * body:
        return False
    if _PAGE_NUMBER.fullmatch(whole.text):
        return not _PAGE_NUMBER.fullmatch(join(following).text)  # Else a column of numbers.
    if _has_page_number(row):
        # A table of contents has more such rows, and a table has more cells.
        is_alone = len(row) <= 3 and not _has_page_number(following)
        is_total = len(re.findall(r"(?<!\S)[0-9][0-9.,]*(?!\S)", whole.text)) > 2
        return is_alone and not is_total and whole.size <= 1.05 * body
    is_sentence = SENTENCE_END.search(whole.text) or _NOTE_OR_CAPTION.match(whole.text)
    return margin < _OUTER_MARGIN and whole.size < 0.95 * body and not is_sentence


def _has_page_number(row: list[Line]) -> bool:
    """Whether a number stands at one end of a row, farther off than a heading's or a note's."""
    row = sorted(row, key=lambda piece: piece.left)
    return len(row) > 1 and any(
        _PAGE_NUMBER.fullmatch(end.text) and end.gap_to(inner) > 4
        for end, inner in ((row[0], row[1]), (row[-1], row[-2]))
    )

"""The text that a page's markup leaves out: running heads, margins, and labels in figures."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from statistics import median

import cv2
import numpy as np

from nougat_ray.corpus.papers.printed import Line, Sheet

_PAGE_NUMBER = re.compile(r"(?:page)?\d{1,5}(?:of\d{1,4})?|x{0,3}(?:ix|iv|v?i{0,3})")
CAPTION = re.compile(r"(?i)(?:fig(?:ure)?|table|algorithm)\.? ?[A-Z]?\.?\d+ ?[:.]")
_EDGE = 0.22  # The share of the height in which heads and feet are looked for.
_MARGIN = 0.09
_CELL = 6  # Points. Graphics this near each other are one figure.
_REACH = 36  # Points from a figure's graphics to its farthest label.
_PROSE_LETTERS = 30


def running_heads(sheets: list[Sheet]) -> set[Line]:
    """Rows at a height where most pages that print anything repeat themselves or count."""
    rows = [row for sheet in sheets for row in _edge_rows(sheet)]
    wordings = Counter(_wording(row) for row in rows)
    counts = Counter(key for row in rows for key in _counts(row))
    repeating = {
        (row[0].page, _height(row[0]))
        for row in rows
        if wordings[_wording(row)] > 1
        or any(counts[key] > 2 for key in _counts(row))
        or _is_page_number(row)
    }
    repeats = Counter(height for _, height in repeating)
    printed = Counter(h for sheet in sheets for h in {_height(line) for line in sheet.lines})
    heights = {
        height
        for height, count in repeats.items()
        if count >= max(0.6 * printed[height], 0.25 * len(sheets))
    }
    # Heads that name the section may never repeat, but nothing else is ever set so high.
    tops = Counter(_height(row[0]) for row in map(_plain_top_row, sheets) if row)
    heights |= {
        height
        for height, count in tops.items()
        if count >= max(0.8 * printed[height], 0.6 * len(sheets), 2 if repeats[height] else 4)
    }
    offsets = Counter(offset for _, offset in counts.elements())
    usual = {0, *(offset for offset, count in offsets.most_common(1) if count > 2)}
    return {
        line
        for row in rows
        if (_height(row[0]) in heights and not CAPTION.match(row[0].text))
        # The first page of a chapter has its number at the foot, even if no other has.
        or (_is_page_number(row) and any(offset in usual for _, offset in _counts(row)))
        for line in row
    }


def _plain_top_row(sheet: Sheet) -> list[Line] | None:
    """A row that stands apart at the top and is neither a heading nor a caption."""
    row = next(_edge_rows(sheet), None)
    if not row or row[0].baseline > sheet.height / 2 or CAPTION.match(row[0].text):
        return None
    is_large = row[0].size > 1.15 * median(line.size for line in sheet.lines)
    return None if is_large or row[0].faces[0].is_bold else row


def in_margins(sheets: list[Sheet], known: Collection[Line]) -> set[Line]:
    """Stamps, line numbers and first pages' heads: beyond all text that the source has."""
    if not known:
        return set()
    boxes = np.array([line.box for line in known])
    (left, top), (right, bottom) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    found = set()
    for sheet in sheets:
        apart = {line for row in _edge_rows(sheet) for line in row}
        for line in sheet.lines:
            x0, y0, x1, y1 = line.box
            is_short = line.letters.isdecimal() or y1 - y0 > x1 - x0
            is_high = y1 < min(top, _MARGIN * sheet.height)
            is_low = y0 > max(bottom, (1 - _MARGIN) * sheet.height)
            is_beside = x1 < left - 2 or x0 > right + 2
            if (line in apart and (is_high or is_low)) or (is_short and is_beside):
                found.add(line)
    return found


def in_figures(
    sheet: Sheet, text: list[Line], captions: Collection[Line], unknown: list[Line]
) -> Iterator[Line]:
    """The unknown lines in or beside graphics that have none of the page's `text` in them."""
    centres = np.array([_centre(line) for line in text]).reshape(-1, 2)
    prose_size = median(line.size for line in text) if text else 0.0
    fences = [_centre(line) for line in (*text, *captions) if len(line.letters) > 10]
    areas = [area for area in _clusters(sheet, centres) if not _holds_any(area, centres)]
    for line in unknown:
        x0, y0, x1, y1 = line.box
        is_prose = len(line.letters) > _PROSE_LETTERS and abs(line.size - prose_size) < 0.05
        # On the first page, the authors' names are unknown lines too.
        is_author = line.page == 1 and line.size >= prose_size
        reach = -2 if is_prose or is_author else _REACH
        if not CAPTION.match(line.text) and any(
            x0 < right + reach
            and x1 > left - reach
            and y0 < bottom + reach
            and y1 > top - reach
            and not any(left < x < right and (bottom < y < y0 or y1 < y < top) for x, y in fences)
            for left, top, right, bottom in areas
        ):
            yield line


def _clusters(sheet: Sheet, centres: np.ndarray) -> Iterator[np.ndarray]:
    size = np.minimum((sheet.width, sheet.height), 5000)
    grid = np.zeros((size[::-1] // _CELL + 2).astype(int), np.uint8)
    cells = (np.clip(sheet.graphics, 0, np.tile(size, 2)) // _CELL).astype(int)
    for left, top, right, bottom in np.unique(cells, axis=0):
        # A background or a clipped drawing reaches under the text.
        if not _holds_any(np.array((left + 1, top + 1, right, bottom)) * _CELL, centres):
            grid[top : bottom + 1, left : right + 1] = 1
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(grid)[2][1:]:
        if min(width, height) > 2:  # More than the rule of a fraction, table or note.
            yield np.array((left, top, left + width, top + height)) * _CELL


def _holds_any(area: np.ndarray, points: np.ndarray) -> bool:
    return bool(((points > area[:2]) & (points < area[2:])).all(axis=1).any())


def _centre(line: Line) -> tuple[float, float]:
    return (line.box[0] + line.box[2]) / 2, (line.box[1] + line.box[3]) / 2


def _edge_rows(sheet: Sheet) -> Iterator[list[Line]]:
    """Up to three rows at the top and at the foot, if a gap sets them apart from the rest."""
    rows: list[list[Line]] = []
    upright = (ln for ln in sheet.lines if ln.letters and ln.box[3] - ln.box[1] < 3 * ln.size)
    for line in sorted(upright, key=lambda line: line.baseline):
        if rows and line.baseline - rows[-1][0].baseline < 0.5 * line.size:
            rows[-1].append(line)
        else:
            rows.append([line])
    for inwards, edge in ((rows, 0.0), (rows[::-1], sheet.height)):
        heights = [row[0].baseline for row in inwards[:4]] + [sheet.height - edge]
        apart = [
            index + 1
            for index, row in enumerate(inwards[:3])
            if abs(heights[index] - edge) < _EDGE * sheet.height
            and abs(heights[index + 1] - heights[index]) > 1.5 * row[0].size
        ]
        for row in inwards[: max(apart, default=0)]:
            yield sorted(row, key=lambda line: line.box[0])


def _height(line: Line) -> int:
    return round(line.baseline / 2)


def _wording(row: list[Line]) -> tuple[int, str]:
    text = "".join(line.letters for line in row)
    # Captions, notes and equations can differ only in their numbers too, but not at every page.
    is_content = CAPTION.match(row[0].text) or row[0].faces[0].script
    return _height(row[0]), text + str(row[0].page) if is_content else re.sub(r"\d+", "", text)


def _counts(row: list[Line]) -> set[tuple[int, int]]:
    """What a number at either end of a row exceeds the page's own by."""
    ends = (row[0].text.split()[0], row[-1].text.split()[-1])
    numbers = [int(end) for end in ends if end.isdecimal() and len(end) < 6]
    return {(_height(row[0]), n - row[0].page) for n in numbers if not row[0].faces[0].script}


def _is_page_number(row: list[Line]) -> bool:
    return len(row) == 1 and "(" not in row[0].text and bool(_PAGE_NUMBER.fullmatch(row[0].letters))

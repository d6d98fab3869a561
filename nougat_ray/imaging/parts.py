"""Cut an upright page along its white space into parts that can be read one by one."""

from itertools import pairwise

import cv2
import numpy as np
from PIL import Image

from nougat_ray.imaging.columns import Print, prose_columns
from nougat_ray.imaging.marks import Array, Sheet, runs

Box = tuple[int, int, int, int]  # Left, top, right, bottom.
_MOST_PARTS = 4
_FEWEST_LINES = 5


def split_in_parts(image: Image.Image) -> list[Box]:
    """Return up to four boxes that tile the page, in reading order; one if no cut is safe."""
    page = _find_print(image)
    return _cut_columns(page) or _cut_across(page) or [(0, 0, *image.size)]


def split_in_columns(image: Image.Image) -> list[Box]:
    return _cut_columns(_find_print(image)) or [(0, 0, *image.size)]


def _find_print(image: Image.Image) -> Print:
    sheet = Sheet.of(image)
    is_dark = (sheet.paper < sheet.paper_level() / 2).view(np.uint8)
    is_picture = cv2.resize(is_dark, image.size).view(bool)
    return Print.of((sheet.depth > min(sheet.contrast() // 2, 70)) | is_picture)


def _cut_columns(page: Print) -> list[Box]:
    """What stands above the tallest stretch of columns, each column, and what stands below."""
    height, width = page.ink.shape
    gutters = _find_gutters(page)
    if not gutters:
        return []
    x, top, bottom = gutters[0]
    top = _below_title(page.ink, x, top) if top else 0
    above: list[Box] = [(0, 0, width, top)] if top else []
    below: list[Box] = [(0, bottom, width, height)] if bottom < height else []
    cuts = [x]
    for other, start, end in gutters:
        is_new = all(abs(other - cut) > 14 * page.letter_height for cut in cuts)
        has_room = len(above + below) + len(cuts) + 1 < _MOST_PARTS
        if is_new and has_room and start <= top and end >= bottom:
            cuts.append(other)
    edges = [0, *sorted(cuts), width]
    return [*above, *((a, top, b, bottom) for a, b in pairwise(edges)), *below]


def _below_title(ink: Array, x: int, top: int) -> int:
    """A title's short last line leaves the gutter open too, so cut at the widest gap near it."""
    right_start = top + int(ink[top:, x:].max(axis=1).argmax())
    gaps = [(a, b) for a, b in runs(~ink[:right_start].max(axis=1)) if b >= top][:3]
    return sum(max(gaps, key=lambda gap: gap[1] - gap[0], default=(top, top))) // 2


def _find_gutters(page: Print) -> list[tuple[int, int, int]]:
    """The x, top and bottom of white strips with prose on both sides, the tallest first."""
    ink, letter = page.ink, page.letter_height
    height, width = ink.shape
    is_inked = ink.max(axis=1)
    rows = np.flatnonzero(is_inked)
    if not len(rows):
        return []
    breaks = [(a + b) // 2 for a, b in runs(~is_inked) if a > rows[0] and b <= rows[-1]]
    levels = np.array([0, *breaks, height])
    # One row for each strip between white rows: where a gutter could pass through it.
    blocked = np.logical_or.reduceat(ink, levels[:-1]).view(np.uint8)
    is_open = cv2.dilate(blocked, np.ones((1, int(0.55 * letter) * 2 + 1), np.uint8)) == 0
    places: dict[tuple[int, int], Array] = {}
    for x in range(width // 5, width - width // 5):
        for first, last in runs(is_open[:, x]):
            if levels[last] - levels[first] > 2 * _FEWEST_LINES * letter:
                span = int(levels[first]), int(levels[last])
                places.setdefault(span, np.zeros(width, bool))[x] = True

    def merit(span: tuple[int, int]) -> float:
        # A strip that runs on through a space in the title is a little taller, and much thinner.
        return is_inked[slice(*span)].sum() * min(places[span].sum(), letter) ** 0.25

    tallest = sorted(places, key=merit, reverse=True)[:12]
    strips = [((a + b) // 2, *span) for span in tallest for a, b in runs(places[span])]
    return [
        (x, top, bottom)
        for x, top, bottom in strips
        if prose_columns(ink[top:bottom, :x], letter, _FEWEST_LINES)
        and prose_columns(ink[top:bottom, x:], letter, _FEWEST_LINES)
    ]


def _cut_across(page: Print) -> list[Box]:
    """Halve the page at a wide gap near the middle of its ink."""
    height, width = page.ink.shape
    weight = page.ink.sum(axis=1)
    lines = runs(weight > 0)
    share_above = np.cumsum(weight) / max(1, weight.sum())
    best, best_score = 0, 0.0
    for upper, lower in pairwise(lines):
        gap, y = (lower[0] - upper[1]) / page.letter_height, (upper[1] + lower[0]) // 2
        balance = min(share_above[y], 1 - share_above[y])
        # A narrower gap may part a line from its accents, or a fraction from its bar.
        if gap < 0.25 or balance < 0.1 or (min(b - a for a, b in (upper, lower)) < 2 and gap < 1):
            continue
        is_in_table = page.rules[y, width // 10 : -width // 10].any() or all(
            _is_table_row(page.ink[slice(*line)], page.letter_height) for line in (upper, lower)
        )
        score = min(gap, 3) * balance * (0.02 if is_in_table else 1)
        if score > best_score:
            best, best_score = y, score
    return [(0, 0, width, best), (0, best, width, height)] if best else []


def _is_table_row(ink: Array, letter_height: float) -> bool:
    """Whether a line is a rule, or has cells."""
    pieces = runs(ink.any(axis=0))
    is_rule = len(ink) < letter_height / 2 and any(b - a > 10 * letter_height for a, b in pieces)
    return is_rule or any(b[0] - a[1] > 2 * letter_height for a, b in pairwise(pieces))

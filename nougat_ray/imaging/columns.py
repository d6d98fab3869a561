"""The ink of an upright page as a mask, and the columns of prose in it."""

from dataclasses import dataclass

import numpy as np

from nougat_ray.imaging.marks import Array, Marks, runs

_NARROWEST_PROSE = 14  # Letter heights. Narrower columns are more likely a table's.


@dataclass(frozen=True, slots=True)
class Print:
    """What a cut must not pass through."""

    ink: Array
    rules: Array  # Upright lines, which a cut may follow or cross.
    letter_height: float

    @classmethod
    def of(cls, ink: Array) -> "Print":
        marks = Marks.of(ink)
        letters = marks.letters()
        letter = float(np.median(marks.height[letters])) if len(letters) else max(ink.shape) / 150
        height, width = ink.shape
        is_rule = (marks.height > 6 * letter) & (marks.height > 20 * marks.width)
        is_speck = marks.size < max(2, letter / 3)
        # What is left of a border runs along the page's edge and belongs to neither side of a cut.
        margin = np.min([marks.left, marks.top, width - marks.right, height - marks.bottom], axis=0)
        is_edge = (margin < 2) & (marks.size > 6 * letter)
        kinds = np.select([is_speck, is_rule, is_edge], [0, 2, 3], 1).astype(np.uint8)
        kind = kinds.take(marks.labels)
        rows, columns = height // 25, width // 25
        middle = kind[rows : height - rows, columns : width - columns]
        middle[middle == 3] = 1
        return cls(kind == 1, kind == 2, letter)


def prose_columns(ink: Array, letter_height: float, fewest_lines: int) -> list[tuple[int, int]]:
    """The left and right of each column of prose; none if the area is mostly something else."""
    if not ink.any():
        return []
    cover = np.convolve(ink.sum(axis=0), np.ones(max(1, round(letter_height))), "same")
    wide = [
        (left, right)
        for left, right in runs(cover > 0.25 * np.percentile(cover[cover > 0], 60))
        if right - left >= _NARROWEST_PROSE * letter_height
        and _count_lines(ink[:, left:right], letter_height) >= fewest_lines
    ]
    return wide if sum(cover[left:right].sum() for left, right in wide) > 0.7 * cover.sum() else []


def _count_lines(ink: Array, letter_height: float) -> int:
    # Ascenders and descenders may touch, so lines are told by their dense middles.
    strokes = np.count_nonzero(ink[:, 1:] != ink[:, :-1], axis=1)
    if not strokes.any():
        return 0
    usual = np.percentile(strokes[strokes > 0], 85)
    dense = runs(strokes > max(usual / 2, 0.9 * ink.shape[1] / letter_height))
    return sum(end - start > 1 for start, end in dense)

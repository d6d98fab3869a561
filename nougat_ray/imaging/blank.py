"""Tell an empty page from one with anything to read or see. In doubt, it is not empty."""

import cv2
import numpy as np

from nougat_ray.imaging.direction import find_direction
from nougat_ray.imaging.marks import Array, Marks, Sheet, shrink

# Depths out of 255. Between the two, a mark may be faded print or show through from the back.
_FAINTEST = 22
SURELY_INK = 90
_MOST_EXAMINED = 400


def is_empty(sheet: Sheet) -> bool:
    if _has_picture(sheet):
        return False
    sample = sheet.depth[::3, ::3]
    usual, high = np.percentile(sample, [50, 84])
    grain = min(usual + 3.5 * (high - usual), SURELY_INK / 2)
    if _has_writing(sheet.depth, Marks.of(sheet.depth > SURELY_INK * 2 // 3), is_faint=False):
        return False
    faint = Marks.of(sheet.depth > max(grain, _FAINTEST * 2 // 3))
    direction = find_direction(Marks.of(sheet.depth > max(grain, sheet.contrast() // 2)))
    if direction.is_mirrored():
        return True
    return direction.turn() is None and not _has_writing(sheet.depth, faint, is_faint=True)


def _has_picture(sheet: Sheet) -> bool:
    """Whether the middle has tones that shadows along the page's sides do not explain."""
    tones = shrink(sheet.paper, 2).astype(np.float32)
    rows, columns = (side // 9 for side in tones.shape)
    tones = tones[rows : -rows or None, columns : -columns or None]
    tones -= np.median(tones, axis=0)
    tones -= np.median(tones, axis=1, keepdims=True)
    return bool(np.mean(abs(tones) > 60) > 0.004 or np.mean(abs(tones) > 24) > 0.04)


def _has_writing(depth: Array, marks: Marks, is_faint: bool) -> bool:
    inside = np.flatnonzero(_may_be_writing(marks))
    largest = inside[np.argsort(-marks.size[inside])][:_MOST_EXAMINED]
    paired = {*np.concatenate([*marks.pairs(largest), *marks.turned().pairs(largest)])}
    letters_in_words = 0
    for mark in largest:
        top, left = marks.top[mark] - 1, marks.left[mark] - 1
        box = np.s_[top : marks.bottom[mark] + 1, left : marks.right[mark] + 1]
        patch = depth[box].astype(np.int16)
        own = marks.labels[box] == mark
        peak = patch[own].max()
        # Paper blurs what shows through it.
        edge = max(abs(np.diff(patch, axis=axis)).max() for axis in (0, 1))
        if peak < (_FAINTEST if is_faint else SURELY_INK) or is_faint and edge < 0.5 * peak:
            continue
        length, thickness = _measure_stroke(own & (patch > peak / 2))
        size, is_stroke = marks.size[mark], length > 8 * thickness
        letters_in_words += is_stroke and mark in paired
        # A hair is hardly longer than its box. A letter or a scribble winds about in it.
        winds = is_stroke and length > 1.9 * size and size >= 9 and length > 11 * thickness
        is_alone = len(inside) <= 3 and not is_faint and length > 4.9 * thickness + 4
        if letters_in_words >= 2 + is_faint or is_alone or winds and (not is_faint or size > 24):
            return True
    return False


def _may_be_writing(marks: Marks) -> Array:
    """Rule out specks, straight lines, the sheet's edges and punched holes."""
    height, width = marks.labels.shape
    side, size = max(height, width), marks.size
    thickness = np.minimum(marks.width, marks.height)
    margin = np.min([marks.left, marks.top, width - marks.right, height - marks.bottom], axis=0)
    is_round = (thickness > 0.85 * size) & (size > side / 80) & (size < side / 20)
    is_hole = is_round & (margin < side / 14)
    is_line = size > 25 * thickness
    return (size >= 5) & (margin > side / 150) & ~is_hole & ~is_line


def _measure_stroke(shape: Array) -> tuple[float, float]:
    """The length and thickness of a ribbon with this shape's area and perimeter."""
    length = sum(np.count_nonzero(np.diff(shape, axis=axis)) for axis in (0, 1)) / 2
    return float(length), cv2.countNonZero(shape.view(np.uint8)) / max(float(length), 1)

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
    depth, contrast = sheet.depth, sheet.contrast()
    if _has_picture(sheet) or _has_writing(depth, Marks.of(depth > 60), SURELY_INK, 255):
        return False
    usual, high = np.percentile(depth[::3, ::3], [50, 84])
    grain = high - usual
    floor = min(usual + 3 * grain, SURELY_INK / 2)
    ink = depth > max(floor, contrast * 2 // 5)
    marks = Marks.of(ink)
    direction = find_direction(marks)
    if direction.turn() is not None and abs(direction.lean) > 3:  # Faded, but the right way round.
        return False
    faintest = _FAINTEST + 2 * grain
    if _is_mirrored(ink):
        faintest = 1.4 * contrast
    # Paper blurs what shows through it. So may the scanner, so a few darker words pass unsharp.
    if ink.mean() < 0.004 and _has_writing(depth, marks, max(faintest, 50), 135):
        return False
    faint = Marks.of(depth > max(floor, 0.6 * faintest))
    return not _has_writing(depth, faint, faintest, 135, noise=2 * grain)


def _is_mirrored(ink: Array) -> bool:
    direction = find_direction(Marks.of(np.ascontiguousarray(ink[:, ::-1])))
    up = 1 if direction.ascenders > 0 else -1
    return (
        direction.turn() is not None and up * direction.ascenders > 4 and up * direction.stops > 1
    )


def _has_picture(sheet: Sheet) -> bool:
    """Whether the middle has tones that shadows along the page's sides do not explain."""
    tones = shrink(sheet.paper, 2).astype(np.float32)
    rows, columns = (side // 9 for side in tones.shape)
    tones = tones[rows : -rows or None, columns : -columns or None]
    tones -= np.median(tones, axis=0)
    tones -= np.median(tones, axis=1, keepdims=True)
    return bool(np.mean(abs(tones) > 60) > 0.004 or np.mean(abs(tones) > 24) > 0.04)


def _has_writing(
    depth: Array, marks: Marks, faintest: float, darkest: int, noise: float | None = None
) -> bool:
    """Whether marks of such a depth are made of strokes; sharp ones, if `noise` is given."""
    inside = np.flatnonzero(_may_be_writing(marks))
    largest = inside[np.argsort(-marks.size[inside])][:_MOST_EXAMINED]
    paired = {*np.concatenate([*marks.pairs(largest), *marks.turned().pairs(largest)])}
    is_faint = faintest < SURELY_INK
    # Among many specks, a few will run together into the shape of a letter.
    is_clean = len(inside) < 100 and not is_faint
    letters_wanted = 2 if is_clean else 3
    for mark in largest:
        top, left = marks.top[mark] - 1, marks.left[mark] - 1
        box = np.s_[top : marks.bottom[mark] + 1, left : marks.right[mark] + 1]
        patch, own = depth[box].astype(np.int16), marks.labels[box] == mark
        peak = patch[own].max()
        edge = max(abs(np.diff(patch, axis=axis)).max() for axis in (0, 1))
        if not faintest <= peak <= darkest or (noise is not None and edge - noise < peak / 2):
            continue
        length, thickness = _measure_stroke(own & (patch > peak / 2))
        if length < max(13, 8 * thickness):
            continue
        letters_wanted -= mark in paired
        # A hair is hardly longer than its box. A letter or a scribble winds about in it.
        size = marks.size[mark]
        winds = length > max(1.9 * size, 11 * thickness) and size >= (9 if is_clean else 25)
        # On an otherwise spotless page a 1 or an I is enough, though it is only a bar.
        is_bar = is_clean and len(inside) <= 3 and marks.height[mark] > 1.2 * marks.width[mark]
        if letters_wanted == 0 or winds or is_bar:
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

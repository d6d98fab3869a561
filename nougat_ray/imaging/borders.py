"""Find the sheet of paper inside a dark scanner border."""

import cv2
import numpy as np

from nougat_ray.imaging.marks import SHRINK, Array, Marks, Sheet

Outline = tuple[tuple[float, float], ...]  # Corners, as shares of the image's width and height.


def find_outline(sheet: Sheet, marks: Marks) -> Outline | None:
    """A rectangle, perhaps tilted, with all paper and print in it and only darkness outside."""
    level = sheet.paper_level()
    is_light = sheet.small > 0.45 * level
    if sheet.is_negative or is_light.mean() > 0.995 or min(is_light.shape) < 32:
        return None
    # Opening drops dust on the border, and the white rim that copiers leave around it.
    reach = max(is_light.shape) // 140 * 2 + 1
    paper = cv2.morphologyEx(
        is_light.view(np.uint8), cv2.MORPH_OPEN, np.ones((reach, reach)), borderValue=0
    )
    contours, _ = cv2.findContours(paper, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    points = np.concatenate(contours).reshape(-1, 2)
    if not _is_border(sheet.small, _outside(points, paper), level):
        return None
    # Light print makes a dark band part of the design.
    is_outside = _doubled(_outside(points, paper).view(np.uint8), sheet.gray)
    if len(_print_corners(Marks.of((sheet.gray[::2, ::2] > 0.45 * level) & is_outside))):
        return None
    # Print in the shadow of a binding stays.
    points = np.concatenate([points, _print_corners(marks) / SHRINK])
    if not _is_border(sheet.small, _outside(points, paper), level):
        return None
    corners = (_enclose(points) + 0.5) * SHRINK / sheet.gray.shape[::-1]
    return tuple((float(x), float(y)) for x, y in corners)


def _enclose(points: Array) -> Array:
    """A little inside the points, or the coarse grid would leave a sliver of the border."""
    centre, (width, height), angle = cv2.minAreaRect(points.astype(np.float32))
    return cv2.boxPoints((centre, (max(1, width - 2), max(1, height - 2)), angle))


def _outside(points: Array, like: Array) -> Array:
    mask = np.ones_like(like)
    cv2.fillConvexPoly(mask, _enclose(points).round().astype(np.int32), 0)
    return mask.view(bool)


def _is_border(small: Array, outside: Array, level: int) -> bool:
    """A border is dark and plain, unlike a picture that runs off the page."""
    pixels = small[outside]
    dark = pixels[pixels < 0.45 * level]
    if len(dark) < max(0.005 * small.size, 0.3 * len(pixels)):
        return False
    low, high = np.percentile(dark, [25, 75])
    return bool(high - low < 32)


def _doubled(mask: Array, gray: Array) -> Array:
    size = gray[::2, ::2].shape[::-1]
    return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST).view(bool)


def _print_corners(marks: Marks) -> Array:
    """Corners, with some room, of the letters that stand three in a row, across or down."""
    letters = marks.letters()
    in_rows = []
    for view in (marks, marks.turned()):
        first, second = view.pairs(letters)
        goes_on = np.isin(second, first)
        middle = second[goes_on]
        in_rows += [first[goes_on], middle, second[np.isin(first, middle)]]
    found = np.concatenate(in_rows)
    room = np.minimum(marks.width, marks.height)[found] + 2 * SHRINK
    xs = marks.left[found] - room, marks.right[found] + room
    ys = marks.top[found] - room, marks.bottom[found] + room
    corners = np.concatenate([np.column_stack([x, y]) for x in xs for y in ys])
    return corners.clip(0, marks.labels.shape[::-1])

"""Estimate from a page's pixels how many characters it holds.

A row of pixels through the body of a line crosses each letter's strokes, and the number of strokes
to a letter hardly depends on the font, its size or its weight. The page is cut into upright strips,
narrow enough for the lines in each to be level and to belong to one column.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

STROKES_PER_CHARACTER = 1.55
STRIPS = 24  # To the page's longest side.
CONTRAST = 48  # Gray levels by which a stroke is darker than the paper on both sides of it.
SHORTEST_BODY = 3  # Pixels. Rules and specks are thinner.
TALLEST_LINE = 1 / 20  # Of the longest side. Ink that goes on for longer is a picture.
SHORTEST_LINE = 4  # Strips.


@dataclass(frozen=True, slots=True)
class Ink:
    characters: int = 0
    in_lines: int = 0  # Those in long lines, which are not a figure's labels or a page number.

    def __add__(self, other: "Ink") -> "Ink":
        return Ink(self.characters + other.characters, self.in_lines + other.in_lines)


def measure_ink(image: Image.Image) -> Ink:
    """Measure an upright page that has about 1000 to 2048 pixels on its longest side."""
    gray = np.asarray(image.convert("L"))
    width, tallest = max(gray.shape) // STRIPS + 1, int(max(gray.shape) * TALLEST_LINE) + 1
    if np.median(gray[::16, ::16]) < gray[::16, ::16].mean() - CONTRAST / 16:
        gray = ~gray  # Most of it is darker than its mean: light text on a dark ground.
    crossings = _crossings(gray, width)
    # A table's upright rules add the same to every row, and a picture leaves no row clear.
    floor = _along(cv2.MORPH_OPEN, crossings, rows=tallest)
    is_picture = _along(cv2.MORPH_DILATE, floor, rows=tallest // 2) > 2
    crossings = np.where(is_picture, 0, crossings - floor).astype(np.uint8)
    # Ascenders and descenders stand outside a line's body, and cross few strokes.
    is_body = 2 * crossings > _along(cv2.MORPH_DILATE, crossings, rows=tallest // 6)
    is_body = _along(cv2.MORPH_OPEN, is_body.astype(np.uint8), rows=SHORTEST_BODY)
    near_body = _along(cv2.MORPH_DILATE, is_body, rows=tallest // 12)
    in_line = _along(cv2.MORPH_OPEN, near_body, strips=SHORTEST_LINE)

    edges = np.flatnonzero(np.diff(np.pad(is_body.T, ((0, 0), (1, 0))).ravel(), append=0))
    starts, ends = edges[::2], edges[1::2]

    def means(values: np.ndarray) -> np.ndarray:
        sums = np.pad(values.T, ((0, 0), (1, 0))).cumsum()
        return (sums[ends] - sums[starts]) / (ends - starts)

    characters = means(crossings) / STROKES_PER_CHARACTER
    return Ink(round(characters.sum()), round(characters[means(in_line) > 0.5].sum()))


def _crossings(gray: np.ndarray, width: int) -> np.ndarray:
    """How many strokes each row of each strip crosses: uint8 [rows, strips]."""
    # The closing is the paper's shade, so stains and shadows do not count.
    depth = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((1, width // 4 | 1), np.uint8))
    # Blurred strokes run together, but each still has its own darkest pixel.
    ridge = cv2.dilate(depth, np.ones((1, 3), np.uint8))
    is_stroke = (depth >= ridge) & (depth > CONTRAST)
    begins = np.zeros((len(gray), -(-gray.shape[1] // width) * width), np.uint8)
    np.greater(is_stroke[:, 1:], is_stroke[:, :-1], out=begins[:, 1 : gray.shape[1]].view(bool))
    return np.einsum("ijk->ij", begins.reshape(len(gray), -1, width))


def _along(operation: int, profile: np.ndarray, rows: int = 1, strips: int = 1) -> np.ndarray:
    return cv2.morphologyEx(profile, operation, np.ones((rows | 1, strips | 1), np.uint8))

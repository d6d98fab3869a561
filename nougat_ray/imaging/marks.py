"""Separate the print from the paper, and measure each connected mark."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from nougat_ray.imaging.rasters import to_gray

Array = NDArray[Any]
SHRINK = 4  # The paper is modelled at this fraction of the page's resolution.
_SMALLEST_LETTER = 5  # Pixels.
_FAINTEST_PRINT = 24


@dataclass(frozen=True, slots=True)
class Sheet:
    """A page in gray, as dark print on light paper whatever it was."""

    gray: Array
    small: Array
    paper: Array  # `small` with the print wiped off. Borders, shadows and pictures remain.
    depth: Array  # How much darker each pixel is than the paper around it, out of 255.
    is_negative: bool

    @classmethod
    def of(cls, image: Image.Image | Array) -> "Sheet":
        gray = to_gray(image)
        small = shrink(gray, SHRINK)
        if is_negative := _is_light_on_dark(gray):
            gray, small = ~gray, ~small
        reach = max(small.shape) // 72 * 2 + 1
        paper = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
        # Eroded, so that the blurred rim of a dark area is not taken for a stroke.
        around = cv2.resize(cv2.erode(paper, np.ones((3, 3), np.uint8)), gray.shape[::-1])
        # The floor keeps the noise of dark areas from being amplified.
        depth = cv2.divide(cv2.subtract(around, gray), np.maximum(around, 128), scale=255)
        return cls(gray, small, paper, depth, is_negative)

    def paper_level(self) -> int:
        return int(np.percentile(self.paper[::4, ::4], 97))

    def contrast(self) -> int:
        """The depth of the page's print at the core of its strokes."""
        counts = cv2.calcHist([self.depth[::3]], [0], None, [256], [0, 256]).ravel()
        lighter = counts[_FAINTEST_PRINT + 1 :].cumsum()
        return _FAINTEST_PRINT + 1 + int(np.searchsorted(lighter, 0.9 * lighter[-1]))

    def ink(self, contrast: int) -> Array:
        """Under half the contrast, so that hairlines hold each letter together."""
        return self.depth > contrast * 2 // 5


@dataclass(frozen=True, slots=True)
class Marks:
    """Connected marks. Index 0 of each array is the paper, which has no size."""

    labels: Array  # Each pixel's mark.
    left: Array
    top: Array
    width: Array
    height: Array
    x: Array  # Centre of mass.
    y: Array

    @classmethod
    def of(cls, ink: Array) -> "Marks":
        # Margins cost as much to label as print does.
        x0, y0, across, down = cv2.boundingRect(ink.view(np.uint8))
        inked = np.s_[y0 : y0 + max(1, down), x0 : x0 + max(1, across)]
        labels = np.zeros(ink.shape, np.int32)
        _, labels[inked], stats, centres = cv2.connectedComponentsWithStatsWithAlgorithm(
            ink.view(np.uint8)[inked], 8, cv2.CV_32S, cv2.CCL_BBDT, labels[inked]
        )
        stats[0] = centres[0] = 0
        stats[1:, :2] += x0, y0
        left, top, width, height, _ = stats.T
        x, y = (centres + np.array([x0, y0]) + 0.5).T
        return cls(labels, left, top, width, height, x, y)

    @property
    def right(self) -> Array:
        return self.left + self.width

    @property
    def bottom(self) -> Array:
        return self.top + self.height

    @property
    def size(self) -> Array:
        return np.maximum(self.width, self.height)

    def turned(self) -> "Marks":
        """The marks of the page turned a quarter counterclockwise."""
        span = self.labels.shape[1]
        labels, top = np.rot90(self.labels), span - self.right
        return Marks(labels, self.top, top, self.height, self.width, self.y, span - self.x)

    def letters(self) -> Array:
        """Indices of the marks that have the size and shape of a letter or a word."""
        size, thickness = self.size, np.minimum(self.width, self.height)
        fits = (size >= _SMALLEST_LETTER) & (size < max(self.labels.shape) / 10)
        return np.flatnonzero(fits & (thickness >= 2) & (size < 10 * thickness))

    def first_met(self, x: Array, y: Array, reach: Array, dx: int, dy: int) -> Array:
        """The first mark on each ray from (x, y), or 0 if there is none within its reach."""
        steps = (np.arange(12) * np.maximum(reach / 12, 1)[:, None]).astype(np.int32)
        height, width = self.labels.shape
        rows = y.astype(np.intp)[:, None] + (dy * steps if dy else 0)
        columns = x.astype(np.intp)[:, None] + (dx * steps if dx else 0)
        met = self.labels[rows.clip(0, height - 1), columns.clip(0, width - 1)]
        met *= steps <= reach[:, None]
        return met[np.arange(len(met)), (met > 0).argmax(axis=1)]

    def pairs(self, letters: Array) -> tuple[Array, Array]:
        """Those letters that another follows closely on the right, and those others."""
        height = self.height[letters]
        middle = self.top[letters] + height / 2
        following = self.first_met(self.right[letters], middle, height, 1, 0)
        other = self.height[following]
        gap = self.left[following] - self.right[letters]
        is_alike = (other < 2 * height) & (height < 2 * other) & (following != letters)
        is_close = gap <= 0.4 * np.minimum(height, other) + 0.5
        is_pair = is_alike & is_close & (height >= _SMALLEST_LETTER)
        return letters[is_pair], following[is_pair]


def shrink(pixels: Array, factor: int) -> Array:
    height, width = (max(1, side // factor) for side in pixels.shape)
    whole = pixels[: height * factor, : width * factor]  # A whole ratio takes the fast path.
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)


def runs(flags: ArrayLike) -> list[tuple[int, int]]:
    """The start and end of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _is_light_on_dark(gray: Array) -> bool:
    sample = np.ascontiguousarray(gray[::SHRINK, ::SHRINK])
    if np.mean(sample < 128) < 0.5:
        return False
    # A small sheet on a black scanner bed is mostly dark too, but its fine detail is not light.
    detail = sample.astype(np.int16) - cv2.medianBlur(sample, 15)
    is_sheet = cv2.erode((sample > 160).view(np.uint8), np.ones((9, 9), np.uint8)).mean() > 0.1
    return not is_sheet and bool(np.sum(detail > 24) > 2 * np.sum(detail < -24))

"""Prepare a page image the way each model family was trained. The model normalises it."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image

from nougat_ray.records import Tiles


class Recipe(Protocol):
    def render_pixels(self, longest_side: float) -> int:
        """The longest side at which to render a page, from that side in points."""

    def prepare(self, image: Image.Image) -> Tiles:
        """Turn an RGB image of any size into the model's input."""


@dataclass(frozen=True, slots=True)
class NougatRecipe:
    """Crop the margins, fit the rest into the frame and centre it on black."""

    width: int = 672
    height: int = 896

    def render_pixels(self, longest_side: float) -> int:
        return _pixels(longest_side, dpi=96, fewest=self.height, most=2 * self.height)

    def prepare(self, image: Image.Image) -> Tiles:
        image = _crop_margins(_gray_if_colourless(image))
        side, shortest = min(self.width, self.height), min(image.size)
        width, height = (int(side * length / shortest) for length in image.size)
        # A lone rule would be blown up to gigabytes on its way to the frame.
        if max(width, height) <= 64 * side:
            image = image.resize((width, height), Image.Resampling.BILINEAR)
        if height > self.height:
            width, height = int(width * self.height / height), self.height
        if width > self.width:
            width, height = self.width, int(height * self.width / width)
        size = max(1, width), max(1, height)
        image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2.0)
        frame = Image.new("RGB", (self.width, self.height))
        frame.paste(image, ((self.width - image.width) // 2, (self.height - image.height) // 2))
        return Tiles(np.asarray(frame)[None])


@dataclass(frozen=True, slots=True)
class GraniteRecipe:
    """Stretch the page over a grid of square tiles, and add the whole page as one more."""

    longest_side: int = 2048
    tile: int = 512

    def render_pixels(self, longest_side: float) -> int:
        # The model expects the softness of 144 dpi enlarged. On sharper renders it loops more.
        return _pixels(longest_side, 144, fewest=self.longest_side * 3 // 4, most=self.longest_side)

    def prepare(self, image: Image.Image) -> Tiles:
        image = _gray_if_colourless(image)
        aspect, longest = image.width / image.height, self.longest_side
        short = int(longest / aspect if aspect >= 1 else longest * aspect)
        short = max(1, short + short % 2)
        width, height = (longest, short) if aspect >= 1 else (short, longest)
        columns, rows = math.ceil(width / self.tile), math.ceil(height / self.tile)
        for size in ((width, height), (columns * self.tile, rows * self.tile)):
            image = image.resize(size, Image.Resampling.LANCZOS)
        pixels = np.empty((rows * columns + 1, self.tile, self.tile, 3), np.uint8)
        grid = np.asarray(image.convert("RGB")).reshape(rows, self.tile, columns, self.tile, 3)
        grid = grid.swapaxes(1, 2)
        pixels[:-1].reshape(grid.shape)[:] = grid
        overview = image.resize((self.tile, self.tile), Image.Resampling.LANCZOS)
        pixels[-1] = np.asarray(overview.convert("RGB"))
        return Tiles(pixels, rows, columns)


def _pixels(longest_side: float, dpi: int, fewest: int, most: int) -> int:
    """A fixed resolution would leave a tiny page illegible and a poster enormous."""
    return min(max(round(longest_side * dpi / 72), fewest), most)


def _gray_if_colourless(image: Image.Image) -> Image.Image:
    """One channel is resampled to the same values in a third of the time."""
    red, green, blue = image.split()
    return red if red == green == blue else image


def _crop_margins(image: Image.Image) -> Image.Image:
    gray = image.convert("L")
    levels = np.flatnonzero(gray.histogram())
    darkest, lightest = int(levels[0]), int(levels[-1])
    if darkest == lightest:
        return image
    is_ink = (np.arange(256) - darkest) / (lightest - darkest) * 255 < 200
    return image.crop(gray.point(is_ink.astype(int).tolist()).getbbox())


def reduced(image: Image.Image, pixels: int) -> Image.Image:
    """The image with no more than about this many pixels on its longest side."""
    scale = pixels / max(image.size)
    if scale > 0.95:
        return image
    width, height = (max(1, round(side * scale)) for side in image.size)
    return image.resize((width, height), Image.Resampling.BILINEAR)

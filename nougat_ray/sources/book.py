"""What every kind of source looks like once it is open."""

from typing import Protocol

import numpy as np
from PIL import Image

MOST_PIXELS = 600_000_000  # In one picture: A0 at 600 dpi.
TOO_MANY_PIXELS = f"has more than {MOST_PIXELS:,} pixels"


class Leaf(Protocol):
    """One page. Making or rendering it raises UnreadableError if it cannot be done."""

    label: str | None
    text_layer: str  # In reading order, with a blank line between paragraphs.
    is_scan: bool  # Its text is a picture, so it may be askew and any text layer comes from OCR.
    longest_side: float  # In points.
    flags: tuple[str, ...]  # `damaged` if content is known to be missing. Final after `raster`.

    def raster(self, pixels: int, in_colour: bool = True) -> np.ndarray:
        """With this many pixels, give or take one, on its longest side. RGB only if it must be."""

    def render(self, pixels: int) -> Image.Image:
        """The same as an RGB image."""
        return Image.fromarray(self.raster(pixels)).convert("RGB")


class Book(Protocol):
    page_count: int
    notes: tuple[str, ...]

    def leaf(self, number: int) -> Leaf:
        """Pages count from 1."""

    def close(self) -> None: ...

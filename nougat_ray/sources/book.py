"""What every kind of source looks like once it is open."""

from typing import Protocol

from PIL import Image


class Leaf(Protocol):
    """One page. Making or rendering it raises UnreadableError if it cannot be done."""

    label: str | None
    text_layer: str  # In reading order, with a blank line between paragraphs.
    is_scan: bool  # Its text is a picture, so it may be askew and any text layer comes from OCR.
    longest_side: float  # In points.
    flags: tuple[str, ...]  # `damaged` if content is known to be missing. Final after `render`.

    def render(self, pixels: int) -> Image.Image:
        """RGB, with this many pixels, give or take one, on its longest side."""


class Book(Protocol):
    page_count: int
    notes: tuple[str, ...]

    def leaf(self, number: int) -> Leaf:
        """Pages count from 1."""

    def close(self) -> None: ...

"""The block model that every parser writes and the serializer reads.

All text here is literal: nothing is escaped until it is serialized.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of text in one style, or the TeX of an inline formula."""

    text: str
    is_math: bool = False
    is_bold: bool = False
    is_italic: bool = False


Inline = tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class Paragraph:
    content: Inline


@dataclass(frozen=True, slots=True)
class Heading:
    content: Inline
    level: int  # 1 to 6.


@dataclass(frozen=True, slots=True)
class ListItem:
    """One item. Neighbouring items make a list, and a deeper one nests in the one before it."""

    content: Inline
    depth: int = 0
    number: int | None = None  # None for a bullet.


@dataclass(frozen=True, slots=True)
class Formula:
    tex: str


@dataclass(frozen=True, slots=True)
class Code:
    text: str
    language: str = ""


@dataclass(frozen=True, slots=True)
class Cell:
    content: Inline = ()
    columns: int = 1
    rows: int = 1


@dataclass(frozen=True, slots=True)
class Table:
    """Rows as HTML has them: a position that a spanning cell covers has no cell of its own."""

    rows: tuple[tuple[Cell, ...], ...]
    header_rows: int = 1


@dataclass(frozen=True, slots=True)
class Picture:
    """Where a figure is. Its caption is the paragraph that follows."""

    box: tuple[float, float, float, float]  # Left, top, right, bottom, as fractions of the image.
    link: str | None = None  # Without one it leaves nothing in the markdown.


@dataclass(frozen=True, slots=True)
class RunningHead:
    """A head, foot or page number that the reader saw. It leaves nothing in the markdown."""

    text: str


Block = Paragraph | Heading | ListItem | Formula | Code | Table | Picture | RunningHead

"""What each kind of source gives the corpus job."""

from dataclasses import dataclass
from typing import Literal

Split = Literal["train", "validation", "test"]


@dataclass(frozen=True, slots=True)
class PageMarkup:
    """The markup of one page of a PDF, which the job then renders."""

    page: int  # From 1.
    markup: str
    score: float  # From 0 to 1: how well the markup agrees with the page's own text.


@dataclass(frozen=True, slots=True)
class Pair:
    page: int
    image: bytes  # Encoded.
    markup: str  # In Nougat's dialect.
    score: float | None = None
    split: Split | None = None  # None leaves it to the hash of the document.


@dataclass(frozen=True, slots=True)
class Rejection:
    page: int | None  # None for the whole document.
    reason: str  # One of a few short phrases, by which the summary counts.
    detail: str = ""

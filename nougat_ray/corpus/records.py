"""What each kind of source gives the corpus job."""

from dataclasses import dataclass
from typing import Any, Literal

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


@dataclass(frozen=True, slots=True)
class Document:
    """Whose pages follow."""

    doc_id: str  # The same wherever the document is kept, and fit for a file's name.
    split_key: str | None = None  # None: the id.
    licence: str | None = None
    source: str | None = None  # None: the URI of the source that is being read.


Outcome = Document | Pair | Rejection


@dataclass(frozen=True, slots=True)
class Part:
    """A listed file, or a member of a tar that can be fetched without the rest."""

    name: str  # A whole path, in which a tar is a folder.
    uri: str
    fingerprint: str = ""
    member: str = ""
    offset: int = 0
    size: int = 0

    @property
    def shown(self) -> str:
        return f"{self.uri}#{self.member}" if self.member else self.uri

    @property
    def container(self) -> str:
        return self.uri if self.member else ""


@dataclass(frozen=True, slots=True)
class Source:
    """A unit of work, which is built, resumed and replaced as a whole."""

    source_id: str
    uri: str
    fingerprint: str  # Empty if it could not be looked at, so that the next run looks again.
    content: Any  # A Bundle, a Rejection, or whatever its kind's `read` takes.
    container: str = ""  # A file of many sources. Those that leave it leave the corpus.
    doc_id: str | None = None  # If its name says.


@dataclass(frozen=True, slots=True)
class Bundle:
    """A zip or compressed tar, whose documents are found once a worker has unpacked it."""

    archive: Part

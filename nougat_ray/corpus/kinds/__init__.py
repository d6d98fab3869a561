"""One module for each kind of source, which finds its units of work and reads one of them."""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

if TYPE_CHECKING:
    from nougat_ray.corpus.config import CorpusConfig
    from nougat_ray.corpus.parts import Listing
    from nougat_ray.corpus.records import Outcome, Source
    from nougat_ray.corpus.workbench import Workbench

KINDS = ("arxiv", "pmc", "idl", "pairs", "synth")


class Kind(Protocol):
    PROGRAMS: tuple[str, ...]
    SETTINGS: tuple[str, ...]  # Those that change its rows, so that changing one builds them again.
    WANTED: str  # What it looks for, to say so where there is none.

    def find(self, listing: "Listing", config: "CorpusConfig") -> Iterator["Source"]:
        """Runs in the driver, on names. The documents are not fetched."""

    def read(self, content: Any, bench: "Workbench") -> Iterator["Outcome"]:
        """Raises UnreadableError for a bad source."""


def load_kind(name: str) -> Kind:
    return cast(Kind, import_module(f"{__name__}.{name}"))

"""A corpus's two tables: its pairs, and a ledger of what became of every page of every source.

A source's pairs are committed in chunks as they come, and its ledger rows after the last of them.
So the ledger says which sources are finished, and which of the pairs belong.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa

from nougat_ray import storage
from nougat_ray.corpus.spool import Spool
from nougat_ray.errors import UsageError
from nougat_ray.tables.faults import persist
from nougat_ray.tables.table import Groups, Row, Table, query

T = TypeVar("T")

DUPLICATE = "duplicate"

_SHARED = {
    "doc_id": pa.string(),
    "page": pa.int32(),
    "source": pa.string(),
    "kind": pa.string(),
    "split": pa.string(),
    "licence": pa.string(),
    "score": pa.float64(),
    "fingerprint": pa.string(),
    "chunk_id": pa.string(),  # Null in the ledger for a page that made no pair.
    "position": pa.int32(),  # Among the source's rows in the ledger.
}
PAIRS = pa.schema(
    {
        "image": pa.binary(),
        "markup": pa.string(),
        **_SHARED,
        "markup_length": pa.int32(),
        "width": pa.int32(),
        "height": pa.int32(),
    }
)
LEDGER = pa.schema(
    {
        "source_id": pa.string(),
        **_SHARED,
        "reason": pa.string(),  # Null if it was accepted.
        "detail": pa.string(),
        "container": pa.string(),
        "text_hash": pa.string(),
        "image_hash": pa.string(),
    }
)


@dataclass(frozen=True, slots=True)
class Chunk:
    """Some of a source's pairs."""

    rows: list[Row]


@dataclass(frozen=True, slots=True)
class Verdict:
    """A source's rows in the ledger. It follows the source's chunks."""

    source_id: str
    rows: list[Row]
    is_provisional: bool = False  # It was not read, so pairs that it gave earlier stay.


class Corpus:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.location = storage.normalize(location)
        storage.require_folder(self.location)
        self.pairs = Table(self.location, PAIRS, ["chunk_id", "position"])
        # Delta's vacuum leaves alone a folder whose name starts with an underscore.
        self.ledger = Table(f"{self.location}/_ledger", LEDGER, ["source_id", "position"])

    def create(self) -> None:
        if self.pairs.exists() and not self.ledger.exists():
            raise UsageError(f"{self.location} holds a table that is not a corpus of nougat-ray's.")
        self.ledger.create()
        self.pairs.create()

    def write(self, results: Iterable[Chunk | Verdict]) -> None:
        chunks: Groups = {}
        verdicts: dict[str, Verdict] = {}
        for result in results:
            if isinstance(result, Chunk):
                chunks[result.rows[0]["chunk_id"]] = result.rows
            else:
                verdicts[result.source_id] = result
        self.pairs.write(chunks, lambda held: chunks)

        def revise(held: Groups) -> Groups:
            return {
                source_id: verdict.rows
                for source_id, verdict in verdicts.items()
                if not (verdict.is_provisional and any(row["chunk_id"] for row in held[source_id]))
            }

        self.ledger.write(verdicts, revise)

    def tidy(self) -> None:
        self.pairs.tidy()
        self.ledger.tidy()


def gather(table: Table, sql: str, collect: Callable[[Iterator[Row]], T]) -> T:
    """Query the table as `t`. After a passing fault, `collect` starts again from the first row."""
    return persist("read", table.location, lambda: collect(query(sql, t=table.load())))


def spooled(table: Table, sql: str, key: str) -> Spool[Row]:
    return gather(table, sql, lambda rows: Spool((row[key], row) for row in rows))

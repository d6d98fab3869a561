"""Make the pairs agree with the ledger, with one of each set of duplicates.

The choice is made afresh from every page ever accepted, so it cannot depend on their order.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby
from typing import Any

from nougat_ray.corpus.store import DUPLICATE, Corpus, gather
from nougat_ray.tables.table import Change, Groups, Outlines, Row, Table

IDS_PER_COMMIT = 2000

_PAIR = "chunk_id, position, fingerprint"
_CANDIDATE = f"{_PAIR}, source_id, doc_id, page, split, score, text_hash, image_hash, detail"
# Training keeps a shared page: another corpus, or a model, may have learnt it from that document.
_LOSERS = """
    INSERT OR IGNORE INTO losers SELECT source_id, position, winner FROM (
        SELECT source_id, position, row_number() OVER copies AS place,
            first_value(doc_id || ' page ' || page) OVER copies AS winner
        FROM candidates WHERE {key} IS NOT NULL
        WINDOW copies AS (
            PARTITION BY {key} ORDER BY split = 'test', split = 'validation', score DESC,
                doc_id, page, text_hash, image_hash, source_id, position
        )
    ) WHERE place > 1
"""
_SAME = ("image_hash", "text_hash", "doc_id || ' ' || page")
_JUDGED = f"""
    CREATE TABLE judged AS SELECT candidates.*, winner
    FROM candidates LEFT JOIN losers USING (source_id, position);
    CREATE INDEX judged_pairs ON judged ({_PAIR});
    CREATE INDEX held_pairs ON held ({_PAIR});
"""
_SURPLUS = f"""
    SELECT chunk_id, position, NULL FROM held LEFT JOIN judged USING ({_PAIR})
    WHERE source_id IS NULL OR winner IS NOT NULL ORDER BY chunk_id
"""
_IS_HELD = f"({_PAIR}) IN (SELECT {_PAIR} FROM held)"
_MISLABELLED = f"""
    SELECT source_id, position, winner FROM judged
    WHERE winner IS NOT detail AND (winner IS NOT NULL OR {_IS_HELD}) ORDER BY source_id
"""
_LACKING = f"""
    SELECT DISTINCT source_id FROM judged LEFT JOIN held USING ({_PAIR})
    WHERE winner IS NULL AND held.rowid IS NULL
"""

Changes = dict[str, dict[int, Any]]  # By a group's id and a row's position.


def settle(corpus: Corpus) -> list[str]:
    """Return the sources to build again, because a page of theirs is a duplicate no longer."""
    with closing(sqlite3.connect("")) as database:  # On disk, however large the corpus.
        # Another job's pairs that are not yet in the ledger go too. That job builds them again.
        _copy(database, "held", _PAIR, corpus.pairs)
        _copy(database, "candidates", _CANDIDATE, corpus.ledger)
        database.execute(
            "CREATE TABLE losers (source_id, position, winner, UNIQUE (source_id, position))"
        )
        for key in _SAME:
            database.execute(_LOSERS.format(key=key))
        database.executescript(_JUDGED)
        for changes in _batches(database.execute(_MISLABELLED)):
            corpus.ledger.write(changes, partial(_labelled, changes))
        for changes in _batches(database.execute(_SURPLUS)):
            corpus.pairs.change(changes, partial(_dropped, changes))
            corpus.pairs.forget(changes)
        return [source_id for (source_id,) in database.execute(_LACKING)]


def _copy(database: sqlite3.Connection, name: str, columns: str, table: Table) -> None:
    database.execute(f"CREATE TABLE {name} ({columns})")
    marks = ", ".join(f":{column}" for column in columns.split(", "))

    def fill(rows: Iterator[Row]) -> None:
        database.execute(f"DELETE FROM {name}")
        database.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)

    gather(table, f"SELECT {columns} FROM t WHERE chunk_id IS NOT NULL", fill)


def _batches(rows: Iterable[Any]) -> Iterator[Changes]:
    changes: Changes = {}
    for id_, group in groupby(rows, lambda row: row[0]):
        changes[id_] = {position: value for _, position, value in group}
        if len(changes) == IDS_PER_COMMIT:
            yield changes
            changes = {}
    yield changes


def _dropped(changes: Changes, held: Outlines) -> Change:
    return Change([], {(id_, position) for id_ in changes for position in changes[id_]})


def _labelled(changes: Changes, held: Groups) -> Groups:
    def label(row: Row, winners: dict[int, str | None]) -> Row:
        if row["position"] not in winners:
            return row
        winner = winners[row["position"]]
        return row | {"reason": winner and DUPLICATE, "detail": winner}

    return {id_: [label(row, winners) for row in held[id_]] for id_, winners in changes.items()}

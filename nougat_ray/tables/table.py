"""A Delta table with a unique key, which any number of jobs may write at once."""

import os
import random
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, QueryBuilder, Transaction, write_deltalake
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError

from nougat_ray import storage
from nougat_ray.errors import RunError, UsageError

FORMAT_VERSION = 1
FORMAT_PROPERTY = "nougat_ray.format_version"
_APP_ID = "nougat-ray"
_CHANGED_IDS = "nougat_ray.changed"
_MAX_CONFLICTS = 100
_MAX_FAULTS = 3  # On top of deltalake's own retries of each request.

Row = dict[str, Any]
Groups = dict[str, list[Row]]  # Rows by their id: the first column of the key.
T = TypeVar("T")


class Table:
    """Reads and writes groups of rows. It remembers what it has seen, so as not to scan."""

    def __init__(self, location: str, schema: pa.Schema, key: Sequence[str]) -> None:
        self.location = location
        self.schema = schema
        self.key = tuple(key)
        self._url = _delta_url(location)
        self._version: int | None = None  # What the two below describe.
        self._ids: set[str] = set()  # Every id that may have rows.
        self._groups: Groups = {}

    def create(self) -> None:
        """Make the table unless it exists."""
        configuration = {
            FORMAT_PROPERTY: str(FORMAT_VERSION),
            "delta.dataSkippingStatsColumns": ",".join(self.key),  # Keeps text out of the log.
        }
        self._persist(
            lambda: DeltaTable.create(
                self._url,
                self.schema,
                mode="ignore",
                configuration=configuration,
                storage_options=storage.delta_options(self.location),
                raise_if_key_not_exists=False,
            )
        )
        self.load()

    def exists(self) -> bool:
        with _one_line_errors(f"Cannot read {self.location}"):
            return DeltaTable.is_deltatable(self._url, storage.delta_options(self.location))

    def load(self) -> DeltaTable:
        """The latest snapshot, opened with the present credentials."""
        with _one_line_errors(f"Cannot read {self.location}"):
            return self._load()

    def read(self, ids: Collection[str]) -> Groups:
        """The latest rows of these ids. They stay in memory until `forget`."""
        with _one_line_errors(f"Cannot read {self.location}"):
            return self._held(self._load(), ids)

    def write(self, ids: Collection[str], revise: Callable[[Groups], Groups]) -> None:
        """Commit what `revise` makes of the rows held under `ids`. Every write comes this way.

        `revise` returns the groups as they should be. After a conflict or an unknown outcome it
        is called again on a new snapshot, and rows that are already there are not written twice.
        """
        if ids:
            self._persist(lambda: self._commit(ids, revise))

    def add(self, rows: Sequence[Row]) -> None:
        """Write the rows whose ids are new, reading none. For rows that never change or go."""
        groups = {row[self.key[0]]: [row] for row in rows}

        def attempt() -> None:
            self._catch_up(self._load())
            self._commit(groups.keys() - self._ids, lambda held: {i: groups[i] for i in held})

        if groups:
            self._persist(attempt)
            self.forget(groups)

    def stream(self) -> Iterator[Row]:
        """Every row, with few enough in memory that they may be images."""
        with _one_line_errors(f"Cannot read {self.location}"):
            yield from _rows(
                self._load().scan(session_config={"datafusion.execution.batch_size": "32"})
            )

    def forget(self, ids: Iterable[str]) -> None:
        for id_ in ids:
            self._groups.pop(id_, None)

    def _commit(self, ids: Collection[str], revise: Callable[[Groups], Groups]) -> None:
        snapshot = self._load()
        held = self._held(snapshot, ids)
        changed = {id_: rows for id_, rows in revise(held).items() if rows != held[id_]}
        if not changed:
            return
        version = snapshot.version() + 1
        properties = CommitProperties(
            app_transactions=[Transaction(_APP_ID, version)],
            custom_metadata={_CHANGED_IDS: list(changed)},
            max_commit_retries=0,  # A retry must look at what the other writer added.
        )
        wanted = self._by_key(changed.values())
        before = self._by_key(held[id_] for id_ in changed)
        if all(wanted.get(key) == row for key, row in before.items()):
            added = [row for key, row in wanted.items() if key not in before]
            if not added:
                return
            data = pa.Table.from_pylist(added, self.schema)
            write_deltalake(snapshot, data, mode="append", commit_properties=properties)
        else:
            write_deltalake(
                snapshot,
                pa.Table.from_pylist(list(wanted.values()), self.schema),
                mode="overwrite",
                predicate=self._among(changed),
                commit_properties=properties,
            )
        self._version = version
        self._ids.update(changed)
        self._groups.update(changed)

    def _persist(self, attempt: Callable[[], T]) -> T:
        conflicts = faults = 0
        with _one_line_errors(f"Cannot write {self.location}"):
            while True:
                try:
                    return attempt()
                except (DeltaError, OSError) as error:
                    if isinstance(error, CommitFailedError) and not _is_refusal(error):
                        conflicts += 1
                    else:
                        faults += 1
                        storage.reconnect()
                    if conflicts == _MAX_CONFLICTS or faults == _MAX_FAULTS:
                        raise
                    time.sleep(random.uniform(0, min(0.05 * conflicts + 0.2 * faults, 2)))

    def _held(self, snapshot: DeltaTable, ids: Collection[str]) -> Groups:
        self._catch_up(snapshot)
        groups: Groups = {id_: [] for id_ in ids if id_ not in self._groups}
        if stored := self._ids.intersection(groups):
            # With the filter pushed down, the text of other documents is not decoded.
            pushdown = {"datafusion.execution.parquet.pushdown_filters": "true"}
            for row in _rows(snapshot.scan(predicate=self._among(stored), session_config=pushdown)):
                groups[row[self.key[0]]].append(row)
        self._groups.update(groups)
        return {id_: self._groups[id_] for id_ in ids}

    def _catch_up(self, snapshot: DeltaTable) -> None:
        """Learn from the log which ids other jobs have changed. Failing that, scan for them."""
        if self._version == snapshot.version():
            return
        missed = snapshot.version() - self._version if self._version is not None else 0
        commits = list(snapshot.history(missed)) if missed > 0 else []
        if len(commits) == missed > 0 and all(_CHANGED_IDS in commit for commit in commits):
            for commit in commits:
                self._ids.update(commit[_CHANGED_IDS])
                self.forget(commit[_CHANGED_IDS])
        else:
            builder = QueryBuilder().register("t", snapshot)
            rows = _rows(builder.execute(f'SELECT DISTINCT "{self.key[0]}" AS id FROM t'))
            self._ids, self._groups = {row["id"] for row in rows}, {}
        self._version = snapshot.version()

    def _load(self) -> DeltaTable:
        try:
            snapshot = DeltaTable(self._url, storage_options=storage.delta_options(self.location))
        except TableNotFoundError as error:
            raise UsageError(f"There is no table at {self.location}.") from error
        version = snapshot.metadata().configuration.get(FORMAT_PROPERTY)
        if version is None:
            raise UsageError(f"{self.location} holds a table that nougat-ray did not write.")
        if int(version) > FORMAT_VERSION:
            raise UsageError(
                f"{self.location} has format version {version}, and this nougat-ray knows only "
                f"version {FORMAT_VERSION}. Upgrade nougat-ray."
            )
        return snapshot

    def _by_key(self, groups: Iterable[list[Row]]) -> dict[tuple[Any, ...], Row]:
        return {tuple(row[name] for name in self.key): row for rows in groups for row in rows}

    def _among(self, ids: Iterable[str]) -> str:
        literals = ", ".join("'" + id_.replace("'", "''") + "'" for id_ in ids)
        return f'"{self.key[0]}" IN ({literals})'


def query(sql: str, **snapshots: DeltaTable) -> Iterator[Row]:
    """Stream the answer to a query. Only the columns that it names are read."""
    with _one_line_errors("Cannot read the tables"):
        builder = QueryBuilder()
        for name, snapshot in snapshots.items():
            builder.register(name, snapshot)
        yield from _rows(builder.execute(sql))


def _delta_url(location: str) -> str:
    """Refuses the locations at which deltalake would panic, or write somewhere else."""
    if storage.is_s3(location):
        if {"", ".", ".."} & set(location.split("/")[2:]):
            raise UsageError(f"A table's URI cannot hold //, /./ or /../: {location}")
        return quote(location, safe="/:")
    path = os.path.realpath(location)
    if found := re.search(r"[\[\]|\x00-\x1f\udc80-\udcff]", path):
        raise UsageError(f"A table's path cannot hold {found[0]!r}: {path!r}")
    return Path(path).as_uri()


def _rows(batches: Iterable[Any]) -> Iterator[Row]:
    for batch in pa.RecordBatchReader.from_stream(batches):
        for start in range(0, len(batch), 256):  # A whole batch of books is too much to copy.
            yield from batch.slice(start, 256).to_pylist()


def _is_refusal(error: Exception) -> bool:
    return bool(re.search(r"403 Forbidden|AccessDenied|Permission ?[Dd]enied", str(error)))


@contextmanager
def _one_line_errors(action: str) -> Iterator[None]:
    try:
        yield
    except (DeltaError, OSError, pa.ArrowException) as error:
        # deltalake draws its chain of causes over several lines, in colour.
        cause = " ".join(re.sub(r"\x1b\[\d+m|↳", "", str(error)).split())
        raise RunError(f"{action}: {'access denied.' if _is_refusal(error) else cause}") from error

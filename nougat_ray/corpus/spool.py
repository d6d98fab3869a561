"""Group more records than memory should hold."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Generic, TypeVar

T = TypeVar("T")


class Spool(Generic[T]):
    """Records by key, in a temporary file that goes with this object, or with the process."""

    def __init__(self, records: Iterable[tuple[str, T]] = ()) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(
            "CREATE TABLE records (key BLOB, record BLOB); CREATE INDEX keys ON records (key)"
        )
        self._count = 0
        for key, record in records:
            self.add(key, record)

    def __len__(self) -> int:
        return self._count

    def __del__(self) -> None:
        self._database.close()

    def add(self, key: str, record: T) -> None:
        row = _encoded(key), pickle.dumps(record)
        self._database.execute("INSERT INTO records VALUES (?, ?)", row)
        self._count += 1

    def get(self, key: str) -> list[T]:
        rows = self._database.execute("SELECT record FROM records WHERE key = ?", [_encoded(key)])
        return [pickle.loads(record) for (record,) in rows]

    def groups(self) -> Iterator[tuple[str, list[T]]]:
        """In the order of the keys, and each in the order in which it was added."""
        rows = self._database.execute("SELECT key, record FROM records ORDER BY key, rowid")
        for key, group in groupby(rows, lambda row: row[0]):
            yield key.decode(errors="surrogatepass"), [pickle.loads(row[1]) for row in group]


def _encoded(key: str) -> bytes:
    return key.encode(errors="surrogatepass")  # File names need not be UTF-8.

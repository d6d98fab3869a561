"""A table's Parquet files, read and written a row group at a time."""

import json
import re
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nougat_ray import storage

FILE_BYTES = 32 << 20  # To replace a row is to write its file again.
ROW_GROUP_BYTES = 16 << 20  # Before compression.
OWN_NAME = re.compile(r"part-[0-9a-f]{32}\.parquet")
_ONE_REQUEST_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class DataFile:
    path: str
    size: int
    rows: int
    written_ms: int
    # Ids are often hashes, which the log's minimum and maximum cannot place. These can.
    id_hashes: np.ndarray = field(compare=False)
    statistics: str = ""

    def may_hold(self, wanted: np.ndarray) -> np.ndarray:
        """For each of these hashes, whether one of the file's ids has it."""
        return self.id_hashes.searchsorted(wanted) < self.id_hashes.searchsorted(wanted, "right")


def hashes(ids: Collection[str]) -> np.ndarray:
    """Good within this process only."""
    return np.fromiter(map(hash, ids), np.int64, len(ids))


@dataclass(frozen=True, slots=True)
class Folder:
    location: str
    schema: pa.Schema
    key: tuple[str, ...]

    def index(self, path: str, size: int, written_ms: int) -> DataFile:
        """Learn which ids a file holds."""
        found, rows = [hashes(())], 0
        with self._open(path, size) as parquet:
            for batch in parquet.iter_batches(4096, columns=[self.key[0]], use_threads=False):
                found.append(hashes(set(batch[0].to_pylist())))
                rows += len(batch)
        return DataFile(path, size, rows, written_ms, np.unique(np.concatenate(found)))

    def read(
        self,
        path: str,
        size: int,
        columns: Sequence[str] | None = None,
        ids: Collection[str] | None = None,
    ) -> Iterator[pa.Table]:
        """Row groups with none of `ids` are not fetched."""
        schema = pa.schema(map(self.schema.field, columns or self.schema.names))
        wanted = None if ids is None else pa.array(list(ids), pa.string())
        with self._open(path, size, is_all_needed=not columns and ids is None) as parquet:
            for number in range(parquet.num_row_groups):
                if wanted is not None:
                    column = parquet.read_row_group(number, [self.key[0]], use_threads=False)[0]
                    mask = pc.is_in(column.cast(pa.string()), wanted)
                    if not pc.any(mask).as_py():
                        continue
                group = parquet.read_row_group(number, schema.names, use_threads=False).cast(schema)
                yield group if wanted is None else group.filter(mask)

    def write(self, tables: Iterable[pa.Table]) -> list[DataFile]:
        """New files, which are no part of the table until they are committed."""
        files = []
        with ThreadPoolExecutor(1) as compressor:  # It works while the next rows are made ready.
            groups = _row_groups(tables)
            group = next(groups, None)
            while group is not None:
                sink, ids, rows = pa.BufferOutputStream(), set[str](), 0
                options = {"compression": "zstd", "write_statistics": list(self.key)}
                with pq.ParquetWriter(sink, self.schema, **options) as writer:
                    while group is not None and sink.tell() < FILE_BYTES:
                        ids.update(pc.unique(group[self.key[0]]).to_pylist())
                        rows += len(group)
                        compressing = compressor.submit(writer.write_table, group)
                        try:
                            group = next(groups, None)
                        finally:
                            compressing.result()
                files.append(self._save(sink.getvalue().to_pybytes(), ids, rows))
        return files

    def _save(self, content: bytes, ids: set[str], rows: int) -> DataFile:
        path = f"part-{uuid.uuid4().hex}.parquet"
        storage.write_file(f"{self.location}/{path}", content)
        statistics = {
            "numRecords": rows,
            "minValues": {self.key[0]: min(ids)},
            "maxValues": {self.key[0]: max(ids)},
            "nullCount": {self.key[0]: 0},
        }
        now = int(time.time() * 1000)
        return DataFile(path, len(content), rows, now, np.sort(hashes(ids)), json.dumps(statistics))

    @contextmanager
    def _open(self, path: str, size: int, is_all_needed: bool = False) -> Iterator[pq.ParquetFile]:
        with storage.ordinary_access():
            file = storage.open_file(f"{self.location}/{path}")
        with file:
            is_whole = is_all_needed or size <= _ONE_REQUEST_BYTES
            source = pa.BufferReader(file.read(size)) if is_whole else file
            yield pq.ParquetFile(source, pre_buffer=False)


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows, cut and joined into tables of about `ROW_GROUP_BYTES`."""
    parts, size = [], 0
    for table in filter(len, tables):
        step = max(1, len(table) * (ROW_GROUP_BYTES // 4) // max(table.nbytes, 1))
        for start in range(0, len(table), step):
            parts.append(table.slice(start, step))
            size += parts[-1].nbytes
            if size >= ROW_GROUP_BYTES:
                yield pa.concat_tables(parts)
                parts, size = [], 0
    if parts:
        yield pa.concat_tables(parts)

"""A list of sources: lines, a table as spreadsheets save it, or Parquet."""

import csv
import io
import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from nougat_ray import storage
from nougat_ray.errors import UnreadableError, UsageError
from nougat_ray.sources import limits
from nougat_ray.sources.filenames import folder_of, kind_of, suffix_of

Row = tuple[int, list[Any]]  # Its line in the file, and its cells.

_LISTS = ("txt", "lst", "list", "manifest")
_TABLES = ("csv", "tsv", "tab")
_WORKBOOKS = ("xlsx", "xls", "ods")
_SOURCE_COLUMNS = ("uri", "path", "filepath", "file", "filename", "source", "url")
_SOURCE_WORDS = (*_SOURCE_COLUMNS, "pdf", "folder", "input", "document", "location")
_ID_COLUMNS = ("docid", "documentid", "id")
_LANGUAGE_COLUMNS = ("languages", "language", "langs", "lang")
_COMMENT = re.compile(r"#(?!\d)")
_MOST_TITLE_ROWS = 100


@dataclass(frozen=True, slots=True)
class Entry:
    uri: str
    doc_id: str
    languages: tuple[str, ...]
    metadata: dict[str, Any]


def is_manifest(name: str) -> bool:
    return suffix_of(name) in (*_LISTS, *_TABLES, *_WORKBOOKS, "parquet")


def read_manifest(uri: str) -> list[Entry]:
    """At least one entry, or else an UnreadableError that says what to change."""
    if suffix_of(uri) in _WORKBOOKS:
        raise UnreadableError("it is a workbook; save it as CSV UTF-8")
    _require_modest(storage.look_up(uri).size)
    with storage.local_copy(uri) as path:
        header, rows = _read_parquet(path) if suffix_of(uri) == "parquet" else _read_text(path, uri)
    if not rows:
        raise UnreadableError("it lists no sources")
    header = [name or f"column {index}" for index, name in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(header).items() if count > 1]:
        raise UnreadableError(f"two columns are named {repeated[0]}")
    source = _source_column(header, rows)
    columns = {_plain(name): name for name in header}
    id_column, language_column = (
        next((columns[name] for name in names if name in columns), "")
        for names in (_ID_COLUMNS, _LANGUAGE_COLUMNS)
    )
    entries = []
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise UnreadableError(f"line {line} has more cells than the header; quote its text")
        row = dict(zip_longest(header, cells[: len(header)], fillvalue=""))
        location = _locate(str(row.pop(source)), folder_of(uri), line)
        doc_id = str(row.pop(id_column, ""))
        languages = re.findall(r"[\w-]+", str(row.get(language_column, "")).lower())
        entries.append(Entry(location, doc_id, tuple(languages), row))
    return entries


def _require_modest(size: int, rows: int = 0) -> None:
    if size > limits.MANIFEST_BYTES or rows > limits.MANIFEST_ROWS:
        limit = f"{limits.in_words(limits.MANIFEST_BYTES)} or {limits.MANIFEST_ROWS:,} rows"
        raise UnreadableError(f"it is larger than the limit of {limit}; split it")


def _locate(text: str, folder: str, line: int) -> str:
    if not text or re.search(r"[\x00\r\n]", text):
        raise UnreadableError(f"line {line} does not name one source; mend it or remove it")
    if text.startswith("file:///"):
        text = unquote(text.removeprefix("file://"))
    if not re.match(r"[/~]|\w+://", text):
        text = text.replace("\\", "/")  # Written on Windows.
        store, separator, below = folder.rpartition("://")
        text = store + separator + posixpath.normpath(f"{below}/{text}")
    try:
        return storage.normalize(text)
    except UsageError as error:
        raise UnreadableError(f"line {line}: {str(error).rstrip('.')}") from error


def _source_column(header: list[str], rows: list[Row]) -> str:
    """A catalogue's `source` or `url` may be something else, so the cells have the last word."""
    candidates = [index for index, name in enumerate(header) if _names_sources(name)]
    if not candidates:
        raise _no_source_column()

    def merit(index: int) -> tuple[int, int]:
        paths = sum(_is_path(str(cells[index])) for _, cells in rows if index < len(cells))
        return paths, -_SOURCE_WORDS.index(_last_word(header[index]))

    return header[max(candidates, key=merit)]


def _read_parquet(path: Path) -> tuple[list[str], list[Row]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(path)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        _require_modest(sum(group.total_byte_size for group in groups), file.metadata.num_rows)
        table = file.read()
        names = [name for name in table.column_names if not name.startswith("__index_level_")]
        columns = [
            column if pa.types.is_nested(column.type) else column.cast(pa.string()).fill_null("")
            for column in table.select(names).columns
        ]
    except (pa.ArrowException, OSError) as error:
        raise UnreadableError(f"it is not a Parquet table of text and numbers: {error}") from error
    cells = zip(*(column.to_pylist() for column in columns), strict=True)
    rows = [(line, ["" if x is None else x for x in row]) for line, row in enumerate(cells, 1)]
    return names, [(line, row) for line, row in rows if any(row)]


def _read_text(path: Path, uri: str) -> tuple[list[str], list[Row]]:
    data = path.read_bytes()
    _require_modest(len(data), data.count(b"\n"))
    try:
        text = data.decode(json.detect_encoding(data))  # UTF-8, or what a byte-order mark says.
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError(f"line {line} is not UTF-8; save the file as UTF-8") from error
    is_list = suffix_of(uri) in _LISTS
    found = [(*header, mark) for mark in ",;\t|" for header in _headers(text, mark, is_list)]
    if not found:
        return ["source"], _read_lines(text, uri)
    start, header, delimiter = max(found, key=lambda row: sum(map(bool, row[1])))
    if len(header) == 1:
        delimiter = "\t" if is_list else delimiter  # A comma in a list is part of a name.
    rows = [row for row in _rows(text, delimiter, strict=True) if row[0] > start]
    rows = [(line, cells) for line, cells in rows if cells != header and not _is_comment(cells)]
    filled = {index for _, cells in rows for index, cell in enumerate(cells) if cell}
    kept = [index for index, name in enumerate(header) if name or index in filled]
    return [header[index] for index in kept], [
        (line, [cell for index, cell in enumerate(cells) if index in kept or index >= len(header)])
        for line, cells in rows
    ]


def _headers(text: str, delimiter: str, is_list: bool) -> Iterator[Row]:
    """The rows, above the first source, that name a column of sources."""
    for line, cells in islice(_rows(text, delimiter, strict=False), _MOST_TITLE_ROWS):
        if any(map(_is_path, cells)) and sum(map(bool, cells)) > 1:
            return
        if any(_plain(cell) in _SOURCE_COLUMNS and not _is_path(cell) for cell in cells) or (
            not is_list and sum(map(bool, cells)) > 1 and any(map(_names_sources, cells))
        ):
            yield line, cells


def _read_lines(text: str, uri: str) -> list[Row]:
    lines = (line.strip().strip('"') for line in io.StringIO(text, newline=None))
    rows = [(n, [line]) for n, line in enumerate(lines, 1) if line and not _COMMENT.match(line)]
    for index, (line, [name]) in enumerate(rows):
        has_cells = "\t" in name or (suffix_of(uri) in _TABLES and re.search("[,;|]", name))
        may_be_title = index == 0 and "/" not in name and not _is_path(name)
        if has_cells or may_be_title:
            first = next(storage.list_files(_locate(name, folder_of(uri), line)), None)
            if first and first.is_named and first.error:
                advice = (
                    f"line {line}, {name[:80]!r}, is no file or folder; a title must start with #"
                )
                raise _no_source_column() if has_cells else UnreadableError(advice)
    return rows


def _rows(text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise UnreadableError(f"line {line} has a stray or unclosed quote ({error})") from error


def _is_comment(cells: list[str]) -> bool:
    return bool(_COMMENT.match(cells[0])) and not any(map(_is_path, cells[1:]))


def _is_path(cell: str) -> bool:
    is_web = cell.startswith(("http://", "https://"))
    is_document = kind_of(cell) in ("pdf", "archive", "image")
    return cell.startswith(("s3://", "/")) or (is_document and not is_web)


def _names_sources(name: str) -> bool:
    return _last_word(name) in _SOURCE_WORDS and not _is_path(name)


def _last_word(name: str) -> str:
    plain = _plain(name)
    return plain if plain in _SOURCE_WORDS else re.split(r"[\W_]+", name.lower())[-1]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _no_source_column() -> UnreadableError:
    return UnreadableError("it has no header with a column named source, uri, path or file")

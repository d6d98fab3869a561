"""Files that list images with their text: upstream Nougat's .jsonl, and others like it."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

IMAGE_COLUMNS = ("image", "file_name", "image_path", "filename", "path")
TEXT_COLUMNS = {  # With the dialect that each name implies.
    "markdown": "nougat",
    "markup": "nougat",
    "label": "latex",
    "transcription": "plain",
    "text": "plain",
}
SUFFIXES = ("jsonl", "csv", "tsv")

_IMAGE_COLUMN = "|".join(IMAGE_COLUMNS).replace("_", "[_ ]")
_HEADER = re.compile(rf'(?i)(?:^|[,;\t])[ "]*(?:{_IMAGE_COLUMN})[ "]*(?:[,;\t\r]|$)')


@dataclass(frozen=True, slots=True)
class Entry:
    image: str
    text: str
    dialect: str


def read_index(path: Path, suffix: str) -> Iterator[Entry | int]:
    """Each row, or its number if it names no image and text. Raises csv.Error."""
    csv.field_size_limit(1 << 24)
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
        rows = map(_parsed, filter(str.strip, file)) if suffix == "jsonl" else _table_rows(file)
        for number, row in enumerate(rows, 1):
            yield _entry(row) or number


def dialect_of(column: str, text: str) -> str:
    """Datasets of handwriting call plain text `label` too, and LaTeX would cut it at a `%`."""
    is_plain = column == "label" and not re.search(r"\\|\$[^$]*[^\s$]\$", text)
    return "plain" if is_plain else TEXT_COLUMNS[column]


def _table_rows(file: TextIO) -> Iterator[dict[str, str] | None]:
    header = next(filter(_HEADER.search, file), "")  # A title may stand above it.
    delimiter = max(",;\t", key=header.count)
    # Without `strict`, a stray quote is dropped from its text or swallows the rows below.
    reader = csv.reader(
        chain([header], file), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    try:
        names = [name.strip().replace(" ", "_") for name in next(reader, [])]
        for cells in filter(any, reader):
            # More cells than columns: the text was cut at a delimiter that is not quoted.
            yield None if any(cells[len(names) :]) else dict(zip(names, cells, strict=False))
    except csv.Error as error:
        raise csv.Error(f"{error}, {reader.line_num - 1} lines below the header") from None


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _entry(row: Any) -> Entry | None:
    if not isinstance(row, dict):
        return None
    texts = {str(key).strip().lower(): text for key, text in row.items() if isinstance(text, str)}
    image = next((texts[key] for key in IMAGE_COLUMNS if texts.get(key)), None)
    column = next((key for key in TEXT_COLUMNS if key in texts), None)
    if not image or not column or "\0" in image or not _is_unicode(texts[column]):
        return None
    return Entry(image.strip().replace("\\", "/"), texts[column], dialect_of(column, texts[column]))


def _is_unicode(text: str) -> bool:
    return not any("\ud800" <= letter <= "\udfff" for letter in set(text))

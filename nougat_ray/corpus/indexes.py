"""Files that list images with their text: upstream Nougat's .jsonl, and others like it."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

IMAGE_COLUMNS = ("image", "file_name", "image_path", "filename", "path")
TEXT_COLUMNS = {  # With the dialect that each name implies.
    "markdown": "nougat",
    "markup": "nougat",
    "label": "latex",
    "transcription": "plain",
    "text": "plain",
}
SUFFIXES = ("jsonl", "csv", "tsv")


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
        if suffix == "jsonl":
            rows: Iterator[Any] = (_parsed(line) for line in file if line.strip())
        else:
            header = file.readline()
            file.seek(0)
            rows = csv.DictReader(file, delimiter=max(",;\t", key=header.count))
        for number, row in enumerate(rows, 1):
            yield _entry(row) or number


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
    return Entry(image.replace("\\", "/"), texts[column], TEXT_COLUMNS[column])


def _is_unicode(text: str) -> bool:
    return not any("\ud800" <= letter <= "\udfff" for letter in set(text))

"""A transcription in any dialect, to Nougat's markup."""

import json
import re
from pathlib import Path

from nougat_ray.corpus.latex_labels import latex_to_markup
from nougat_ray.corpus.nougat_markup import serialize
from nougat_ray.errors import UnreadableError
from nougat_ray.markup import commonmark, plain
from nougat_ray.markup.escaping import printable
from nougat_ray.markup.layout.wrapping import unwrap
from nougat_ray.sources.sidecars import read_sidecar

# By suffix, best first. ALTO and hOCR are read for their plain text.
DIALECTS = {"mmd": "nougat", "md": "markdown", "markdown": "markdown", "tex": "latex"}
LAYOUTS = ("alto", "xml", "hocr", "html")
SUFFIXES = (*DIALECTS, "txt", *LAYOUTS)


def read_pages(path: Path, suffix: str) -> list[str]:
    """One text for each page. In a text file a form feed ends a page."""
    if suffix in LAYOUTS:
        if texts := read_sidecar(path, is_plain=False).texts:
            return list(texts)
        raise UnreadableError(f"the .{suffix} file is neither ALTO nor hOCR")
    data = path.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))  # UTF-8, or what a byte-order mark says.
    except UnicodeDecodeError:
        raise UnreadableError("the transcription is not UTF-8") from None
    return text.rstrip(" \r\n").removesuffix("\f").split("\f")


def to_markup(text: str, dialect: str) -> str:
    text = printable(re.sub(r"\r\n?", "\n", text)).strip()
    if dialect == "nougat":
        return text
    if dialect == "markdown":
        return serialize(commonmark.parse(text))
    if dialect == "latex":
        return latex_to_markup(text)
    paragraphs = [re.findall(r"\S(?:.*\S)?", block) for block in re.split(r"\n\s*\n", text)]
    return serialize(plain.parse("\n\n".join(unwrap([lines for lines in paragraphs if lines]))))

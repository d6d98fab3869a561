"""Where a document's name leads in an export, and how two are kept from leading to one file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

# It starts with a letter, so that the arXiv name 1706.03762 has none.
_EXTENSION = re.compile(r"(?<=[^/])\.[A-Za-z][A-Za-z0-9]{0,4}\Z")
_MAX_BYTES = 250  # File systems allow 255 for each part of a path.


def export_path(name: str) -> str:
    """A relative path with no way out of its folder, though S3 keys may hold `..` and `//`."""
    stem = re.sub(r"[\x00-\x1f\\]", "_", _EXTENSION.sub("", name))
    parts = [part for part in stem.split("/") if part not in ("", ".")] or ["_"]
    return "/".join("__" if part == ".." else _shorten(part) for part in parts) + ".md"


def distinct_names(names: Mapping[str, str], taken: Iterable[str] = ()) -> dict[str, str]:
    """`names` by doc_id, with the doc_id added to each that collides with another or `taken`."""
    keys = {doc_id: _collision_key(name) for doc_id, name in names.items()}
    if not keys:
        return {}
    claims = Counter([*keys.values(), *map(_collision_key, taken)])
    # A file cannot have the name of a folder either.
    folders = {key[: end.end() - 1] for key in claims for end in re.finditer(r"\.md/", key)}
    return {
        doc_id: _with_id(names[doc_id], doc_id)
        if claims[key] > 1 or key in folders
        else names[doc_id]
        for doc_id, key in keys.items()
    }


def _collision_key(name: str) -> str:
    """macOS and Windows ignore case, and macOS also how an accent is encoded."""
    return unicodedata.normalize("NFC", export_path(name)).casefold()


def _with_id(name: str, doc_id: str) -> str:
    stem = _EXTENSION.sub("", name)
    return f"{stem}-{doc_id}{name[len(stem) :]}"


def _shorten(part: str) -> str:
    """Cuts out the middle, since a doc_id may stand at the end."""
    data = part.encode()
    if len(data) <= _MAX_BYTES:
        return part
    return (data[: _MAX_BYTES // 2] + data[-_MAX_BYTES // 2 :]).decode(errors="ignore")

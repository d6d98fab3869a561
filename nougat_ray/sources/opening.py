"""Bring a source's bytes to this machine, and open them as a book."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from nougat_ray import storage
from nougat_ray.errors import UnreadableError
from nougat_ray.records import Source
from nougat_ray.sources.archives import Member, unpack
from nougat_ray.sources.book import Book
from nougat_ray.sources.filenames import Kind, kind_of

_SIGNATURES: dict[Kind, bytes] = {
    "archive": rb"PK\x03\x04|PK\x05\x06|\x1f\x8b|BZh\d|\xfd7zXZ|.{257}ustar[\0 ]",
    "image": rb"\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|\0\0\0\x0cjP  |\xff\x4f\xff\x51|GIF8"
    rb"|RIFF....WEBP|....ftyp|BM....\0\0\0\0|P[1-6]\s",
    "pdf": rb".*%PDF-",
}


@dataclass(frozen=True, slots=True)
class Fetched:
    sha256: str  # Of the file, or of a folder's list of names and hashes.
    members: tuple[Member, ...]
    error: str | None = None  # Why the bytes, though they were reached, make no book.


@contextmanager
def fetch(source: Source) -> Iterator[Fetched]:
    """Archives are unpacked here: once for all openings, and outside any page's deadline."""
    with tempfile.TemporaryDirectory(prefix="nougat-ray-") as scratch:
        # A folder's members are names in it. The files beside a book are whole URIs.
        if all(map(storage.is_uri, source.members)):
            yield _fetch_file(source, Path(scratch))
        else:
            yield _fetch_folder(source, Path(scratch))


def open_book(fetched: Fetched, passwords: Sequence[str]) -> Book:
    from nougat_ray.sources.volume import Volume  # Only the sandbox loads MuPDF.

    if fetched.error:
        raise UnreadableError(fetched.error)
    return Volume(fetched.members, passwords)


def _fetch_file(source: Source, scratch: Path) -> Fetched:
    path = scratch / "source"
    storage.copy_to(source.uri, path)
    sha256, name = _sha256(path), source.uri.rpartition("/")[2]
    companions = _fetch_members(source, scratch)
    try:
        kind = _kind_by_content(path) or kind_of(name)
        if not path.stat().st_size:
            raise UnreadableError("the file is empty")
        if kind not in _SIGNATURES:
            raise UnreadableError("unsupported format: it is not a PDF, an image, a zip or a tar")
        members = unpack(path, scratch) if kind == "archive" else [Member(name, kind, path)]
        return Fetched(sha256, tuple(map(_identified, members + companions)))
    except UnreadableError as error:
        return Fetched(sha256, (), str(error))


def _fetch_folder(source: Source, scratch: Path) -> Fetched:
    members = _fetch_members(source, scratch)
    images = [member for member in members if member.kind == "image"]
    if images and all(member.error for member in images):
        raise UnreadableError(images[0].error)
    hashes = [(member.name, _sha256(member.path)) for member in members if member.path]
    sha256 = hashlib.sha256(json.dumps(hashes).encode()).hexdigest()
    return Fetched(sha256, tuple(map(_identified, members)))


def _fetch_members(source: Source, scratch: Path) -> list[Member]:
    def fetch_member(index: int, name: str) -> Member:
        is_beside = storage.is_uri(name)
        uri = name if is_beside else storage.join(source.uri, name)
        member = Member(name.rpartition("/")[2] if is_beside else name, kind_of(name))
        if not member.is_needed:
            return member
        try:
            storage.copy_to(uri, scratch / str(index))
        except UnreadableError as error:
            return replace(member, error=str(error))
        return replace(member, path=scratch / str(index))

    with ThreadPoolExecutor(storage.CONNECTIONS) as pool:
        return list(pool.map(fetch_member, range(len(source.members)), source.members))


def _identified(member: Member) -> Member:
    if member.path and member.kind != "text":
        kind = _kind_by_content(member.path)
        return replace(member, kind=kind) if kind in ("pdf", "image") else member
    return member


def _kind_by_content(path: Path) -> Kind | None:
    with path.open("rb") as file:
        head = file.read(1024)
    return next((kind for kind, mark in _SIGNATURES.items() if re.match(mark, head, re.S)), None)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

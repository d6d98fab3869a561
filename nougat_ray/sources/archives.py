"""Unpack a zip or a tar. Members land under numbers, so no name can lead out of the folder."""

import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from nougat_ray.errors import RunError, UnreadableError
from nougat_ray.sources.filenames import Kind, kind_of

MOST_MEMBERS = 200_000
FREE_BYTES = 256 << 20  # An archive may unpack to this, and `MOST_EXPANSION` times its size more.
MOST_EXPANSION = 200

_FAULTS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)
_ZIP_FAULTS = (*_FAULTS, RuntimeError, ValueError)  # An unknown method is a RuntimeError.
_ENCRYPTED, _UTF8 = 0x1, 0x800


@dataclass(frozen=True, slots=True)
class Member:
    """A file of a book. One that a book has no use for has neither a path nor an error."""

    name: str
    kind: Kind
    path: Path | None = None
    error: str | None = None

    @property
    def is_needed(self) -> bool:
        return self.kind in ("pdf", "image", "text")


def unpack(archive: Path, folder: Path) -> list[Member]:
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    unpacker = _Unpacker(folder, FREE_BYTES + MOST_EXPANSION * archive.stat().st_size)
    try:
        return unpacker.zip(archive) if is_zip else unpacker.tar(archive)
    except _ZIP_FAULTS as error:
        if isinstance(error, RunError):
            raise
        kind = "zip" if is_zip else "tar"
        cause = " ".join(str(error).split("\n")[0].rstrip(":").split())
        raise UnreadableError(f"the file is corrupt, truncated or not a {kind}: {cause}") from error


class _Unpacker:
    def __init__(self, folder: Path, room: int) -> None:
        self.folder, self.room, self.count = folder, room, 0

    def zip(self, path: Path) -> list[Member]:
        members = []
        with zipfile.ZipFile(path) as archive:
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                raise UnreadableError("office documents and e-books are not supported")
            for info in archive.infolist():
                self._admit(info.file_size)
                name = _zip_name(info)
                if info.flag_bits & _ENCRYPTED:
                    raise UnreadableError("the zip is encrypted: unpack it first")
                if not name.endswith("/"):
                    member = _member(name)
                    try:
                        members.append(self._save(member, partial(archive.open, info)))
                    except RunError:
                        raise
                    except _ZIP_FAULTS as error:
                        members.append(replace(member, error=f"cannot be unpacked: {error}"))
        return members

    def tar(self, path: Path) -> list[Member]:
        members: dict[str, Member] = {}  # A tar is updated by adding the same name again.
        targets = {}
        with tarfile.open(path) as archive:
            for info in archive:
                self._admit(info.size)
                member = _member(info.name)
                if info.isfile():
                    members[member.name] = self._save(member, partial(archive.extractfile, info))
                elif not info.isdir():
                    members[member.name] = replace(member, error="not a file in the archive")
                    start = posixpath.dirname(member.name) if info.issym() else ""
                    targets[member.name] = posixpath.normpath(posixpath.join(start, info.linkname))
            # tarfile takes a cut or a bad header for the end, and leaves the checksum unread.
            archive.fileobj.seek(archive.offset)
            if archive.fileobj.read(1 << 20)[: tarfile.BLOCKSIZE] != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it has no end mark")
        for name, target in targets.items():
            if target in members and members[target].path:
                members[name] = replace(members[name], path=members[target].path, error=None)
        return list(members.values())

    def _admit(self, size: int) -> None:
        self.room -= size
        self.count += 1
        if self.room < 0:
            raise UnreadableError(f"the archive expands more than {MOST_EXPANSION} times")
        if self.count > MOST_MEMBERS:
            raise UnreadableError(f"the archive holds more than {MOST_MEMBERS:,} files")

    def _save(self, member: Member, open_member: Callable[[], IO[bytes] | None]) -> Member:
        if not member.is_needed:
            return member
        path = self.folder / f"member-{self.count}"
        source = open_member()
        assert source
        with source, path.open("wb", buffering=0) as target:
            while chunk := source.read(1 << 20):
                try:
                    while chunk:
                        chunk = chunk[target.write(chunk) :]
                except OSError as error:  # A full disk is no fault of the archive.
                    raise RunError(
                        f"Cannot unpack into {self.folder}: {error.strerror}."
                    ) from error
        return replace(member, path=path)


def _member(name: str) -> Member:
    name = posixpath.normpath(name).lstrip("/")
    return Member(name, kind_of(name))


def _zip_name(info: zipfile.ZipInfo) -> str:
    name = info.filename.replace("\\", "/")
    if not info.flag_bits & _UTF8:
        with suppress(UnicodeError):  # macOS writes UTF-8 and does not say so.
            return name.encode("cp437").decode()
    return name

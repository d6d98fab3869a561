"""How large an input may be. Each limit is far above real books; docs/inputs.md lists them."""

from collections.abc import Iterable

from nougat_ray.errors import UnreadableError
from nougat_ray.sources.filenames import kind_of
from nougat_ray.storage import storable

MiB, GiB = 2**20, 2**30

FILE_BYTES = 32 * GiB
SIDECAR_BYTES = 512 * MiB
BOOK_BYTES = 128 * GiB  # Of a folder's files, or of an archive's once they are unpacked.
BOOK_FILES = 200_000
PAGES = 50_000
FREE_BYTES = 256 * MiB  # An archive may unpack to this, and `EXPANSION` times its size more.
EXPANSION = 200
MANIFEST_BYTES = 2 * GiB
MANIFEST_ROWS = 20_000_000


def require_file(name: str, size: int, subject: str = "the file") -> None:
    limit = SIDECAR_BYTES if kind_of(name) == "text" else FILE_BYTES
    if size > limit:
        raise UnreadableError(storable(f"{subject} is larger than the limit of {in_words(limit)}"))


def require_book(files: Iterable[tuple[str, int]]) -> None:
    """`files` are the names and sizes of what would be fetched."""
    total = 0
    for count, (name, size) in enumerate(files, 1):
        require_file(name, size, subject=name)
        total += size
        require_totals(count, total)


def require_totals(count: int, size: int) -> None:
    if count > BOOK_FILES:
        raise UnreadableError(f"it holds more files than the limit of {BOOK_FILES:,}")
    if size > BOOK_BYTES:
        raise UnreadableError(f"its files come to more than the limit of {in_words(BOOK_BYTES)}")


def require_pages(count: int) -> None:
    if count > PAGES:
        raise UnreadableError(f"it has more pages than the limit of {PAGES:,}")


def in_words(size: int) -> str:
    return f"{size / GiB:g} GiB" if size >= GiB else f"{size / MiB:g} MiB"

"""What a listing says of a file."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class File:
    """A listed file, or, with an error, a file or folder that could not be looked at."""

    uri: str
    name: str  # As the system gives it: pass it through `storable` before it is shown or stored.
    fingerprint: str = ""
    error: str | None = None
    is_folder: bool = False
    is_named: bool = False  # It is the location that was listed, not something below it.


def storable(text: str) -> str:
    """Replace the bytes of a file name that are not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def cause(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()

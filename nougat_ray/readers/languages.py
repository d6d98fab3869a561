"""Which OCR data a run has for its documents."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from nougat_ray.errors import UsageError
from nougat_ray.readers.tesseract import find_tessdata, normalize_languages

DEFAULT_LANGUAGES = ("eng",)


def pin_languages(
    names: Sequence[str] | None, is_required: bool, notify: Callable[[str], None]
) -> tuple[str, ...]:
    """The run's own languages. Empty if there is no data for English and no one asked for OCR."""
    languages = normalize_languages(names or DEFAULT_LANGUAGES)
    try:
        find_tessdata(languages)
    except UsageError as error:
        if names or is_required:
            raise
        notify(f"Going on without ocr: {error}.")
        return ()
    return languages


def warn_of_missing(wanted: Iterable[tuple[str, ...]], notify: Callable[[str], None]) -> None:
    """A manifest's languages need not all be installed: many documents never need OCR."""
    for names in sorted(set(wanted)):
        if names and (problem := _resolve(names)[1]):
            notify(f"Documents in {'+'.join(names)} go without OCR: {problem}.")


def installed(names: tuple[str, ...]) -> tuple[str, ...]:
    """Tesseract's codes for these languages, or none if some data is missing."""
    return _resolve(names)[0]


@cache
def _resolve(names: tuple[str, ...]) -> tuple[tuple[str, ...], str | None]:
    try:
        languages = normalize_languages(names)
        find_tessdata(languages)
    except UsageError as error:
        return (), str(error)
    return languages, None

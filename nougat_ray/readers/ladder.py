"""Hand a page from reader to reader until a reading passes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from nougat_ray.records import Page, PageResult, PageStatus, Reading


class Reader(Protocol):
    async def read(self, page: Page) -> Reading: ...


class Ladder:
    def __init__(self, readers: Sequence[Reader], is_checked: bool = True) -> None:
        self.readers, self.is_checked = readers, is_checked

    async def read(self, page: Page) -> PageResult:
        if page.error:
            return _result(page, "failed")
        if not self.is_checked:
            return _result(page, "ok", await self.readers[0].read(page))
        if page.is_blank:
            return _result(page, "blank")
        rejected: list[Reading] = []
        for reader in self.readers:
            reading = _checked(await reader.read(page), rejected)
            if not reading.flags:
                return _result(page, "rescued" if rejected else "ok", reading, rejected)
            rejected.append(reading)
        best = max(rejected, key=_num_words)
        rejected.remove(best)
        return _result(page, "suspect", best, rejected)


def _checked(reading: Reading, earlier: Sequence[Reading]) -> Reading:
    if not reading.markdown:
        return replace(reading, flags=reading.flags or ("empty",))
    # A scan's text layer may be only a stamp. It must not displace what a model has read.
    if 2 * _num_words(reading) < max(map(_num_words, earlier), default=0):
        return replace(reading, flags=(*reading.flags, "dropped_text"))
    return reading


def _num_words(reading: Reading) -> int:
    """Different words, so that what is left of a loop does not count."""
    return len({word for word in reading.markdown.split() if word.isalpha()})


def _result(
    page: Page, status: PageStatus, kept: Reading | None = None, rejected: Sequence[Reading] = ()
) -> PageResult:
    found = [flag for reading in (kept, *rejected) if reading for flag in reading.flags]
    return PageResult(
        page.document,
        page.number,
        page.label,
        "suspect" if page.flags and kept else status,
        kept,
        flags=tuple(dict.fromkeys([*page.flags, *found])),
        rejected=tuple(f"{each.reader}: {', '.join(each.flags)}" for each in rejected),
        error=page.error,
    )

"""Put a book's files in order: which are pages, which is whose text, and what is missing."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from nougat_ray.sources import filenames
from nougat_ray.sources.archives import Member
from nougat_ray.sources.filenames import PageKey, folder_of, natural_key, page_key, without_suffix
from nougat_ray.sources.sidecars import Entry, Sidecar

_LAST_NUMBER = re.compile(r"(.*?)(?<![0-9])([0-9]{1,8})([^0-9/]*)", re.DOTALL)
_LARGEST_PAGE_NUMBER = 99_999  # Larger numbers are dates or shelf marks.


@dataclass(slots=True, eq=False)
class Sheet:
    """A file of pages with its lesser copies, best first, and the names of its text files."""

    copies: list[Member]
    texts: list[str] = field(default_factory=list)
    label: str | None = None

    @property
    def name(self) -> str:
        return self.copies[0].name


class Collation:
    def __init__(self, members: Sequence[Member], sidecars: Mapping[str, Sidecar]) -> None:
        self.notes: list[str] = []
        self.skipped: dict[str, str] = {}  # Reasons by name.
        self.used_structures: list[str] = []
        self.found = self._gather([member for member in members if member.kind == "image"])
        by_key = {page_key(sheet.name): sheet for sheet in reversed(self.found)}
        self.texts = {name for name, sidecar in sidecars.items() if sidecar.texts}
        for name in sorted(self.texts):
            if sheet := by_key.get(page_key(name)):
                sheet.texts.append(name)
        self.notes += _gaps([sheet.name for sheet in self.found])

        self.sheets: list[Sheet] = []
        self.placed: set[Sheet] = set()
        self.by_base: defaultdict[str, list[str]] = defaultdict(list)
        self.by_name = {copy.name: sheet for sheet in self.found for copy in sheet.copies}
        for name in [*self.by_name, *sorted(self.texts)]:
            self.by_base[_base(name)].append(name)
        for name in sorted(sidecars, key=natural_key):
            if sidecars[name].entries:
                self._follow(name, sidecars[name].entries)
        rest = [sheet for sheet in self.found if sheet not in self.placed]
        if self.used_structures:
            self.notes += [
                f"{s.name} is not in the book's page list, so it comes last" for s in rest
            ]
        self.sheets += rest

    def _gather(self, images: list[Member]) -> list[Sheet]:
        thumbnails = filenames.thumbnails_among([image.name for image in images])
        self.skipped |= dict.fromkeys(thumbnails, "a thumbnail")
        by_key: defaultdict[PageKey, list[Sheet]] = defaultdict(list)
        for image in sorted(
            images, key=lambda image: (filenames.copy_rank(image.name), image.name)
        ):
            if image.name not in thumbnails:
                sheets = by_key[page_key(image.name)]
                if sheets and not _are_peers(image.name, sheets[0].name):
                    sheets[0].copies.append(image)
                else:
                    sheets.append(Sheet([image]))
        return [sheet for key in sorted(by_key, key=_reading_order) for sheet in by_key[key]]

    def _follow(self, name: str, entries: Sequence[Entry]) -> None:
        folder = folder_of(name)
        leaves = self._leaves(folder) if entries[0].leaf is not None else {}
        files = [[self._resolve(href, folder) for href in entry.files] for entry in entries]
        matches = [
            [self.by_name[file] for file in named if file in self.by_name]
            + leaves.get(entry.leaf, [])
            for entry, named in zip(entries, files, strict=True)
        ]
        matched = {sheet for sheets in matches for sheet in sheets}
        if not matched or matched & self.placed:
            self.skipped[name] = (
                "the pages are already in order" if matched else "it names no page here"
            )
            return
        self.used_structures.append(name)
        for entry, named, sheets in zip(entries, files, matches, strict=True):
            fresh = [sheet for sheet in dict.fromkeys(sheets) if sheet not in self.placed]
            self.placed.update(fresh)
            if entry.is_excluded:
                reason = f"{name} leaves it out of the book"
                self.skipped |= {copy.name: reason for sheet in fresh for copy in sheet.copies}
            elif fresh:
                self._place(fresh, entry.label, [file for file in named if file in self.texts])
            elif not sheets and (missing := _image_named_by(entry)):
                self.notes.append(f"{missing} is listed in {name} but is missing")
                absent = Member(missing, "image", error=f"it is listed in {name} but is missing")
                self.sheets.append(Sheet([absent], label=entry.label))

    def _place(self, sheets: list[Sheet], label: str | None, texts: list[str]) -> None:
        """One entry's images are copies of a page, unless they lie together in one format."""
        best, *others = sorted(sheets, key=lambda sheet: filenames.copy_rank(sheet.name))
        best.label, best.texts = label, texts or best.texts
        self.sheets.append(best)
        for other in others:
            if _are_peers(other.name, best.name):
                self.sheets.append(other)
            else:
                best.copies += other.copies

    def _resolve(self, href: str, folder: str) -> str:
        """METS files keep the paths or URLs of the place where they were made."""
        href = href.replace("\\", "/")
        path = posixpath.normpath(posixpath.join(folder, href))
        if path in self.by_name or path in self.texts:
            return path
        book = filenames.book_folder(f"{folder}/")
        near = [name for name in self.by_base.get(_base(href), []) if _is_within(name, book)]
        alike = [name for name in near if filenames.kind_of(name) == filenames.kind_of(href)]
        # The longest common ending: the same folder if there is one, else the same file name.
        return max(alike, key=lambda name: _common_ending(name, href), default="")

    def _leaves(self, folder: str) -> dict[int | None, list[Sheet]]:
        """Sheets by the number that ends their names, if no two have the same."""
        leaves: defaultdict[int | None, list[Sheet]] = defaultdict(list)
        for sheet in self.found:
            number = _LAST_NUMBER.fullmatch(page_key(sheet.name)[1])
            if number and _is_within(sheet.name, filenames.book_folder(f"{folder}/")):
                leaves[int(number[2])].append(sheet)
        return leaves if all(len(sheets) == 1 for sheets in leaves.values()) else {}


def _reading_order(key: PageKey) -> tuple[object, ...]:
    folder, stem = key
    return natural_key(f"{folder}/{stem}".lstrip("/")), key


def _are_peers(name: str, other: str) -> bool:
    """Two files of one folder, format and grade are two pages, however alike their names."""
    is_beside = folder_of(name) == folder_of(other)
    return is_beside and filenames.copy_rank(name) == filenames.copy_rank(other)


def _image_named_by(entry: Entry) -> str | None:
    if entry.leaf is not None:
        return f"leaf {entry.leaf}"
    return next((file for file in entry.files if filenames.kind_of(file) == "image"), None)


def _base(name: str) -> str:
    return page_key(name.rpartition("/")[2])[1]


def _is_within(name: str, book: str) -> bool:
    return not book or f"{filenames.book_folder(name)}/".startswith(f"{book}/")


def _common_ending(name: str, href: str) -> int:
    ends = [without_suffix(text).lower()[::-1] for text in (name, href)]
    return len(posixpath.commonprefix(ends))


def _gaps(names: list[str]) -> Iterator[str]:
    series: defaultdict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
    for name in names:
        folder, stem = page_key(name)
        if (parts := _LAST_NUMBER.fullmatch(stem)) and int(parts[2]) <= _LARGEST_PAGE_NUMBER:
            series[folder, parts[1], parts[3]][int(parts[2])] = name
    for numbered in series.values():
        numbers = sorted(numbered)
        # A series that starts far from 1, as a camera's does, has lost nothing.
        start = [0] * (numbers[0] <= len(numbers))
        for before, after in pairwise(start + numbers):
            if after - before > 1:
                model = numbered.get(before, numbered[after])
                first, last = (
                    _renumbered(model, before or after, n) for n in (before + 1, after - 1)
                )
                yield f"gap in the numbering: no {first}" + f" to {last}" * (first != last)


def _renumbered(name: str, old: int, new: int) -> str:
    stem = without_suffix(name)
    numbers = list(re.finditer(r"[0-9]+", stem))
    digits = next((match for match in reversed(numbers) if int(match[0]) == old), numbers[-1])
    width = len(digits[0]) if digits[0].startswith("0") else 0
    return f"{name[: digits.start()]}{new:0{width}}{name[digits.end() :]}"

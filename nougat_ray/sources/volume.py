"""The files of one document, bound as one book."""

from collections.abc import Sequence
from dataclasses import dataclass

from nougat_ray.errors import UnreadableError
from nougat_ray.sources import limits
from nougat_ray.sources.archives import Member
from nougat_ray.sources.book import Book, Leaf
from nougat_ray.sources.collation import Collation, Sheet
from nougat_ray.sources.filenames import natural_key, page_key, suffix_of
from nougat_ray.sources.images import ImageBook
from nougat_ray.sources.pdf import PdfBook
from nougat_ray.sources.sidecars import Sidecar, read_sidecar
from nougat_ray.storage import storable

_REASONS = {
    "archive": "an archive inside a book is not opened",
    "clutter": "clutter",
    "foreign": "its format is not supported",
}


@dataclass(slots=True)
class _Page:
    name: str
    book: Book | None  # None if the file did not open.
    number: int = 1
    label: str | None = None
    text: str | None = None
    error: str | None = None


class Volume:
    """Every member is a page, describes pages, or is named in the notes."""

    def __init__(self, members: Sequence[Member], passwords: Sequence[str]) -> None:
        self._passwords = passwords
        self._current: Book | None = None
        self._skipped: dict[str, str] = {}
        self._sidecars = self._read_sidecars(members)
        collation = Collation(members, self._sidecars)
        self._skipped |= collation.skipped
        self._used = set(collation.used_structures)
        self._notes = collation.notes

        limits.require_pages(len(collation.sheets))
        self._pages: list[_Page] = []
        by_sheet = {}
        for sheet in collation.sheets:
            by_sheet[sheet] = self._sheet_pages(sheet)
            self._extend(by_sheet[sheet])
        self._add_book_text(collation, by_sheet)
        self._add_pdfs([member for member in members if member.kind == "pdf"], collation, by_sheet)
        if not self._pages:
            names = ", ".join(member.name for member in members[:3]) or "nothing"
            if any(member.kind == "archive" for member in members):
                names += "; the limit is one level of archives, so unpack this one first"
            raise UnreadableError(storable(f"it holds no page images or PDFs, but {names}"))
        if len(self._pages) == 1 and (page := self._pages[0]).error:
            raise UnreadableError(page.error if len(members) == 1 else self._blame(page))

        for member in sorted(members, key=lambda member: natural_key(member.name)):
            if member.name not in self._used:
                reason = _REASONS.get(member.kind, "not a page, nor the text of one")
                reason = self._skipped.get(member.name, reason)
                self._notes.append(f"skipped {member.name}: {reason}")
        self.page_count = len(self._pages)
        self.notes = tuple(map(storable, self._notes))

    def leaf(self, number: int) -> Leaf:
        page = self._pages[number - 1]
        if page.book is None:
            raise UnreadableError(self._blame(page))
        if page.book is not self._current:
            self.close()  # A book may have more files than a process may keep open.
            self._current = page.book
        leaf = page.book.leaf(page.number)
        leaf.label = page.label or leaf.label
        leaf.text_layer = page.text or leaf.text_layer
        return leaf

    def close(self) -> None:
        if self._current:
            self._current.close()

    def _extend(self, pages: list[_Page]) -> None:
        self._pages += pages
        limits.require_pages(len(self._pages))

    def _blame(self, page: _Page) -> str:
        return storable(f"{page.name}: {page.error}")

    def _read_sidecars(self, members: Sequence[Member]) -> dict[str, Sidecar]:
        sidecars = {}
        for member in (member for member in members if member.kind == "text"):
            try:
                if not member.path:
                    raise UnreadableError(member.error)
                sidecars[member.name] = read_sidecar(member.path, suffix_of(member.name) == "txt")
            except UnreadableError as error:
                self._skipped[member.name] = str(error)
        return sidecars

    def _open(self, member: Member) -> list[_Page]:
        """Its pages, or one that bears the error."""
        if not member.path:
            return [_Page(member.name, None, error=member.error)]
        try:
            is_pdf = member.kind == "pdf"
            book = PdfBook(member.path, self._passwords) if is_pdf else ImageBook(member.path)
        except UnreadableError as error:
            return [_Page(member.name, None, error=str(error))]
        book.close()
        limits.require_pages(book.page_count)
        return [_Page(member.name, book, number) for number in range(1, book.page_count + 1)]

    def _sheet_pages(self, sheet: Sheet) -> list[_Page]:
        """From the best copy that opens."""
        pages = self._open(sheet.copies[0])
        for copy in sheet.copies[1:]:
            if pages[0].error and not (spare := self._open(copy))[0].error:
                self._skipped[pages[0].name] = f"{pages[0].error}, so {copy.name} is read"
                pages = spare
            else:
                self._skipped[copy.name] = f"a copy of {pages[0].name}"
        self._used.add(pages[0].name)
        pages[0].label = sheet.label
        for name in self._best_first(sheet.texts):
            self._add_text(name, pages)
        return pages

    def _best_first(self, names: Sequence[str]) -> list[str]:
        return sorted(names, key=lambda name: not self._sidecars[name].has_layout)

    def _add_text(self, name: str, pages: Sequence[_Page]) -> None:
        texts = self._sidecars[name].texts
        if len(texts) != len(pages):
            self._skipped[name] = f"it has text for {len(texts)} pages, not {len(pages)}"
        elif all(page.text for page in pages):
            self._skipped[name] = "another file gives the same pages' text"
        else:
            self._used.add(name)
            for page, text in zip(pages, texts, strict=True):
                page.text = page.text or text

    def _add_book_text(self, collation: Collation, by_sheet: dict[Sheet, list[_Page]]) -> None:
        """One file for the whole book, with or without the leaves that are left out of it."""
        claimed = {name for sheet in collation.found for name in sheet.texts}
        unused = [_Page("", None)]
        leaves = [page for sheet in collation.found for page in by_sheet.get(sheet, unused)]
        for name in self._best_first(sorted(collation.texts - claimed)):
            count = len(self._sidecars[name].texts)
            if count > 1:
                self._add_text(
                    name, leaves if len(self._pages) != count == len(leaves) else self._pages
                )

    def _add_pdfs(
        self, pdfs: list[Member], collation: Collation, by_sheet: dict[Sheet, list[_Page]]
    ) -> None:
        """A PDF is a copy if it is as long as the image of its name or, being alone, the book."""
        counts = {page_key(sheet.name): len(pages) for sheet, pages in by_sheet.items()}
        whole_counts = {len(self._pages), len(collation.found) * bool(collation.used_structures)}
        is_alone = len(pdfs) == 1 and not self._pages
        for pdf in sorted(pdfs, key=lambda pdf: natural_key(pdf.name)):
            pages = self._open(pdf)
            is_whole_book = len(pdfs) == 1 and len(pages) > 1 and len(pages) in whole_counts
            if is_whole_book or len(pages) == counts.get(page_key(pdf.name)):
                self._skipped[pdf.name] = "a PDF of the same pages as the images"
                continue
            self._used.add(pdf.name)
            if not is_alone:
                first, last = len(self._pages) + 1, len(self._pages) + len(pages)
                self._notes.append(f"{pdf.name} is pages {first} to {last}")
            self._extend(pages)

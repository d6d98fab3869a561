"""Fetch and hash a document once, and yield the pages that the tables lack."""

import hashlib
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nougat_ray import storage
from nougat_ray.errors import UnreadableError
from nougat_ray.imaging.prepare import Recipe
from nougat_ray.records import Document, Page, Work
from nougat_ray.sources import pdf
from nougat_ray.sources.sandbox import Sandbox


class PageLoader:
    def __init__(
        self, recipes: Sequence[Recipe], passwords: Sequence[str], page_seconds: float
    ) -> None:
        self.recipes, self.passwords = recipes, passwords
        self.sandbox = Sandbox(page_seconds)

    def load(self, work: Work) -> Iterator[Page | Document]:
        """Every missing page, good or not, or else the document with the cause of its failure."""
        # Until its bytes are read, a failure is not the file's own, so the next run tries again.
        document = Document(replace(work.source, fingerprint=""))
        try:
            with storage.local_copy(work.source.uri) as path:
                with path.open("rb") as file:
                    sha256 = hashlib.file_digest(file, "sha256").hexdigest()
                document = Document(work.source, sha256)
                [page_count] = self.sandbox.stream(pdf.count_pages, path, self.passwords)
                missing = (n for n in range(1, page_count + 1) if n not in work.done_pages)
                opened = replace(document, page_count=page_count)
                yield from self._pages(path, opened, deque(missing))
        except UnreadableError as error:
            yield replace(document, error=str(error))

    def _pages(self, path: Path, document: Document, numbers: deque[int]) -> Iterator[Page]:
        while numbers:
            arguments = path, self.passwords, document, list(numbers), self.recipes
            try:
                for page in self.sandbox.stream(pdf.load_pages, *arguments):
                    numbers.popleft()
                    yield page
            except UnreadableError as error:
                if numbers:
                    yield Page(document, numbers.popleft(), error=str(error))

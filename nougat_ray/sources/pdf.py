"""A PDF as a book. MuPDF may crash or hang, so this runs in the sandbox."""

import mmap
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import pymupdf
from PIL import Image

from nougat_ray.errors import UnreadableError
from nougat_ray.sources.pdf_content import is_scan, visible_body_text
from nougat_ray.sources.text_layer import extract_text

UNIFORM_CONTRAST = 8  # Gray levels between the darkest and lightest pixel.
RUNNING_HEAD_LETTERS = 150

_MUPDF_ERRORS = (pymupdf.mupdf.FzErrorBase, RuntimeError, ValueError, IndexError)
# MuPDF draws what it can and only warns. These warnings mean that content is missing.
_LOSS = re.compile(
    r".*(zlib error|read error|premature end of (data|file)|page may not be correct|non-page object"
    r"|is not a stream|cannot load (object|page)|cannot find page|padding truncated image).*",
    re.IGNORECASE,
)


class PdfBook:
    def __init__(self, path: Path, passwords: Sequence[str] = ()) -> None:
        self.path, self.passwords = path, passwords
        self.notes: tuple[str, ...] = ()
        self._pdf: pymupdf.Document | None = _open(path, passwords)
        self.page_count: int = self._pdf.page_count

    def leaf(self, number: int) -> "PdfLeaf":
        if self._pdf is None:
            self._pdf = _open(self.path, self.passwords)
        return PdfLeaf(self._pdf, number)

    def close(self) -> None:
        """The file closes with its last leaf, and opens again if another is asked for."""
        self._pdf = None


class PdfLeaf:
    def __init__(self, pdf: pymupdf.Document, number: int) -> None:
        self.flags: tuple[str, ...] = ()
        self._pdf, self._loss = pdf, ""  # A page holds its document only weakly.
        with self._watching():
            self._page = pdf[number - 1]
            self.label: str | None = self._page.get_label() or None
            self.text_layer = extract_text(self._page)
            self.is_scan = is_scan(self._page)
            self.longest_side: float = max(self._page.rect.width, self._page.rect.height)

    def render(self, pixels: int) -> Image.Image:
        with self._watching():
            scale = pixels / self.longest_side
            matrix = pymupdf.Matrix(scale, scale).prerotate(self._degrees_to_upright)
            pixmap = self._drawing.get_pixmap(matrix, pymupdf.csRGB, alpha=False)
            image = Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples_mv)
        if self._loss and not self.text_layer and _is_uniform(image):
            raise UnreadableError(f"the page is corrupt: {self._loss}")  # It is not blank.
        return image

    @cached_property
    def _drawing(self) -> pymupdf.DisplayList:
        return self._page.get_displaylist()

    @cached_property
    def _degrees_to_upright(self) -> int:
        if self.is_scan or not self.text_layer:
            return 0
        letters: Counter[int] = Counter()
        for text in visible_body_text(self._page):
            letters[round((text.degrees + self._page.rotation) / 90) % 4] += text.letters
        if letters[0] > RUNNING_HEAD_LETTERS:
            return 0  # A turned figure must not put its caption on its side.
        mostly = (turns for turns, count in letters.items() if count > 0.6 * letters.total())
        return -90 * next(mostly, 0)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        pymupdf.TOOLS.mupdf_warnings(reset=True)
        try:
            yield
        except _MUPDF_ERRORS as error:
            raise UnreadableError(f"cannot be rendered: {error}") from error
        if loss := _LOSS.search(pymupdf.TOOLS.mupdf_warnings()):
            self.flags, self._loss = ("damaged",), loss[0]


def _open(path: Path, passwords: Sequence[str]) -> pymupdf.Document:
    pymupdf.TOOLS.mupdf_display_errors(False)
    try:
        pdf = pymupdf.open(path, filetype="pdf")
    except pymupdf.EmptyFileError:
        raise UnreadableError("the file is empty") from None
    except pymupdf.FileDataError:
        raise UnreadableError("the file is corrupt or not a PDF") from None
    if not pdf.is_pdf:
        raise UnreadableError("the file is not a PDF")
    if pdf.needs_pass and not any(pdf.authenticate(password) for password in passwords):
        advice = "none of the passwords opens it" if passwords else "give passwords=[...]"
        raise UnreadableError(f"the PDF is encrypted: {advice}")
    try:
        has_pages = pdf.page_count > 0
    except _MUPDF_ERRORS:
        has_pages = False
    if pdf.is_repaired and _is_truncated(path):
        raise UnreadableError("the PDF is corrupt: it is truncated")
    if not has_pages:
        raise UnreadableError("the PDF is corrupt or empty: it has no pages")
    return pdf


def _is_truncated(path: Path) -> bool:
    """MuPDF opens half a file, and shows the missing pages as blank or not at all."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.rfind(b" obj") > max(data.rfind(b"startxref"), data.rfind(b"%%EOF"))


def _is_uniform(image: Image.Image) -> bool:
    levels = [level for level, pixels in enumerate(image.convert("L").histogram()) if pixels]
    return levels[-1] - levels[0] <= UNIFORM_CONTRAST

"""A PDF as a book. MuPDF may crash or hang, so this runs in the sandbox."""

import mmap
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import pymupdf
from pymupdf import mupdf

from nougat_ray.errors import UnreadableError
from nougat_ray.imaging.rasters import gray_if_colourless, to_gray
from nougat_ray.markup.escaping import printable
from nougat_ray.sources.book import MOST_PIXELS, TOO_MANY_PIXELS, Leaf
from nougat_ray.sources.pdf_content import Content
from nougat_ray.sources.text_layer import extract_text

UNIFORM_CONTRAST = 8  # Gray levels between the darkest and lightest pixel.
RUNNING_HEAD_LETTERS = 150
LONGEST_PAGE = 100_000  # Points: 35 metres.

_LABEL_BYTES = 256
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


class PdfLeaf(Leaf):
    def __init__(self, pdf: pymupdf.Document, number: int) -> None:
        self.flags: tuple[str, ...] = ()
        self._pdf, self._loss = pdf, ""  # A page holds its document only weakly.
        self._has_colour: bool | None = None  # Until it has been drawn in colour.
        with self._watching():
            page = pdf[number - 1]
            self.longest_side = max(page.rect.width, page.rect.height)
            if self.longest_side > LONGEST_PAGE:
                raise UnreadableError(f"the page is longer than {LONGEST_PAGE:,} points")
            self._content = Content(page)
            if any(each.width * each.height > MOST_PIXELS for each in self._content.pictures):
                raise UnreadableError(f"a picture on the page {TOO_MANY_PIXELS}")
            self.label = _label(page)
            self.text_layer = extract_text(self._content)
            self.is_scan = self._content.is_scan()

    def raster(self, pixels: int, in_colour: bool = True) -> np.ndarray:
        in_colour = in_colour and self._has_colour is not False
        with self._watching():
            scale = pixels / self.longest_side
            matrix = pymupdf.Matrix(scale, scale).prerotate(self._degrees_to_upright)
            space = pymupdf.csRGB if in_colour else pymupdf.csGRAY
            pixmap = self._content.drawing.get_pixmap(matrix, space, alpha=False)
        shape = (pixmap.height, pixmap.width, 3) if in_colour else (pixmap.height, pixmap.width)
        samples = np.frombuffer(pixmap.samples_mv, np.uint8).reshape(shape)
        raster = samples
        if in_colour and self._has_colour is None:
            raster = gray_if_colourless(samples)
            self._has_colour = raster.ndim == 3
        raster = raster.copy() if raster is samples else raster  # They die with the pixmap.
        if self._loss and not self.text_layer and np.ptp(to_gray(raster)) <= UNIFORM_CONTRAST:
            raise UnreadableError(f"the page is corrupt: {self._loss}")  # It is not blank.
        return raster

    @cached_property
    def _degrees_to_upright(self) -> int:
        if self.is_scan or not self.text_layer:
            return 0
        letters: Counter[int] = Counter()
        for run in self._content.body_text:
            letters[(run.turns + self._content.rotation // 90) % 4] += run.letters * run.is_visible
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


def _label(page: pymupdf.Page) -> str | None:
    """`page.get_label` would read every label of the book in Python, for each page."""
    trailer = mupdf.pdf_trailer(mupdf.pdf_specifics(page.parent.this))
    if not mupdf.pdf_is_dict(mupdf.pdf_dict_getp(trailer, "Root/PageLabels")):
        return None
    return printable(mupdf.fz_page_label(page.this, " " * _LABEL_BYTES, _LABEL_BYTES)) or None


def _is_truncated(path: Path) -> bool:
    """MuPDF opens half a file, and shows the missing pages as blank or not at all."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.rfind(b" obj") > max(data.rfind(b"startxref"), data.rfind(b"%%EOF"))

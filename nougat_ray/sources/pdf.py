"""Open a PDF and turn its pages into what the readers need. MuPDF may crash: see loader.py."""

import mmap
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pymupdf
from PIL import Image

from nougat_ray.errors import UnreadableError
from nougat_ray.imaging.packing import pack, pack_image
from nougat_ray.imaging.prepare import NougatRecipe, Recipe
from nougat_ray.records import Document, Page
from nougat_ray.sources.text_layer import extract_text

BLANK_CONTRAST = 8  # Gray levels between the darkest and lightest pixel.

# MuPDF draws what it can and only warns. These warnings mean that content is missing.
_LOSS = re.compile(
    r".*(zlib error|read error|premature end of (data|file)|page may not be correct|non-page object"
    r"|is not a stream|cannot load (object|page)|cannot find page|padding truncated image).*",
    re.IGNORECASE,
)


def count_pages(path: Path, passwords: Sequence[str]) -> Iterator[int]:
    with _open(path, passwords) as pdf:
        yield pdf.page_count


def load_pages(
    path: Path,
    passwords: Sequence[str],
    document: Document,
    numbers: Sequence[int],
    recipes: Sequence[Recipe],
) -> Iterator[Page]:
    with _open(path, passwords) as pdf:
        for number in numbers:
            pymupdf.TOOLS.reset_mupdf_warnings()
            try:
                page = _load_page(pdf[number - 1], Page(document, number), recipes)
            except (pymupdf.mupdf.FzErrorBase, RuntimeError, ValueError, IndexError) as error:
                page = Page(document, number, error=f"cannot be rendered: {error}")
            if loss := _LOSS.search(pymupdf.TOOLS.mupdf_warnings()):
                cause = f"the page is corrupt: {loss[0]}" if page.is_blank else page.error
                page = replace(page, flags=("damaged",), error=cause)
            yield page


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
    except (pymupdf.mupdf.FzErrorBase, RuntimeError):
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


def _load_page(source: pymupdf.Page, page: Page, recipes: Sequence[Recipe]) -> Page:
    page = replace(page, label=source.get_label() or None, text_layer=extract_text(source))
    if page.text_layer and not recipes:
        return page
    drawing = source.get_displaylist()
    longest_side = max(drawing.rect.width, drawing.rect.height)
    first, *later = (recipe.render_scale(longest_side) for recipe in recipes or [NougatRecipe()])
    image = _render(drawing, first)
    return replace(
        page,
        is_blank=not page.text_layer and _is_uniform(image),
        prepared=pack(recipes[0].prepare(image)) if recipes else b"",
        image=pack_image(_render(drawing, max(later))) if later else b"",
    )


def _render(drawing: pymupdf.DisplayList, scale: float) -> Image.Image:
    pixmap = drawing.get_pixmap(pymupdf.Matrix(scale, scale), pymupdf.csRGB, alpha=False)
    return Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples_mv)


def _is_uniform(image: Image.Image) -> bool:
    levels = [level for level, pixels in enumerate(image.convert("L").histogram()) if pixels]
    return levels[-1] - levels[0] <= BLANK_CONTRAST

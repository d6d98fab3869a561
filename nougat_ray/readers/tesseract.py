"""Classic OCR, by the Tesseract that is built into MuPDF. It needs only the language data."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import pycountry
import pymupdf
from PIL import Image, ImageOps
from pymupdf import mupdf

from nougat_ray.errors import UsageError
from nougat_ray.imaging.direction import find_direction
from nougat_ray.imaging.legible import densest_print, even_out, find_pictures
from nougat_ray.imaging.marks import Array, Marks, Sheet
from nougat_ray.imaging.parts import split_in_columns
from nougat_ray.sources.text_layer import extract_text

BEST_SIZE = 2200  # Pixels on the longest side. More is slower and no more accurate.
_DPI = 300
_POINT = 72 / _DPI  # Points to a pixel.
_FIND_LAYOUT, _ONE_BLOCK = 3, 6  # Tesseract's page segmentation modes.
_CRUSHED = 20  # The height of a line, in widths of its letters.
_SYSTEM_FOLDERS = (
    "usr/share/tesseract-ocr/*/tessdata",
    "usr/share/tesseract/tessdata",
    "usr/share/tessdata",
    "usr/local/share/tessdata",
    "opt/homebrew/share/tessdata",
)
# Where Tesseract's name is not the ISO 639-3 code.
_TESSERACT_NAMES = {"zho": "chi_sim", "nob": "nor", "nno": "nor", "tgl": "fil", "kur": "kmr"}
_VARIANT = re.compile(r"[a-z]{3}_(?!hans|hant)[a-z_]{3,}|frk")
_TRADITIONAL_CHINESE = re.compile(r"zh[-_](hant|tw|hk)\b.*")
_WORD = re.compile(r"[(\"'“‘]?(?:([^\W\d_]{3,})(?:[-'’][^\W\d_]+)*|\d[\d.,]*\d%?)[-.,;:!?)\"'”’]*")


def normalize_languages(names: str | Iterable[str]) -> tuple[str, ...]:
    """Tesseract's codes for ISO 639 codes, locales and English names, single or as `eng+deu`."""
    listed = names if isinstance(names, str) else "+".join(names)
    single = filter(None, (name.strip() for name in re.split(r"[+,;|]", listed)))
    return tuple(dict.fromkeys(map(_tesseract_code, single)))


def find_tessdata(languages: Sequence[str]) -> Path:
    """The first folder that holds the data of all these languages."""
    named = os.environ.get("TESSDATA_PREFIX")
    folders = [Path(named), Path(named, "tessdata")] if named else []
    folders.append(Path(sys.prefix, "share", "tessdata"))
    for pattern in _SYSTEM_FOLDERS:
        folders += sorted(Path("/").glob(pattern), reverse=True)

    def lacks(folder: Path) -> list[str]:
        return [code for code in languages if not (folder / f"{code}.traineddata").is_file()]

    best = min(folders, key=lambda folder: len(lacks(folder)))
    if missing := lacks(best):
        packages = " ".join(f"tesseract-ocr-{code.replace('_', '-')}" for code in missing)
        files = ", ".join(f"{code}.traineddata" for code in languages)
        raise UsageError(
            f"no OCR data for {', '.join(missing)}: run `apt-get install {packages}`, "
            f"or set TESSDATA_PREFIX to a folder with {files}"
        )
    return best


def recognize(image: Image.Image, languages: Sequence[str]) -> str:
    """Read an upright page: its paragraphs in reading order, with blank lines between them."""
    sheet = Sheet.of(image)
    evened, pictures = even_out(sheet), find_pictures(sheet)
    with pymupdf.open() as document:
        page = document.new_page(width=image.width * _POINT, height=image.height * _POINT)
        # Given the whole page, Tesseract now and then runs a line across the gutter.
        for box in split_in_columns(image):
            left, top, right, bottom = box
            area = slice(top, bottom), slice(left, right)
            # Layout analysis misses a lone word, but without it a picture reads as noise.
            is_sparse = 0 < (sheet.depth[area] > 24).mean() < 0.003 and not pictures[area].any()
            part = _read(evened.crop(box), languages, _FIND_LAYOUT)
            if _has_crushed_line(part[0]) or (is_sparse and not part[0].get_text().strip()):
                part = _read(evened.crop(box), languages, _ONE_BLOCK)
            if part[0].get_text().strip():
                _drop_noise(part[0], pictures[area])
                page.show_pdf_page(pymupdf.Rect(box) * _POINT, part)
        paragraphs = extract_text(page).split("\n\n")
    return "\n\n".join(text for text in paragraphs if any(map(str.isalnum, text)))


def recognize_all(images: Iterable[Image.Image], languages: Sequence[str]) -> str:
    """The text of a spread's pages, one after the other."""
    return "\n\n".join(filter(None, (recognize(image, languages) for image in images)))


def best_turn(image: Image.Image, languages: Sequence[str]) -> int:
    """Degrees counterclockwise at which a patch of the page reads as words; 0 if in doubt."""
    sheet = Sheet.of(image)
    marks = Marks.of(sheet.ink(sheet.contrast()))
    patch = ImageOps.expand(densest_print(sheet, marks), 10, 255)
    direction, shares = find_direction(marks), {}
    # With no lines to be seen, it takes more than the few letters that any photograph gives.
    doubt = 3 if direction.is_lined else 10
    for turn in direction.possible_turns():
        with _read(patch.rotate(turn, expand=True), languages, _ONE_BLOCK) as found:
            tokens = found[0].get_text().split()
        shares[turn] = sum(map(len, filter(_is_word, tokens))) / (sum(map(len, tokens)) + doubt)
    best, second, *_ = sorted(shares, key=shares.__getitem__, reverse=True)
    # Up to 0.7 of what Tesseract makes of inverted or foreign text looks like words.
    return best if shares[best] > max(0.75, shares[second] + 0.1) else 0


def _read(image: Image.Image, languages: Sequence[str], mode: int) -> pymupdf.Document:
    """A PDF of one page with the recognized words in place."""
    _silence(languages[0])
    return _run(image, languages, f"tessedit_pageseg_mode={mode}")


@cache
def _silence(language: str) -> None:
    """MuPDF fails on two variables in one call, but this one holds for the whole process."""
    _run(Image.new("L", (32, 32), 255), [language], f"debug_file={os.devnull}").close()


def _run(image: Image.Image, languages: Sequence[str], variable: str) -> pymupdf.Document:
    pixels = image.convert("RGB").tobytes()  # MuPDF finds no text in a gray image.
    pixmap = pymupdf.Pixmap(pymupdf.csRGB, image.width, image.height, pixels, False)
    pixmap.set_dpi(_DPI, _DPI)
    # Pixmap.pdfocr_tobytes takes no variable, and without one there is no layout analysis.
    variables = mupdf.FzOptions(variable)
    options = mupdf.FzPdfocrOptions()
    options.language_set2("+".join(languages))
    options.datadir_set2(str(find_tessdata(languages)))
    options.options = variables.m_internal
    buffer = mupdf.FzBuffer(len(pixels))
    output = mupdf.FzOutput(buffer)
    mupdf.fz_write_pixmap_as_pdfocr(output, pixmap.this, options)
    output.fz_close_output()
    return pymupdf.open("pdf", buffer.fz_buffer_extract())


def _has_crushed_line(page: pymupdf.Page) -> bool:
    """MuPDF may join a line to a picture's box. Its words then lose their spaces, or vanish."""
    return any(
        len(text) > 3 and bottom - top > _CRUSHED * (right - left) / len(text)
        for left, top, right, bottom, text, *_ in page.get_text("words")
    )


def _drop_noise(page: pymupdf.Page, pictures: Array) -> None:
    """Remove the lines that lie in pictures and hold next to no words."""
    lines: dict[tuple[int, int], list[tuple[pymupdf.Rect, str]]] = {}
    for *box, text, block, line, _ in page.get_text("words"):
        lines.setdefault((block, line), []).append((pymupdf.Rect(box), text))
    for words in lines.values():
        in_words = sum(len(text) for _, text in words if _is_word(text))
        if in_words >= max(4, sum(len(text) for _, text in words) / 2):
            continue
        for box, _ in words:
            left, top, right, bottom = (max(0, round(edge / _POINT)) for edge in box)
            if pictures[top : bottom + 1, left : right + 1].sum() > box.get_area() / _POINT**2 / 2:
                middle = (box.y0 + box.y1) / 2
                page.add_redact_annot((box.x0, middle - 0.1, box.x1, middle + 0.1), fill=False)
    page.apply_redactions(images=pymupdf.PDF_REDACT_IMAGE_NONE)


def _is_word(token: str) -> bool:
    match = _WORD.fullmatch(token)
    if not match:
        return False
    letters = match[1] or ""
    return letters.isupper() or letters[1:] == letters[1:].lower()


def _tesseract_code(name: str) -> str:
    lower = name.lower()
    if _VARIANT.fullmatch(lower):
        return lower
    if _TRADITIONAL_CHINESE.fullmatch(lower):
        return "chi_tra"
    code = "el" if lower == "greek" else re.split(r"[-_]", lower)[0]
    for field in ("alpha_2", "alpha_3", "bibliographic", "name"):
        for value in (lower, code, f"{lower} (macrolanguage)"):
            if language := pycountry.languages.get(**{field: value}):
                return _TESSERACT_NAMES.get(language.alpha_3, language.alpha_3)
    raise UsageError(f"unknown language {name!r}: give a code or a name, such as deu, de or German")

"""The lines that a PDF prints, in the order in which it draws them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pymupdf

from nougat_ray.corpus.papers import letters
from nougat_ray.errors import UnreadableError
from nougat_ray.sources.pdf import PdfBook

Box = tuple[float, float, float, float]  # Left, top, right, bottom, in points.

_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_CLIP
_BOLD = re.compile(r"(?i:bold|black|medi|semi)|BX|\.B|-B$")
_ITALIC = re.compile(r"(?i:ital|obli)|TI\d|\.B?I|-B?It?$")
_MATH = re.compile(r"(?i)cmmi|cmsy|msbm|math|symbol|txmi|pxmi|mtmi")
# These have no letters, only signs that are extracted as letters.
_SIGNS_ONLY = re.compile(
    r"(?i)cmex|mathext|[tp]xex|mtex|esint|dings|dingbat|lcircle|line10|xy\w+10"
)
_CAPITALS_ONLY = re.compile(r"(?i)cmb?sy|mathsymbols|msam")
_NO_SUCH_SIGN = re.compile(r"[#&*^$@!]")  # From a font of ornaments, these are some other sign.
# Bitmap fonts name no glyphs, so these come as the codes of TeX's T1 and TS1 encodings.
_CODES = str.maketrans(
    {"\x1b": "ff", "\x1c": "fi", "\x1d": "fl", "\x1e": "ffi", "\x1f": "ffl", "\u00ad": "-"}
    | {"\x10": "“", "\x11": "”", "\x15": "–", "\x16": "—", "\x84": "†", "\x85": "‡"}
)
# TeX's older fonts draw an accent and then its letter.
_ACCENTS = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        strict=True,
    )
)
_LOOSE_ACCENT = re.compile(rf"([{''.join(_ACCENTS)}])([A-Za-zı])")
_WIDEST_SPACE = 2.5  # In ems. A number and its heading are nearer than this.


class Face(NamedTuple):
    is_bold: bool = False
    is_italic: bool = False
    is_math: bool = False
    script: str = ""  # ^ or _


@dataclass(eq=False, slots=True)
class Line:
    page: int
    block: int
    text: str
    faces: list[Face]  # One a character.
    box: Box
    size: float
    baseline: float
    letters: str = field(init=False)

    def __post_init__(self) -> None:
        self.letters = letters.of_text(self.text)


@dataclass(slots=True)
class Sheet:
    lines: list[Line]
    graphics: np.ndarray  # The box of each path and image.
    width: float
    height: float


class Stream:
    """Lines as one string of letters, each of which can be traced back."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self.lines = [line for line in lines if line.letters]
        self.letters = "".join(line.letters for line in self.lines)
        self.starts = [0, *accumulate(len(line.letters) for line in self.lines)]
        self.line_at = [index for index, line in enumerate(self.lines) for _ in line.letters]

    def page_at(self, place: int) -> int:
        return self.lines[self.line_at[place]].page

    def column_at(self, place: int) -> int:
        """The index of a letter in the text of its line."""
        index = self.line_at[place]
        counts = accumulate(len(letters.of_character(c)) for c in self.lines[index].text)
        return next(at for at, count in enumerate(counts) if count > place - self.starts[index])


def read_sheets(path: Path) -> list[Sheet]:
    PdfBook(path).close()  # It says why a file cannot be opened.
    try:
        with pymupdf.open(path, filetype="pdf") as pdf:
            return [_sheet(page) for page in pdf]
    except (pymupdf.mupdf.FzErrorBase, RuntimeError, ValueError) as error:
        raise UnreadableError(f"the PDF is corrupt: {error}") from error


def _sheet(page: pymupdf.Page) -> Sheet:
    rows: list[tuple[int, list[dict[str, Any]]]] = []
    seen = set()
    for block in page.get_text("dict", flags=_FLAGS)["blocks"]:
        for line in block.get("lines", ()):
            spans = line["spans"]
            identity = ("".join(span["text"] for span in spans), *map(round, line["bbox"]))
            if not identity[0].strip() or identity in seen:  # Bold can be printing twice.
                continue
            seen.add(identity)
            if rows and line["dir"][0] > 0.9 and _continues(rows[-1][1][-1], spans[0]):
                spans[0]["text"] = " " + spans[0]["text"]
                rows[-1][1].extend(spans)
            else:
                rows.append((block["number"], spans))
    boxes = [box for kind, box in page.get_bboxlog() if "text" not in kind]
    spans = [span for _, row in rows for span in row]
    text_fonts = {span["font"] for span in spans if letters.of_text(span["text"])}
    for span in spans:
        if span["font"] not in text_fonts and not _MATH.search(span["font"]):
            span["text"] = _NO_SUCH_SIGN.sub(" ", span["text"])
    paper = page.rect * page.derotation_matrix
    lines = [_line(page.number + 1, block, spans) for block, spans in rows]
    return Sheet(lines, np.array(boxes).reshape(-1, 4), paper.width, paper.height)


def _continues(before: dict[str, Any], after: dict[str, Any]) -> bool:
    size = max(before["size"], after["size"])
    gap = after["bbox"][0] - before["bbox"][2]
    rise = abs(after["origin"][1] - before["origin"][1])
    return rise < 0.6 * size and -0.3 * size < gap < _WIDEST_SPACE * size


def _line(page: int, block: int, spans: list[dict[str, Any]]) -> Line:
    main = max(spans, key=lambda span: len(span["text"].strip()) * span["size"] ** 2)
    text, faces = "", []
    for span in spans:
        font, part = span["font"], span["text"].translate(_CODES)
        if _SIGNS_ONLY.search(font):
            part = " "
        elif _CAPITALS_ONLY.search(font):
            part = re.sub(r"[a-z0-9]", "", part)
        rise = (main["origin"][1] - span["origin"][1]) / max(main["size"], 1)
        is_script = span["size"] < 0.9 * main["size"] and abs(rise) > 0.1
        face = Face(
            bool(span["flags"] & pymupdf.TEXT_FONT_BOLD or _BOLD.search(font)),
            bool(span["flags"] & pymupdf.TEXT_FONT_ITALIC or _ITALIC.search(font)),
            bool(_MATH.search(font)),
            ("^" if rise > 0 else "_") if is_script else "",
        )
        text += part
        faces += [face] * len(part)
    for accent in reversed(list(_LOOSE_ACCENT.finditer(text))):
        at, letter = accent.start(), accent[2].replace("ı", "i") + _ACCENTS[accent[1]]
        if len(letter := unicodedata.normalize("NFC", letter)) == 1:
            text = text[:at] + letter + text[accent.end() :]
            del faces[at : accent.end() - 1]
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    lefts, tops, rights, bottoms = zip(*(span["bbox"] for span in spans), strict=True)
    box = (min(lefts), min(tops), max(rights), max(bottoms))
    return Line(
        page, block, text[start:end], faces[start:end], box, main["size"], main["origin"][1]
    )

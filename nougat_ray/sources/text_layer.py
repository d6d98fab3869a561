"""A PDF page's own text, in reading order, one paragraph a line."""

import re
import unicodedata
from collections import defaultdict
from typing import Any

import pymupdf

from nougat_ray.markup.escaping import printable
from nougat_ray.markup.layout.furniture import without_furniture
from nougat_ray.markup.layout.initials import join_initials
from nougat_ray.markup.layout.lines import Line, join_pieces
from nougat_ray.markup.layout.order import in_reading_order
from nougat_ray.markup.layout.paragraphs import to_paragraphs
from nougat_ray.markup.layout.wrapping import unwrap
from nougat_ray.sources.pdf_content import Content, quarter_turns

_LIGATURE = re.compile(r"[\ufb00-\ufb06]")
_ZERO_WIDTH = re.compile(r"[\u200b\ufeff]")
_RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff\ufb1d-\ufefc]")
# TeX's older fonts draw an accent and its letter as two characters.
_SPLIT_ACCENT = re.compile("(?i)([´¨])([aeiouı])|([cs])(¸)")
_COMBINING = {"´": "\u0301", "¨": "\u0308", "¸": "\u0327"}


def extract_text(page: pymupdf.Page | Content) -> str:
    """Return the page's text, visible or not, with blank lines between its paragraphs."""
    content = page if isinstance(page, Content) else Content(page)
    paragraphs: list[list[str]] = []
    for turns, lines in _read_lines(content):
        if not paragraphs:
            box = content.box * pymupdf.Matrix(-90 * turns)
            lines = without_furniture(lines, box.y0, box.y1)
        text = "".join(line.text for line in lines)
        right_to_left = 2 * len(_RIGHT_TO_LEFT.findall(text)) > len(text)
        paragraphs += to_paragraphs(
            in_reading_order(join_pieces(join_initials(lines)), right_to_left)
        )
    return "\n\n".join(filter(None, map(str.strip, unwrap(paragraphs))))


def _read_lines(content: Content) -> list[tuple[int, list[Line]]]:
    """Group lines by the quarter turns of their direction, the direction of most text first."""
    by_turns: defaultdict[int, list[Line]] = defaultdict(list)
    seen = set()
    for block, line in content.lines:
        text = _clean("".join([span["text"] for span in line["spans"]]))
        identity = (text, round(line["bbox"][0]), round(line["bbox"][1]))
        if text.strip() and identity not in seen:  # Bold is sometimes faked by printing twice.
            seen.add(identity)
            turns = quarter_turns(*line["dir"])
            by_turns[turns].append(_upright(line, text, turns, block))
    return sorted(by_turns.items(), key=lambda item: -sum(len(line.text) for line in item[1]))


def _clean(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    text = _ZERO_WIDTH.sub("", printable(text))
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    text = text.replace("‘‘", "“").replace("’’", "”")  # Some fonts have no double quotes.
    return _SPLIT_ACCENT.sub(_compose, text)


def _compose(match: re.Match[str]) -> str:
    letter, accent = match[2] or match[3], match[1] or match[4]
    return unicodedata.normalize("NFC", letter.replace("ı", "i") + _COMBINING[accent])


def _upright(line: dict[str, Any], text: str, turns: int, block: int) -> Line:
    lengths = [len(span["text"].strip()) for span in line["spans"]]
    span = line["spans"][lengths.index(max(lengths))]
    x0, y0, x1, y1 = line["bbox"]
    x, y = span["origin"]
    left, right, baseline = [(x0, x1, y), (y0, y1, -x), (-x1, -x0, -y), (-y1, -y0, x)][turns]
    size, advance = span["size"], (right - left) / len(text)
    if not advance / 4 < size < advance * 6:
        size = 2 * advance  # Type 3 fonts state sizes in units of their own.
    # The box includes spaces at the ends, which would hide an indent or the gap between words.
    space = min(advance, size / 4)
    left += space * (len(text) - len(text.lstrip()))
    right -= space * (len(text) - len(text.rstrip()))
    return Line(" ".join(text.split()), left, right, baseline, max(size, 0.1), block)

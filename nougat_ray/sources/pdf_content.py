"""What a PDF page shows, found from its drawing commands without decoding any picture."""

import math
from typing import Any, NamedTuple

import numpy as np
import pymupdf

_GRID = 50  # Cells along each side of the page.
_MARGIN = 4  # Cells. Libraries stamp their notices here.
_STAMP_LETTERS = 60
_INVISIBLE = 3


class Text(NamedTuple):
    letters: int
    degrees: float  # Clockwise, before the page's own rotation.


def is_scan(page: pymupdf.Page) -> bool:
    """Pictures cover most of it, and its text is invisible, under them, or only a stamp."""
    last_picture = _last_pictures(page)
    if last_picture.max() < 0:
        return False
    visible = hidden = 0
    for span, cell in _body_spans(page):
        if _is_invisible(span) or last_picture[cell] > span["seqno"]:
            hidden += len(span["chars"])
        elif span["opacity"] == 1 and min(map(abs, span["dir"])) < 0.1:  # Else a watermark.
            visible += len(span["chars"])
    # Some scanners keep only the patches of a page that have ink, under which the OCR lies.
    is_pictured = (last_picture >= 0).mean() > 0.5 or hidden > _STAMP_LETTERS
    return bool(is_pictured and visible <= max(_STAMP_LETTERS, hidden / 4))


def visible_body_text(page: pymupdf.Page) -> list[Text]:
    return [
        Text(len(span["chars"]), math.degrees(math.atan2(span["dir"][1], span["dir"][0])))
        for span, _ in _body_spans(page)
        if not _is_invisible(span)
    ]


def _last_pictures(page: pymupdf.Page) -> np.ndarray:
    """For each cell, the number of the last command that drew a picture there, or -1."""
    cells = np.full((_GRID, _GRID), -1)
    to_grid = _to_grid(page)
    for order, (kind, box) in enumerate(page.get_bboxlog()):
        if kind in ("fill-image", "fill-imgmask"):
            x0, y0, x1, y1 = (max(0, round(edge)) for edge in pymupdf.Rect(box) * to_grid)
            cells[y0:y1, x0:x1] = order
    return cells


def _body_spans(page: pymupdf.Page) -> list[tuple[dict[str, Any], tuple[int, int]]]:
    """Each run of text outside the margins, with the cell of its middle letter."""
    to_grid, spans = _to_grid(page), []
    for span in page.get_texttrace():
        x, y = span["chars"][len(span["chars"]) // 2][2]
        x, y = x * to_grid.a, y * to_grid.d
        if _MARGIN <= x < _GRID - _MARGIN and _MARGIN <= y < _GRID - _MARGIN:
            spans.append((span, (int(y), int(x))))
    return spans


def _to_grid(page: pymupdf.Page) -> pymupdf.Matrix:
    box = page.rect * page.derotation_matrix  # The commands' boxes ignore the page's rotation.
    return pymupdf.Matrix(_GRID / box.width, _GRID / box.height)


def _is_invisible(span: dict[str, Any]) -> bool:
    return span["type"] == _INVISIBLE or span["opacity"] == 0

"""What a PDF page shows, found from its drawing commands without decoding any picture."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pymupdf
from pymupdf import mupdf

_GRID = 50  # Cells along each side of the page.
_MARGIN = 4  # Cells. Libraries stamp their notices here.
_STAMP_LETTERS = 60
_INVISIBLE = 3


class Picture(NamedTuple):
    width: int  # Pixels.
    height: int
    box: tuple[float, float, float, float]


class Run(NamedTuple):
    """A line or a part of one, outside the margins."""

    letters: int
    cell: tuple[int, int]  # Of its middle.
    turns: int  # Quarters clockwise.
    is_visible: bool
    is_watermark: bool
    order: int  # Among the page's commands, where that is known.


class Content:
    """Each part is found once, when it is first needed. Places ignore the page's rotation."""

    def __init__(self, page: pymupdf.Page) -> None:
        self._page, self.rotation = page, page.rotation
        back = pymupdf.Matrix(-self.rotation)
        turned = page.rect * back
        self._unrotate = back.a, back.b, back.c, back.d, -turned.x0, -turned.y0
        self.box = pymupdf.Rect(0, 0, turned.width, turned.height)
        self._to_grid = _GRID / turned.width, _GRID / turned.height

    @cached_property
    def drawing(self) -> pymupdf.DisplayList:
        return self._page.get_displaylist()

    @cached_property
    def pictures(self) -> list[Picture]:
        finder = _PictureFinder()
        matrix, area = mupdf.FzMatrix(*self._unrotate), mupdf.FzRect(mupdf.FzRect.Fixed_INFINITE)
        mupdf.fz_run_display_list(self.drawing.this, finder, matrix, area, mupdf.FzCookie())
        mupdf.fz_close_device(finder)
        return finder.pictures

    @cached_property
    def lines(self) -> list[tuple[int, dict[str, Any]]]:
        """MuPDF's lines of text, each with the number of its block."""
        # Not from `drawing`, which drops text without outlines, as some OCR layers are.
        blocks = self._page.get_text("dict", flags=pymupdf.TEXT_MEDIABOX_CLIP)["blocks"]
        return [(block["number"], line) for block in blocks for line in block.get("lines", ())]

    @cached_property
    def body_text(self) -> list[Run]:
        runs = []
        for _, line in self.lines:
            x0, y0, x1, y1 = line["bbox"]
            letters = sum([len(span["text"]) for span in line["spans"]])
            opacity = line["spans"][0]["alpha"] / 255
            runs += self._run(letters, ((x0 + x1) / 2, (y0 + y1) / 2), line["dir"], opacity)
        return runs

    def is_scan(self) -> bool:
        """Pictures cover most of it, and its text is invisible, under them, or only a stamp."""
        is_pictured = self._last_drawn(enumerate(each.box for each in self.pictures)) >= 0
        if not is_pictured.any():
            return False
        share = float(is_pictured.mean())
        if_on_top = _is_scan(share, self.body_text, lambda _: False)
        if if_on_top == _is_scan(share, self.body_text, lambda run: is_pictured[run.cell]):
            return if_on_top
        # Only now does the order of the commands matter, which takes two more passes to learn.
        last_picture = self._last_drawn(
            (order, box)
            for order, (kind, box) in enumerate(self._page.get_bboxlog())
            if kind in ("fill-image", "fill-imgmask")
        )
        return _is_scan(share, self._traced_text(), lambda run: last_picture[run.cell] > run.order)

    def _traced_text(self) -> Iterator[Run]:
        for span in self._page.get_texttrace():
            letters, opacity = span["chars"], span["opacity"] * (span["type"] != _INVISIBLE)
            middle = letters[len(letters) // 2][2]
            yield from self._run(len(letters), middle, span["dir"], opacity, span["seqno"])

    def _run(
        self,
        letters: int,
        middle: tuple[float, float],
        direction: tuple[float, float],
        opacity: float,
        order: int = 0,
    ) -> list[Run]:
        x, y = middle[0] * self._to_grid[0], middle[1] * self._to_grid[1]
        if not (_MARGIN <= x < _GRID - _MARGIN and _MARGIN <= y < _GRID - _MARGIN):
            return []
        is_watermark = opacity < 1 or min(map(abs, direction)) >= 0.1
        turns = quarter_turns(*direction)
        return [Run(letters, (int(y), int(x)), turns, opacity > 0, is_watermark, order)]

    def _last_drawn(self, boxes: Iterable[tuple[int, Iterable[float]]]) -> np.ndarray:
        """For each cell, the number of the last box that covers it, or -1."""
        cells = np.full((_GRID, _GRID), -1)
        for order, box in boxes:
            edges = zip(box, self._to_grid * 2, strict=True)
            x0, y0, x1, y1 = (max(0, round(edge * scale)) for edge, scale in edges)
            cells[y0:y1, x0:x1] = order
        return cells


def quarter_turns(x: float, y: float) -> int:
    """Clockwise, from left-to-right to the nearest to this direction."""
    return (0 if x > 0 else 2) if abs(x) >= abs(y) else (1 if y > 0 else 3)


def _is_scan(share_pictured: float, runs: Iterable[Run], is_covered: Callable[[Run], bool]) -> bool:
    visible = hidden = 0
    for run in runs:
        if not run.is_visible or is_covered(run):
            hidden += run.letters
        elif not run.is_watermark:
            visible += run.letters
    # Some scanners keep only the patches of a page that have ink, under which the OCR lies.
    is_pictured = share_pictured > 0.5 or hidden > _STAMP_LETTERS
    return is_pictured and visible <= max(_STAMP_LETTERS, hidden / 4)


class _PictureFinder(mupdf.FzDevice2):
    """MuPDF calls back for pictures and their masks, and for nothing else."""

    def __init__(self) -> None:
        super().__init__()
        self.pictures: list[Picture] = []
        self.use_virtual_fill_image()
        self.use_virtual_fill_image_mask()
        self.use_virtual_clip_image_mask()

    def fill_image(self, _context: Any, image: Any, matrix: Any, *_: Any) -> None:
        box = mupdf.ll_fz_transform_rect(mupdf.fz_unit_rect, matrix)
        self.pictures.append(Picture(image.w, image.h, (box.x0, box.y0, box.x1, box.y1)))

    fill_image_mask = fill_image

    def clip_image_mask(self, _context: Any, image: Any, *_: Any) -> None:
        self.pictures.append(Picture(image.w, image.h, (0, 0, 0, 0)))  # It draws nothing itself.

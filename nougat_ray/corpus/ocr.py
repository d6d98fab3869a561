"""Textract's lines, in either of the forms that IDL comes in, to paragraphs in reading order."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

from nougat_ray.errors import UnreadableError
from nougat_ray.markup.escaping import printable
from nougat_ray.markup.layout.furniture import without_furniture
from nougat_ray.markup.layout.lines import Line, group_rows, join_pieces
from nougat_ray.markup.layout.order import in_reading_order
from nougat_ray.markup.layout.paragraphs import to_paragraphs
from nougat_ray.markup.layout.wrapping import unwrap

HEIGHT = 1000  # Of the page on which lines are placed, so that its units are about points.

Point = tuple[float, float]  # Fractions of the page's width and height.


@dataclass(frozen=True, slots=True)
class OcrLine:
    text: str
    corners: tuple[Point, ...]  # Clockwise from the top left of the text as it is read.
    confidence: float | None  # From 0 to 1.

    @property
    def turns(self) -> int:
        """The quarter turns to the left that set it upright."""
        (x0, y0), (x1, y1) = self.corners[:2]
        return round(math.atan2(y1 - y0, x1 - x0) / (math.pi / 2)) % 4


@dataclass
class OcrPage:
    lines: list[OcrLine] = field(default_factory=list)
    is_whole: bool = True  # False where a reply breaks off and its sequel is missing.

    @property
    def confidence(self) -> float | None:
        """The mean over its characters."""
        rated = [(len(x.text), x.confidence) for x in self.lines if x.confidence is not None]
        return sum(n * value for n, value in rated) / sum(n for n, _ in rated) if rated else None

    @property
    def turns(self) -> int:
        letters: Counter[int] = Counter()
        for line in self.lines:
            letters[line.turns] += len(line.text)
        return max(range(4), key=letters.__getitem__)


def parse_ocr(data: bytes) -> tuple[dict[int, OcrPage], int | None]:
    """The pages by number, and how many the scan should have, if the file says."""
    try:
        content = json.loads(data)
        if isinstance(content, dict) and "pages" in content:
            pages = dict(enumerate(map(_webdataset_page, content["pages"]), 1))
            return pages, len(pages)
        # OCR-IDL lists the scan's path and then each reply.
        items = content if isinstance(content, list) else [content]
        replies = [item for item in items if isinstance(item, dict)]
        return _textract_pages(replies), replies[0].get("DocumentMetadata", {}).get("Pages")
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise UnreadableError(f"the OCR is not Textract's or idl-wds's JSON ({cause})") from error


def paragraphs_of(page: OcrPage, width: int, height: int) -> list[str]:
    """The size is that of the upright page. Stamps that run across the text come last."""
    upright = page.turns
    paragraphs: list[list[str]] = []
    for turns in ((upright + more) % 4 for more in range(4)):
        size = (height, width) if (turns - upright) % 2 else (width, height)
        if lines := _placed([line for line in page.lines if line.turns == turns], turns, *size):
            body = without_furniture(lines, 0, HEIGHT) if turns == upright else lines
            paragraphs += to_paragraphs(in_reading_order(join_pieces(body), right_to_left=False))
    return unwrap(paragraphs)


def _textract_pages(replies: list[dict[str, Any]]) -> dict[int, OcrPage]:
    for reply in replies:
        if (status := reply.get("JobStatus", "SUCCEEDED")) not in ("SUCCEEDED", "PARTIAL_SUCCESS"):
            raise UnreadableError(f"the Textract job's status is {status}")
    blocks = [block for reply in replies for block in reply["Blocks"]]
    ids = {block.get("Id") for block in blocks}
    pages: dict[int, OcrPage] = {}
    for block in blocks:
        page = pages.setdefault(int(block.get("Page") or 1), OcrPage())
        if block["BlockType"] == "PAGE":
            links = block.get("Relationships") or ()
            page.is_whole = all(ids.issuperset(link["Ids"]) for link in links)
        elif block["BlockType"] == "LINE":
            box = [block["Geometry"]["BoundingBox"][k] for k in ("Left", "Top", "Width", "Height")]
            polygon = block["Geometry"].get("Polygon")
            page.lines += _line(block["Text"], box, polygon, block.get("Confidence"), 100)
    return pages


def _webdataset_page(page: dict[str, Any]) -> OcrPage:
    lines = page.get("lines", page)
    texts = lines["text"]
    polygons, scores = (lines.get(key) or [None] * len(texts) for key in ("poly", "score"))
    full_marks = 100 if any(score and score > 1 for score in scores) else 1
    rows = zip(texts, lines["bbox"], polygons, scores, strict=True)
    return OcrPage([line for row in rows for line in _line(*row, full_marks)])


def _line(text: str, box: Any, polygon: Any, score: Any, full_marks: int) -> Iterator[OcrLine]:
    x, y, width, height = map(float, box)
    corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
    if polygon and len(polygon) == 4:
        points = ((p["X"], p["Y"]) if isinstance(p, dict) else p for p in polygon)
        corners = [(float(x), float(y)) for x, y in points]
    confidence = None if score is None else float(score) / full_marks
    if not math.isfinite(sum(map(sum, corners)) + (confidence or 0)):
        raise ValueError("a number is not finite")
    if text := " ".join(printable(text).split()):
        yield OcrLine(text, tuple(corners), confidence)


def _placed(lines: list[OcrLine], turns: int, width: int, height: int) -> list[Line]:
    """Level, and in rows from the top, since the order in the file is no guide."""
    if not lines:
        return []
    outlines = [[_turned(p, turns, HEIGHT * width / height) for p in x.corners] for x in lines]
    slope = median((b[1] - a[1]) / max(b[0] - a[0], 1) for a, b, _, _ in outlines)
    heights = [max(1, (c[1] - b[1] + d[1] - a[1]) / 2) for a, b, c, d in outlines]
    usual = median(heights)
    placed = []
    for line, outline, size in zip(lines, outlines, heights, strict=True):
        xs = [x + slope * y for x, y in outline]
        middle = sum(y - slope * x for x, y in outline) / 4
        # A box fits the ink, so a line with no tall letters would seem to be in a smaller font.
        size = usual if 0.6 * usual < size < 1.35 * usual else size
        placed.append(Line(line.text, min(xs), max(xs), middle + 0.3 * size, size, 0))
    rows = group_rows(sorted(placed, key=lambda line: (line.baseline, line.left)))
    in_rows = (line for row in rows for line in sorted(row, key=lambda line: line.left))
    return [replace(line, block=number) for number, line in enumerate(in_rows)]


def _turned(point: Point, turns: int, width: float) -> Point:
    x, y = point
    for _ in range(turns):
        x, y = y, 1 - x
    return x * width, y * HEIGHT

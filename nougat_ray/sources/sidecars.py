"""The files that describe a book's pages: its METS or scandata, and its hOCR, ALTO or text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

from lxml import etree

from nougat_ray.errors import UnreadableError
from nougat_ray.markup.escaping import printable
from nougat_ray.markup.layout.furniture import without_furniture
from nougat_ray.markup.layout.lines import Line
from nougat_ray.markup.layout.wrapping import unwrap

_HOCR_LINES = {"ocr_line", "ocrx_line", "ocr_header", "ocr_footer", "ocr_caption", "ocr_textfloat"}
_HREF = "{http://www.w3.org/1999/xlink}href"
_CLOSED = {"no_network": True, "remove_comments": True, "remove_pis": True}


@dataclass(frozen=True, slots=True)
class Entry:
    """A page as METS names it, by its files, or as scandata does, by its leaf's number."""

    label: str | None
    files: tuple[str, ...] = ()
    leaf: int | None = None
    is_excluded: bool = False


@dataclass(frozen=True, slots=True)
class Sidecar:
    entries: tuple[Entry, ...] = ()  # In reading order.
    texts: tuple[str, ...] = ()  # One for each page.
    has_layout: bool = False


def read_sidecar(path: Path, is_plain: bool) -> Sidecar:
    """An empty one if the file is of no known kind."""
    if is_plain:
        return Sidecar(texts=tuple(_plain_pages(path.read_bytes())))
    with path.open("rb") as file:
        head = file.read(8192).replace(b"\0", b"")
    try:
        if re.search(rb"<(\w+:)?mets[\s>]", head):
            return Sidecar(entries=tuple(_mets_entries(_parse(path))))
        if re.search(rb"<(bookData|pageData)[\s>]", head):
            return Sidecar(entries=tuple(_scandata_entries(_parse(path))))
        if re.search(rb"<(\w+:)?alto[\s>]", head):
            pages = _parse(path).iter("{*}Page")
            return Sidecar(texts=tuple(map(_alto_text, pages)), has_layout=True)
        if b"ocr_page" in head:
            return Sidecar(texts=tuple(_hocr_pages(path, head)), has_layout=True)
    except (etree.LxmlError, ValueError, LookupError) as error:
        raise UnreadableError(f"it is malformed: {getattr(error, 'msg', error)}") from error
    return Sidecar()


def _parse(path: Path) -> etree._Element:
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, **_CLOSED)
    return etree.fromstring(path.read_bytes(), parser)


def _mets_entries(mets: etree._Element) -> Iterator[Entry]:
    hrefs = {
        file.get("ID"): unquote(place.get(_HREF) or place.get("href", ""))
        for file in mets.iter("{*}file")
        for place in file.iterfind("{*}FLocat")
    }
    maps = list(mets.iter("{*}structMap"))
    physical = [each for each in maps if each.get("TYPE", "").lower() == "physical"]
    for structure in (physical or maps)[:1]:
        pages = [div for div in structure.iter("{*}div") if div.find("{*}fptr") is not None]
        # A division above the pages may point at the whole book's PDF.
        pages = [div for div in pages if _is_page(div)]
        # ORDER counts among siblings, and starts again in each chapter.
        for _, group in groupby(pages, lambda div: div.getparent()):
            siblings = list(group)
            if all(div.get("ORDER", "").strip().isdecimal() for div in siblings):
                siblings.sort(key=lambda div: int(div.get("ORDER")))
            for div in siblings:
                ids = (node.get("FILEID") for node in div.iter("{*}fptr", "{*}area"))
                files = tuple(hrefs[id_] for id_ in ids if id_ in hrefs)
                yield Entry(div.get("ORDERLABEL", "").strip(" -") or None, files)


def _is_page(div: etree._Element) -> bool:
    return "page" in div.get("TYPE", "").lower() or div.find("{*}div") is None


def _scandata_entries(book: etree._Element) -> Iterator[Entry]:
    for page in book.iterfind(".//{*}pageData/{*}page"):
        is_excluded = page.findtext("{*}addToAccessFormats", "").strip().lower() == "false"
        label = page.findtext("{*}pageNumber", "").strip() or None
        yield Entry(label, leaf=int(page.attrib["leafNum"]), is_excluded=is_excluded)


def _plain_pages(data: bytes) -> Iterator[str]:
    try:
        text = data.decode(json.detect_encoding(data))  # UTF-8, or what a byte-order mark says.
    except UnicodeDecodeError:
        raise UnreadableError("it is not UTF-8") from None
    for page in text.rstrip(" \r\n").removesuffix("\f").split("\f"):
        lines = (_tidy(line) for line in page.splitlines())
        yield "\n\n".join(unwrap([list(group) for filled, group in groupby(lines, bool) if filled]))


def _alto_text(page: etree._Element) -> str:
    lines = []
    for number, block in enumerate(page.iter("{*}TextBlock")):
        for line in block.iter("{*}TextLine"):
            words = (
                "-" if word.tag.endswith("HYP") else " " + word.get("CONTENT", "")
                for word in line.iter("{*}String", "{*}HYP")
            )
            x, y, width, height = (
                float(line.get(k, 0)) for k in ("HPOS", "VPOS", "WIDTH", "HEIGHT")
            )
            lines.append(Line(_tidy("".join(words)), x, x + width, y + height, height, number))
    return _page_text(lines, float(page.get("HEIGHT", 0)))


def _hocr_pages(path: Path, head: bytes) -> Iterator[str]:
    """A whole book's hOCR is large, so each page is dropped once it is read."""
    encoding = None if b"charset" in head else "utf-8"
    with path.open("rb") as file:
        for _, node in etree.iterparse(file, tag="div", html=True, encoding=encoding, **_CLOSED):
            if "ocr_page" in node.get("class", "").split():
                yield _hocr_text(node)
                node.clear()


def _hocr_text(page: etree._Element) -> str:
    lines = []
    blocks: dict[etree._Element, int] = {}
    for line in page.xpath(".//*[@class and @class != 'ocrx_word' and @class != 'ocrx_cinfo']"):
        # A caption or a head may be a line itself, or hold lines.
        if _is_hocr_line(line) and not any(map(_is_hocr_line, line.iterdescendants("span", "p"))):
            words = line.xpath(".//*[@class='ocrx_word']")
            text = " ".join("".join("".join(w.itertext()).split()) for w in words)
            left, top, right, bottom = _hocr_box(line)
            block = blocks.setdefault(line.getparent(), len(blocks))
            text = _tidy(text or "".join(line.itertext()))
            lines.append(Line(text, left, right, bottom, bottom - top, block))
    return _page_text(lines, _hocr_box(page)[3]) if lines else _tidy(" ".join(page.itertext()))


def _is_hocr_line(node: etree._Element) -> bool:
    return not _HOCR_LINES.isdisjoint(node.get("class", "").split())


def _hocr_box(node: etree._Element) -> list[int]:
    box = re.search(r"bbox" + r"\s+(-?\d+)" * 4, node.get("title", ""))
    return [int(edge) for edge in box.groups()] if box else [0, 0, 0, 0]


def _page_text(lines: list[Line], height: float) -> str:
    """The OCR program's own order and paragraphs, less the running head."""
    lines = [line for line in lines if line.text]
    if lines and height > 0 and all(line.size > 0 for line in lines):
        lines = without_furniture(lines, 0, height)
    paragraphs = groupby(lines, lambda line: line.block)
    return "\n\n".join(unwrap([[line.text for line in group] for _, group in paragraphs]))


def _tidy(text: str) -> str:
    return " ".join(printable(text).split())

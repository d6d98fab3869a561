"""Parse DocTags, the output of granite-docling.

docling-core supplies the vocabulary and lays out the tables. Its `load_from_doctags` is not used,
because it silently loses text: all of an unclosed element (so a whole list or table when a page is
cut off), `a <b and c> d`, text in pictures and forms, and list items outside a list.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from docling_core.types.doc.tokens import DocumentToken

from nougat_ray.markup import otsl, tex
from nougat_ray.markup.blocks import (
    Block,
    Code,
    Formula,
    Heading,
    ListItem,
    Paragraph,
    Picture,
    RunningHead,
    Span,
)
from nougat_ray.markup.dollar_math import parse_inline

_UNTAGGED = "untagged"
_LISTS = {"ordered_list", "unordered_list"}
_FURNITURE = {"page_header", "page_footer"}
_LONGEST_FURNITURE = 300  # Characters. Anything longer is body text under the wrong tag.
_PICTURES = {"picture", "chart"}
_GRID = 500  # Locations count this many steps across the image, and as many down.
_LOCATION = re.compile(r"<loc_([0-9]{1,4})>")
_CHECKBOXES = {"checkbox_selected": "☑ ", "checkbox_unselected": "☐ "}
_HEADINGS = {"title": 1} | {f"section_header_level_{n}": min(n + 1, 6) for n in range(7)}
_ELEMENTS = {token.value for token in DocumentToken} - {"table"} | {
    *_HEADINGS,
    "references",
    "group",
}
# Outside a picture, a class such as <table> or <map> is the page's own text.
_PICTURE_CLASS = re.compile(r"<[a-z_]+>")
_TAG = re.compile(
    rf"""(?P<location>(?:<(?:loc|link)_[0-9]+>)++)
    | <(?P<closes>/?)(?P<element>{"|".join(sorted(_ELEMENTS))}|(?:key|value)_[0-9]+)>
    | (?P<cell>{"|".join(sorted(otsl.TAGS))})
    | (?:</|(?<![^>\n])<(?![0-9]))[a-z_0-9]*\Z         # cut off within a tag
    """,
    re.VERBOSE,
)
_LANGUAGE = re.compile(r"\s*<_([^<>_]+)_>")
_ITEM_MARKER = re.compile(r"(?:(?P<number>[1-9][0-9]{0,2})\.|[-–*•·∙◦▪■●○‣\uf0b7\uf0a7])\s+(?=\S)")
# A label of its own, such as [7], (a) or iv., which a counted number would contradict.
_ITEM_LABEL = re.compile(r"[\[(]|\w{1,4}[.)]|[0-9]")


@dataclass(slots=True)
class _Element:
    """A stretch of text between structural tags."""

    name: str
    parts: list[str] = field(default_factory=list)
    cells: list[tuple[str, list[str]]] = field(default_factory=list)
    location: str = ""
    is_closed: bool = False
    depth: int = 0
    position: int | None = None  # In an ordered list.
    has_text: bool = False

    def add(self, text: str) -> None:
        (self.cells[-1][1] if self.cells else self.parts).append(text)
        # A caption may follow a table's cells or a picture's class, which are not running text.
        self.has_text |= bool(text.strip()) and not self.cells and self.name not in _PICTURES


def parse(raw: str) -> list[Block]:
    """Return the blocks of any string. A formula that never closes is kept as text."""
    return [block for element in _scan(raw) for block in _to_blocks(element)]


def _scan(raw: str) -> Iterator[_Element]:
    """Cut at every tag rather than match pairs, so that no missing tag can swallow text."""
    current = _Element(_UNTAGGED)
    counts: list[int | None] = []  # Items so far in each open list; None if it is unordered.
    position = 0
    for tag in _TAG.finditer(raw):
        current.add(raw[position : tag.start()])
        position = tag.end()
        name = tag["element"]
        if tag["location"] and current.name == _UNTAGGED:
            # Servers may drop special tokens, after which only its location opens an element.
            yield current
            current = _Element(_UNTAGGED, location=tag["location"])
        elif tag["location"]:
            current.location = current.location or tag["location"]
        elif tag["cell"]:
            current.cells.append((tag["cell"], []))
        elif name and _is_quoted(tag, current):
            current.add(tag[0])
        elif name:
            current.is_closed = bool(tag["closes"]) and name == current.name
            yield current
            current = _Element(_UNTAGGED if tag["closes"] or name == "doctag" else name)
            if name in _LISTS:
                if not tag["closes"]:
                    counts.append(0 if name == "ordered_list" else None)
                elif counts:
                    counts.pop()
            elif current.name == "list_item" and counts:
                if counts[-1] is not None:
                    counts[-1] += 1
                current.depth, current.position = len(counts) - 1, counts[-1]
    current.add(raw[position:])
    yield current


def _is_quoted(tag: re.Match[str], current: _Element) -> bool:
    """Whether a tag that HTML has too is part of the text, as on a page about HTML."""
    if tag["element"] not in ("title", "code", "form", "caption", "picture"):
        return False
    if tag["closes"]:
        return tag["element"] != current.name and current.has_text
    return current.has_text and not tag.string.startswith("<loc_", tag.end())


def _to_blocks(element: _Element) -> Iterator[Block]:
    name, text = element.name, "".join(element.parts)
    is_bare_class = name == _UNTAGGED and _PICTURE_CLASS.fullmatch(text.strip())
    if name in _PICTURES or (is_bare_class and element.location):
        text = _PICTURE_CLASS.sub("", text)
        edges = [min(int(steps) / _GRID, 1.0) for steps in _LOCATION.findall(element.location)]
        if len(edges) >= 4 and edges[0] < edges[2] and edges[1] < edges[3]:
            yield Picture((edges[0], edges[1], edges[2], edges[3]))
    if name == "code":
        language = _LANGUAGE.match(text)
        label = language[1].lower() if language and language[1] != "unknown" else ""
        yield Code(text[language.end() if language else 0 :], label)
    elif name == "formula":
        yield Formula(tex.mend(text, True)) if element.is_closed else Paragraph((Span(text),))
    elif name in _CHECKBOXES:
        yield Paragraph(parse_inline(_CHECKBOXES[name] + text))
    elif not text.strip():
        pass
    elif name in _FURNITURE and len(text) <= _LONGEST_FURNITURE:
        yield RunningHead(text)
    elif name in _HEADINGS:
        yield Heading(parse_inline(text), _HEADINGS[name])
    elif name == "list_item":
        yield _list_item(text.strip(), element)
    else:
        yield Paragraph(parse_inline(text))
    if element.cells:
        yield otsl.parse_otsl([(tag, "".join(parts)) for tag, parts in element.cells])


def _list_item(text: str, element: _Element) -> ListItem:
    number = None if _ITEM_LABEL.match(text) else element.position
    if marker := _ITEM_MARKER.match(text):
        number = int(marker["number"]) if marker["number"] else None
        text = text[marker.end() :]
    return ListItem(parse_inline(text), element.depth, number)

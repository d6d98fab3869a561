"""Read the structure and the text of HTML into blocks. No tag or attribute is passed on."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from html.parser import HTMLParser

from nougat_ray.markup import tex
from nougat_ray.markup.blocks import (
    Block,
    Cell,
    Code,
    Formula,
    Heading,
    Inline,
    ListItem,
    Paragraph,
    Span,
    Table,
)

_STYLES = {"b": "bold", "strong": "bold", "i": "italic", "em": "italic"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BREAKS = {"p", "div", "center", "blockquote", "hr", "figure", "figcaption", "caption", "li"}
_BREAKS |= {"ul", "ol", "pre", *_HEADINGS}
TABLE_TAGS = {"table", "thead", "tbody", "tfoot", "tr", "td", "th", "colgroup", "col"}
TAGS = {*_STYLES, *_BREAKS, *TABLE_TAGS, "br", "u", "span", "a", "img", "code", "html", "body"}
_WIDEST_SPAN = 100


@dataclass(frozen=True, slots=True)
class Math:
    tex: str
    is_display: bool = False
    number: str | None = None


@dataclass(slots=True)
class _OpenTable:
    rows: list[list[Cell]] = field(default_factory=list)
    header_rows: int = 0
    cell: Cell | None = None  # The open one, without its content.
    nested: int = 0  # A table in a cell becomes that cell's text.


def parse(html: str, held: Sequence[Math | Table] = ()) -> list[Block]:
    """`<held n=3>` stands for `held[3]`, which HTML has no way to say."""
    reader = _Reader(held)
    reader.feed(html)
    reader.close()
    reader.end_table()
    reader.end_block()
    return reader.blocks


class _Reader(HTMLParser):
    def __init__(self, held: Sequence[Math | Table]) -> None:
        super().__init__()
        self.held = held
        self.blocks: list[Block] = []
        self.spans: list[Span] = []
        self.make_block: Callable[[Inline], Block] = Paragraph
        self.styles: Counter[str] = Counter()
        self.lists: list[int | None] = []  # The next number of each open list.
        self.table: _OpenTable | None = None

    def handle_data(self, data: str) -> None:
        self._add(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "held":
            self._add_held(self.held[int(given["n"])])
        elif tag in _STYLES:
            self.styles[_STYLES[tag]] += 1
        elif tag in TABLE_TAGS:
            self._start_in_table(tag, given)
        elif tag == "br" or (tag in _BREAKS and self._is_in_cell):
            self._add(" ")
        elif tag == "code" and self.make_block is _code:
            self.make_block = partial(_code, language=given.get("class", "").partition("-")[2])
        elif tag in _BREAKS:
            self._start_block(tag, given)

    def handle_endtag(self, tag: str) -> None:
        if tag in _STYLES:
            self.styles -= Counter([_STYLES[tag]])
        elif tag in TABLE_TAGS and self.table and self.table.nested:
            self.table.nested -= tag == "table"
        elif tag == "table":
            self.end_table()
        elif tag in TABLE_TAGS:
            self._end_cell()
        elif tag in _BREAKS and self._is_in_cell:
            self._add(" ")
        elif tag in _BREAKS:
            self.end_block()
            if tag in ("ul", "ol"):
                del self.lists[-1:]

    def end_block(self) -> None:
        # An item that is only a number still has that number to show.
        if self._has_text or self.make_block is not Paragraph:
            self._emit(self.make_block(tuple(self.spans)))
        self.spans, self.make_block = [], Paragraph
        self.styles.clear()

    def end_table(self) -> None:
        self._end_cell()
        if self.table:
            rows = tuple(map(tuple, self.table.rows))
            self.blocks.append(Table(rows, max(1, self.table.header_rows)))
        self.table = None

    @property
    def _is_in_cell(self) -> bool:
        return self.table is not None and self.table.cell is not None

    @property
    def _has_text(self) -> bool:
        return any(span.text.strip() for span in self.spans)

    def _emit(self, block: Block) -> None:
        if self.table and self.table.rows:
            self.end_table()  # The model never closed it.
        self.blocks.append(block)

    def _add(self, text: str, is_math: bool = False) -> None:
        if self.spans or text.strip():
            self.spans.append(
                Span(text, is_math, self.styles["bold"] > 0, self.styles["italic"] > 0)
            )

    def _add_held(self, item: Math | Table) -> None:
        if isinstance(item, Math) and (self._is_in_cell or not item.is_display):
            self._add(tex.mend(item.tex, False, item.number), is_math=True)
            return
        self._end_cell()
        self.end_block()
        self._emit(
            Formula(tex.mend(item.tex, True, item.number)) if isinstance(item, Math) else item
        )

    def _start_block(self, tag: str, given: dict[str, str]) -> None:
        if tag in ("p", "div") and not self._has_text:
            return  # It may open a list item.
        self.end_block()
        if tag in _HEADINGS:
            self.make_block = partial(Heading, level=_HEADINGS[tag])
        elif tag == "pre":
            self.make_block = _code
        elif tag in ("ul", "ol"):
            self.lists.append(_integer(given.get("start"), 1) if tag == "ol" else None)
        elif tag == "li":
            number = self.lists[-1] if self.lists else None
            if number is not None:
                number = _integer(given.get("value"), number)
                self.lists[-1] = number + 1
            self.make_block = partial(ListItem, depth=max(0, len(self.lists) - 1), number=number)

    def _start_in_table(self, tag: str, given: dict[str, str]) -> None:
        if self.table and self._is_in_cell and (self.table.nested or tag == "table"):
            self.table.nested += tag == "table"
            self._add(" ")
            return
        if tag == "table":
            self.end_table()
        self._end_cell()
        self.end_block()
        table = self.table = self.table or _OpenTable()
        if tag == "tr" or (tag in ("td", "th") and not table.rows):
            table.rows.append([])
        if tag in ("td", "th"):
            columns, rows = (_integer(given.get(name), 1) for name in ("colspan", "rowspan"))
            table.cell = Cell((), *(min(max(n, 1), _WIDEST_SPAN) for n in (columns, rows)))
            if tag == "th" and table.header_rows == len(table.rows) - 1:
                table.header_rows += 1
            elif tag == "td" and table.header_rows == len(table.rows):
                table.header_rows -= 1

    def _end_cell(self) -> None:
        if self.table and (cell := self.table.cell):
            self.table.rows[-1].append(Cell(tuple(self.spans), cell.columns, cell.rows))
            self.table.cell, self.table.nested, self.spans = None, 0, []
            self.styles.clear()


def _code(content: Inline, language: str = "") -> Block:
    text = "".join(span.text for span in content)
    return Formula(tex.mend(text, True)) if language == "math" else Code(text, language)


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else default

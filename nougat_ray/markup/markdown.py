"""The one serializer: blocks to the markdown that docs/markdown.md describes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from urllib.parse import quote

from nougat_ray.markup.blocks import (
    Block,
    Cell,
    Code,
    Formula,
    Heading,
    ListItem,
    Paragraph,
    Picture,
    RunningHead,
    Table,
)
from nougat_ray.markup.escaping import escape_block_start, escape_tex, printable
from nougat_ray.markup.inline import to_html, to_markdown

_MAX_LIST_DEPTH = 6  # Renderers drop what is nested much deeper.
_CLOSING_HASHES = re.compile(r"(?<![^ ])#+$")


def serialize(blocks: Iterable[Block]) -> str:
    """Return markdown with no trailing newline, which is empty if the blocks hold no text."""
    written = ((block, text) for block in blocks if (text := _write(block)))
    parts = []
    for is_list, group in groupby(written, lambda pair: isinstance(pair[0], ListItem)):
        if is_list:
            items = [(block, text) for block, text in group if isinstance(block, ListItem)]
            parts.append("\n".join(_list_lines(items)).lstrip("\n"))
        else:
            parts += [text for _, text in group]
    return "\n\n".join(parts)


def _write(block: Block) -> str:
    match block:
        case Paragraph(content):
            return escape_block_start(to_markdown(content))
        case ListItem(content, number=number):
            # An item that is only a number still has that number to show.
            return escape_block_start(to_markdown(content)) or ("" if number is None else " ")
        case Heading(content, level):
            text = _CLOSING_HASHES.sub(r"\\\g<0>", to_markdown(content))
            return text and f"{'#' * level} {text}"
        case Formula(tex):
            tex = escape_tex(tex)
            return tex and f"$${tex}{' ' * tex.endswith('$')}$$"
        case Picture(link=link):
            return f"![]({quote(link)})" if link else ""
        case RunningHead():
            return ""
        case Code():
            return _code(block)
        case Table():
            has_spans = any(cell.columns * cell.rows > 1 for row in block.rows for cell in row)
            return _html_table(block) if has_spans else _pipe_table(block)


@dataclass(frozen=True, slots=True)
class _OpenItem:
    item: ListItem
    delimiter: str
    text_column: int


def _list_lines(items: list[tuple[ListItem, str]]) -> Iterator[str]:
    parents: list[_OpenItem] = []
    for item, text in items:
        sibling = None
        while parents and (parents[-1].item.depth >= item.depth or len(parents) >= _MAX_LIST_DEPTH):
            sibling = parents.pop()
        delimiter = "."
        if item.number is not None and sibling and sibling.item.number is not None:
            # A renderer counts on from the first number. The other delimiter makes it start anew.
            follows = item.number == sibling.item.number + 1
            delimiter = "." if follows == (sibling.delimiter == ".") else ")"
        if sibling is None and (item.number not in (None, 1) or text.isspace()):
            yield ""  # Such an item cannot interrupt its parent's paragraph.
        indent = " " * (parents[-1].text_column if parents else 0)
        marker = f"{indent}- " if item.number is None else f"{indent}{item.number}{delimiter} "
        yield (marker + text).rstrip()
        parents.append(_OpenItem(item, delimiter, len(marker)))


def _code(code: Code) -> str:
    text = "\n".join(line.rstrip() for line in printable(code.text).splitlines()).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    language = re.sub(r"[^\w+#-]", "", code.language)
    return text and f"{fence}{language}\n{text}\n{fence}"


def _pipe_table(table: Table) -> str:
    rows = [[to_markdown(cell.content, in_pipe_table=True) for cell in row] for row in table.rows]
    rows = [row for row in rows if any(row)]
    if not rows:
        return ""
    # Renderers fill short rows, but drop every cell beyond the width of the header.
    width = max(map(len, rows))
    header = rows[0] + [""] * (width - len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * width, *rows[1:]])


def _html_table(table: Table) -> str:
    if not any(to_html(cell.content) for row in table.rows for cell in row):
        return ""
    lines = ["<table>"]
    for index, row in enumerate(table.rows):
        tag = "th" if index < table.header_rows else "td"
        lines.append(f"<tr>{''.join(_html_cell(cell, tag) for cell in row)}</tr>")
    return "\n".join([*lines, "</table>"])


def _html_cell(cell: Cell, tag: str) -> str:
    spans = {"colspan": cell.columns, "rowspan": cell.rows}
    attributes = "".join(f' {name}="{count}"' for name, count in spans.items() if count > 1)
    return f"<{tag}{attributes}>{to_html(cell.content)}</{tag}>"

"""Read the two table models of JATS: XHTML and OASIS."""

from collections.abc import Callable
from dataclasses import replace

from lxml.etree import _Element

from nougat_ray.corpus.papers.grids import GridCell, span_of, to_rows
from nougat_ray.corpus.papers.manuscript import Atom, Passage

_ALIGNMENTS = {"center": "c", "right": "r", "char": "r"}


def rows(table: _Element, atoms_of: Callable[[_Element], list[Atom]]) -> list[Passage]:
    passages = []
    for group in table.findall("tgroup") or [table]:
        head, body, foot = (
            [
                [_cell(cell, group, atoms_of(cell)) for cell in row]
                for row in group.xpath(f"({part})/*[self::tr or self::row]")
            ]
            for part in ("thead", ". | tbody", "tfoot")
        )
        cells = head + body + foot
        # The XML seldom has the rules, and nearly every journal prints these three.
        if cells and table.get("frame") not in ("void", "none"):
            cells[0] = [replace(cell, top=1) for cell in cells[0]]
        for end in (len(head), len(cells)):
            for index, row in enumerate(cells[:end]):
                row[:] = [replace(c, bottom=1) if index + c.rows == end else c for c in row]
        passages += to_rows(cells, len(head))
    return passages


def _cell(node: _Element, group: _Element, atoms: list[Atom]) -> GridCell:
    columns = {column.get("colname"): column for column in group.findall("colspec")}
    names = list(columns)
    first, last = node.get("namest", node.get("colname")), node.get("nameend")
    width = span_of(node.get("colspan"))
    if first in names and last in names:
        width = span_of(str(names.index(last) - names.index(first)), extra=1)
    align = node.get("align") or (columns[first].get("align") if first in columns else None)
    return GridCell(
        atoms,
        width,
        max(span_of(node.get("rowspan")), span_of(node.get("morerows"), extra=1)),
        _ALIGNMENTS.get(align or "", "l"),
        bottom=int(node.get("rowsep", node.getparent().get("rowsep")) == "1"),
        right=int(node.get("colsep") == "1"),
    )

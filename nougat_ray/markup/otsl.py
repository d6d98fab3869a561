"""Parse OTSL, the table language of DocTags: one tag for each position of the grid."""

from collections.abc import Sequence

from docling_core.types.doc.utils import otsl_parse_texts

from nougat_ray.markup.blocks import Cell, Table
from nougat_ray.markup.dollar_math import parse_inline

_FULL, _EMPTY, _HEADER, _NEW_ROW = "<fcel>", "<ecel>", "<ched>", "<nl>"
_LEFT, _UP, _BOTH = "<lcel>", "<ucel>", "<xcel>"  # Covered by a cell in that direction.
_CELL_TAGS = {_FULL, _EMPTY, _HEADER, "<rhed>", "<srow>"}
TAGS = _CELL_TAGS | {_LEFT, _UP, _BOTH, _NEW_ROW}


def parse_otsl(tagged_texts: Sequence[tuple[str, str]]) -> Table:
    """Make a table of OTSL tags, each with the text that follows it."""
    rows: list[list[tuple[str, str]]] = [[]]
    for tag, text in tagged_texts:
        if tag == _NEW_ROW:
            rows.append([])
        if tag != _NEW_ROW or text.strip():
            rows[-1].append((tag, text.strip()))
    rows = [row for row in rows if row]
    grid = _sound_grid(rows)

    # docling-core takes text like `<b>` for a tag and needs some in every cell, so it is shown
    # only the shape of the table.
    tags = [tag for row in grid for tag in (*row, _NEW_ROW)]
    found, _ = otsl_parse_texts(tags, tags)
    cells: list[list[Cell]] = [[] for _ in rows]
    for cell in found:
        row, column = cell.start_row_offset_idx, cell.start_col_offset_idx
        text = rows[row][column][1] if column < len(rows[row]) else ""
        cells[row].append(Cell(parse_inline(text), cell.col_span, cell.row_span))
    is_header = [any(tag == _HEADER for tag, _ in row) for row in rows]
    return Table(tuple(map(tuple, cells)), max(1, [*is_header, False].index(False)))


def _sound_grid(rows: list[list[tuple[str, str]]]) -> list[list[str]]:
    """Return the tags, with an empty cell for each real one and each span that spans nothing."""
    grid: list[list[str]] = []
    above: list[str] = []
    for row in rows:
        tags: list[str] = []
        for column, (tag, text) in enumerate(row):
            left = tags[-1] if tags else None
            up = above[column] if column < len(above) else None
            is_covered = {
                _LEFT: left in (_EMPTY, _LEFT),
                _UP: up in (_EMPTY, _UP),
                _BOTH: left in (_UP, _BOTH) and up in (_LEFT, _BOTH),
            }
            # Models also write the inside of a spanning block as <lcel> or <ucel>.
            if tag not in _CELL_TAGS and is_covered[_BOTH]:
                tag = _BOTH
            tags.append(tag if is_covered.get(tag) and not text else _EMPTY)
        # docling-core looks below every position that a span has reached.
        reach = max((column + 1 for column, tag in enumerate(above) if tag == _UP), default=0)
        above = tags + [_EMPTY] * (reach - len(tags))
        grid.append(above)
    return grid

"""Parse a LaTeX `tabular`, as Nougat writes it, into a table."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from nougat_ray.markup.blocks import Cell, Inline, Table
from nougat_ray.markup.mmd_inline import DISPLAY_MATH, INLINE_MATH, parse_inline

_ARGUMENT = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_OPTION = r"(?:\[[\w .-]{0,12}\])?"
_TOKEN = re.compile(
    rf"""{INLINE_MATH} | {DISPLAY_MATH}
    | (?P<begin>\\begin\{{tabular\}}{_OPTION}(?:\s?{_ARGUMENT})?)
    | (?P<end>\\end\{{tabular\}})
    # The model never closed the table: its float ends, or a paragraph that is no row follows.
    | (?P<abandoned>\\(?:begin|end)\{{table\}}|\n\n(?![^\n]*?(?:&|\\\\|\\end\{{tab)))
    | (?P<row_end>\\\\(?:\[-?[0-9.]+(?:pt|ex|em|mm|cm)\])?)
    | (?P<rule>\\(?:hline|toprule|midrule|bottomrule)
        | \\(?:cline|cmidrule)(?:\([lr]+\))?\{{[0-9 -]*\}})
    | (?P<wrapper>\\multicolumn\{{(?P<columns>[0-9]{{1,2}})\}}{_ARGUMENT}\{{
        | \\multirow{_OPTION}\{{(?P<rows>-?[0-9]{{1,2}})\}}(?:{_ARGUMENT}|\*){_OPTION}\{{
        | \\(?:makecell|shortstack){_OPTION}\{{)
    | \\[^\n] | [^\\{{}}&\n]+ | .""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(slots=True)
class _RawCell:
    parts: list[str] = field(default_factory=list)
    columns: int = 1
    rows: int = 1

    @property
    def text(self) -> str:
        return "".join(self.parts).strip()


def parse_tabular(
    raw: str, start: int, parse_cell: Callable[[str], Inline] = parse_inline
) -> tuple[Table, int]:
    r"""Parse from the `\begin{tabular}` at `start`; return the table and where it ends.

    A nested tabular, which is how LaTeX breaks a line in a cell, becomes that cell's text.
    """
    rows = [[_RawCell()]]
    braces: list[str] = []  # What each open brace leaves in the text when it closes.
    is_stacked = False  # Whether the cell is a \makecell, in which \\ only breaks the line.
    depth = 0
    end = len(raw)
    for token in _TOKEN.finditer(raw, start):
        cell = rows[-1][-1]
        if token["abandoned"]:
            end = token.start()
            break
        if token["begin"] or token["end"]:
            depth += 1 if token["begin"] else -1
            cell.parts.append(" ")
            if depth == 0:
                end = token.end()
                break
        elif token["row_end"] or token[0] == "&":
            if depth > 1 or (is_stacked and braces and token["row_end"]):
                cell.parts.append(" ")
                continue
            braces, is_stacked = [], False
            if token["row_end"]:
                rows.append([])
            rows[-1].append(_RawCell())
        elif token["wrapper"]:
            braces.append("")
            is_stacked |= not (token["columns"] or token["rows"])
            if depth == 1:
                cell.columns = max(cell.columns, int(token["columns"] or 1))
                cell.rows = max(cell.rows, int(token["rows"] or 1))
        elif token[0] == "{":
            braces.append("}")
            cell.parts.append("{")
        elif token[0] == "}" and braces:
            cell.parts.append(braces.pop())
        elif not token["rule"]:
            cell.parts.append(token[0])
    return _to_table([row for row in rows if len(row) > 1 or row[0].text], parse_cell), end


def _to_table(rows: list[list[_RawCell]], parse_cell: Callable[[str], Inline]) -> Table:
    r"""Drop the empty cells that LaTeX puts under a \multirow; the span ends where text is."""
    grid = [_by_column(row) for row in rows]
    table = []
    for index, row in enumerate(grid):
        cells = []
        for column, cell in row.items():
            height = 1
            for below in grid[index + 1 : index + cell.rows]:
                if not _remove_placeholders(below, column, column + cell.columns):
                    break
                height += 1
            cells.append(Cell(parse_cell(cell.text), cell.columns, height))
        table.append(tuple(cells))
    header_rows = max((cell.rows for cell in table[0]), default=1) if table else 1
    return Table(tuple(table), header_rows)


def _by_column(row: list[_RawCell]) -> dict[int, _RawCell]:
    cells = {}
    column = 0
    for cell in row:
        cells[column] = cell
        column += cell.columns
    return cells


def _remove_placeholders(row: dict[int, _RawCell], start: int, end: int) -> bool:
    """Remove the cells from column `start` up to `end`, if they are empty and fill just that."""
    columns = []
    column = start
    while column < end and column in row and not row[column].text:
        columns.append(column)
        column += row[column].columns
    if column != end:
        return False
    for column in columns:
        del row[column]
    return True

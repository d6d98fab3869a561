"""Turn the cells of a table into the rows of a LaTeX `tabular`."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby

from nougat_ray.corpus.papers.manuscript import Atom, Passage

WIDEST_SPAN = 99


@dataclass(frozen=True, slots=True)
class GridCell:
    atoms: list[Atom]
    columns: int = 1
    rows: int = 1
    align: str = "l"
    # How many rules each side has.
    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0

    @property
    def specification(self) -> str:
        return "|" * self.left + self.align + "|" * self.right


def span_of(text: str | None, extra: int = 0) -> int:
    text = (text or "").strip()
    return min(max(int(text[:9]) + extra, 1), WIDEST_SPAN) if text.isdecimal() else 1


def to_rows(cells: list[list[GridCell]], header_rows: int) -> list[Passage]:
    grid = _laid_out(cells)
    width = max((column + cell.columns for row in grid for column, cell in row.items()), default=0)
    if not width:
        return []
    columns = _specification(grid, width)
    rows = []
    for index, row in enumerate(grid):
        atoms = []
        if index == 0:
            atoms += _rules(
                {column: (cell.columns, cell.top) for column, cell in row.items()}, width
            )
        for column, cell in sorted(row.items()):
            atoms += [_syntax(" & ")] * (column > 0) + _cell_atoms(cell)
        below = {c: (cell.columns, cell.bottom * (cell.rows == 1)) for c, cell in row.items()}
        for column, cell in grid[index + 1].items() if index + 1 < len(grid) else ():
            if cell.top:
                below[column] = (cell.columns, cell.top)
        atoms += [_syntax(r" \\ "), *_rules(below, width)]
        rows.append(Passage("row", atoms, 0, columns, index < header_rows, is_first=index == 0))
    return rows


def _laid_out(cells: list[list[GridCell]]) -> list[dict[int, GridCell]]:
    r"""Key the cells by column, with the empty ones that LaTeX wants under a \multirow."""
    grid: list[dict[int, GridCell]] = [{} for _ in cells]
    for index, row in enumerate(cells):
        column = 0
        for cell in row:
            while column in grid[index]:
                column += grid[index][column].columns
            height = min(cell.rows, len(cells) - index)
            grid[index][column] = replace(cell, rows=height)
            for step in range(1, height):
                bottom = cell.bottom if step == height - 1 else 0
                grid[index + step][column] = replace(cell, atoms=[], rows=1, top=0, bottom=bottom)
    for placed in grid:
        column = 0
        for start in sorted(placed):
            placed.update({gap: GridCell([]) for gap in range(column, start)})
            column = start + placed[start].columns
    return grid


def _specification(grid: list[dict[int, GridCell]], width: int) -> str:
    votes: list[Counter[str]] = [Counter() for _ in range(width)]
    for row in grid:
        for column, cell in row.items():
            if cell.columns == 1:
                votes[column][cell.specification] += len(grid) if cell.atoms else 1
    columns = " ".join(vote.most_common(1)[0][0] if vote else "c" for vote in votes)
    return columns.replace("| ", "|").replace(" |", "|")


def _cell_atoms(cell: GridCell) -> list[Atom]:
    atoms = cell.atoms
    if cell.rows > 1:
        atoms = [_syntax(rf"\multirow{{{cell.rows}}}{{*}}{{"), *atoms, _syntax("}")]
    if cell.columns > 1:
        opening = rf"\multicolumn{{{cell.columns}}}{{{cell.specification}}}{{"
        atoms = [_syntax(opening), *atoms, _syntax("}")]
    return atoms


def _rules(ruled: dict[int, tuple[int, int]], width: int) -> list[Atom]:
    counts = [0] * width
    for column, (span, count) in ruled.items():
        counts[column : column + span] = [count] * span
    if fewest := min((count for _, count in ruled.values()), default=0):
        return [_syntax(r"\hline " * fewest)]
    runs = [list(run) for has, run in groupby(range(width), lambda c: counts[c] > 0) if has]
    return [_syntax(rf"\cline{{{run[0] + 1}-{run[-1] + 1}}} ") for run in runs]


def _syntax(text: str) -> Atom:
    return Atom(text, "syntax")

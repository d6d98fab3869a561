"""A placed line of text. Distances are in ems, since scans come in every page size."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

SENTENCE_END = re.compile(r"[.!?:。][\"'”’)\]]?$")
_PROSE_WIDTH = 8  # Ems. Narrower lines side by side are more likely a table than columns.
_NARROWEST_GUTTER = 0.8


@dataclass(frozen=True, slots=True)
class Line:
    """A line, or a piece of one, on a page turned so that it is upright."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    block: int  # Lines that the source sets together share this number.
    is_table_row: bool = False

    def is_prose(self) -> bool:
        return self.right - self.left >= _PROSE_WIDTH * self.size

    def is_level_with(self, other: "Line") -> bool:
        return abs(self.baseline - other.baseline) < 0.55 * max(self.size, other.size)

    def gap_to(self, other: "Line") -> float:
        return max(other.left - self.right, self.left - other.right) / max(self.size, other.size)


def group_rows(lines: list[Line]) -> list[list[Line]]:
    """Group the consecutive lines that share a baseline."""
    rows: list[list[Line]] = []
    for line in lines:
        if rows and line.is_level_with(rows[-1][-1]):
            rows[-1].append(line)
        else:
            rows.append([line])
    return rows


def join(pieces: list[Line]) -> Line:
    if len(pieces) == 1:
        return pieces[0]
    gaps = [a.gap_to(b) for a, b in pairwise(pieces)]
    rest = (" " * (abs(gap) > 0.1) + p.text for gap, p in zip(gaps, pieces[1:], strict=True))
    return replace(
        max(pieces, key=lambda piece: len(piece.text)),
        text=pieces[0].text + "".join(rest),
        left=min(piece.left for piece in pieces),
        right=max(piece.right for piece in pieces),
        is_table_row=sum(gap > 2 for gap in gaps) > 1,
    )


def join_pieces(lines: list[Line]) -> list[Line]:
    """Make one line of a table's row or of widely spaced words, but not across a gutter."""
    joined: list[Line] = []
    for row in group_rows(lines):
        is_cells = len(row) > 2 and 2 * sum(piece.is_prose() for piece in row) < len(row) - 1
        groups = [[row[0]]]
        for previous, piece in pairwise(row):
            if not is_cells and previous.gap_to(piece) > _NARROWEST_GUTTER:
                groups.append([])
            groups[-1].append(piece)
        joined += map(join, groups)
    return joined

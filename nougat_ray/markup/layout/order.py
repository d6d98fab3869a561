"""Put lines in reading order, whatever order they were drawn in."""

from collections import Counter
from itertools import groupby

from nougat_ray.markup.layout.lines import Line, group_rows, join

_MAX_CUTS = 16


def in_reading_order(
    lines: list[Line], right_to_left: bool, cuts_left: int = _MAX_CUTS
) -> list[Line]:
    parts = _cut_at_gutter(lines) if cuts_left else None
    if parts is None:
        return _order_column(lines)
    above, left, right, below = parts
    ordered = (above, right, left, below) if right_to_left else parts
    return [
        line for part in ordered for line in in_reading_order(part, right_to_left, cuts_left - 1)
    ]


def _cut_at_gutter(lines: list[Line]) -> tuple[list[Line], ...] | None:
    """Find the gutter with most prose on both sides; return what is above, left, right, below."""
    prose = [line for line in lines if line.is_prose()]
    first_end = min((line.right for line in prose), default=0)
    starts = Counter(round(line.left - 0.4 * line.size) for line in prose if line.left > first_end)
    downwards = sorted(lines, key=lambda line: line.baseline)
    best, best_score = None, 1
    for x, _ in starts.most_common(8):
        for band in _bands(downwards, x):
            left = [line.block for line in band if line.is_prose() and line.right <= x]
            right = [line.block for line in band if line.is_prose() and line.right > x]
            # Wide spaces in a paragraph line up by chance, so a cut through one needs more lines.
            score = min(len(left), len(right)) - (not set(left).isdisjoint(right))
            if score > best_score:
                best, best_score = (x, band), score
    if best is None:
        return None
    x, band = best
    inside = set(band)
    parts: tuple[list[Line], ...] = ([], [], [], [])
    for line in lines:
        if line in inside:
            parts[1 if line.right <= x else 2].append(line)
        else:
            parts[0 if line.baseline <= band[0].baseline else 3].append(line)
    return parts


def _bands(downwards: list[Line], x: float) -> list[list[Line]]:
    """Return the runs of lines between those that cross x."""
    runs = groupby(downwards, lambda line: line.left < x < line.right)
    return [list(run) for is_crossing, run in runs if not is_crossing]


def _order_column(lines: list[Line]) -> list[Line]:
    """Sort blocks downwards. Those side by side, as in a formula, keep the stream's order."""
    blocks = [list(block) for _, block in groupby(lines, lambda line: line.block)]
    tops = [min(line.baseline - 0.7 * line.size for line in block) for block in blocks]
    strips = {}
    strip, strip_bottom = 0, float("-inf")
    for index in sorted(range(len(blocks)), key=tops.__getitem__):
        strip += tops[index] > strip_bottom
        strip_bottom = max(strip_bottom, *(line.baseline for line in blocks[index]))
        strips[index] = strip
    in_order = sorted(range(len(blocks)), key=strips.__getitem__)
    return [join(row) for row in group_rows([line for index in in_order for line in blocks[index]])]

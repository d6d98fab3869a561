"""Align two strings that are mostly the same, in time near their length.

Stretches that occur equally often in both are anchors. The longest chain of anchors in order is
kept and extended, and the gaps that remain are treated alike with shorter stretches. Unlike an
edit distance, this does not scatter a missing word over whatever else is printed nearby.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

UNMATCHED = -1
ALL_SIZES = (20, 10, 5, 3, 2, 1)

_VARIETY = 40  # Stretches of n letters are trusted in gaps whose lengths multiply to 40 ** n.
_SHIFTS = sorted(range(-60, 61), key=abs)


def match(
    source: str, target: str, sizes: Sequence[int] = ALL_SIZES, line_starts: Container[int] = ()
) -> list[int]:
    """Return where in the target each character of the source is. The places only rise."""
    where = [UNMATCHED] * len(source)
    for size in sizes:
        for ours, theirs in list(_gaps(where, len(target))):
            if len(ours) * len(theirs) > _VARIETY**size:
                continue
            next_ours, next_theirs = ours.start, theirs.start
            for start, place in _chain(anchors(source, target, size, ours, theirs)):
                for step in range(max(next_ours - start, next_theirs - place, 0), size):
                    where[start + step] = place + step
                    next_ours, next_theirs = start + step + 1, place + step + 1
        for ours, theirs in list(_gaps(where, len(target))):
            _extend(source, target, where, ours, theirs)
    _slide(source, target, where, line_starts)
    return where


def anchors(
    source: str, target: str, size: int, ours: range, theirs: range
) -> list[tuple[int, int]]:
    places = _stretches(target, theirs, size)
    return sorted(
        pair
        for stretch, starts in _stretches(source, ours, size).items()
        if len(places.get(stretch, ())) == len(starts)
        for pair in zip(starts, places[stretch], strict=True)
    )


def _stretches(text: str, within: range, size: int) -> dict[str, list[int]]:
    found = defaultdict(list)
    for start in range(within.start, within.stop - size + 1):
        found[text[start : start + size]].append(start)
    return found


def _chain(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest subsequence whose places rise."""
    ends: list[int] = []
    last_of_length: list[int] = []
    previous = []
    for index, (_, place) in enumerate(pairs):
        length = bisect_left(ends, place)
        ends[length : length + 1] = [place]
        last_of_length[length : length + 1] = [index]
        previous.append(last_of_length[length - 1] if length else -1)
    chain = []
    index = last_of_length[-1] if pairs else -1
    while index >= 0:
        chain.append(pairs[index])
        index = previous[index]
    return chain[::-1]


def _gaps(where: list[int], target_length: int) -> Iterator[tuple[range, range]]:
    ours = theirs = 0
    for index, place in enumerate([*where, target_length]):
        if place != UNMATCHED:
            if ours < index and theirs < place:
                yield range(ours, index), range(theirs, place)
            ours, theirs = index + 1, place + 1


def _extend(source: str, target: str, where: list[int], ours: range, theirs: range) -> None:
    room = min(len(ours), len(theirs))
    for step, has_neighbour in ((1, ours.start > 0), (-1, ours.stop < len(source))):
        for index, place in zip(ours[::step], theirs[::step], strict=False):
            if not (has_neighbour and room and source[index] == target[place]):
                break
            where[index] = place
            room -= 1


def _slide(source: str, target: str, where: list[int], line_starts: Container[int]) -> None:
    """Where the target has more, a match may run into it by chance: jump between lines instead."""
    for index in range(1, len(where)):
        before, after = where[index - 1] + 1, where[index]
        if not 0 < before < after or (before in line_starts and after in line_starts):
            continue
        for shift in _SHIFTS:
            if before + shift not in line_starts or after + shift not in line_starts:
                continue
            moved = range(index + min(shift, 0), index + max(shift, 0))
            old, new = (before, after) if shift < 0 else (after, before)
            if (
                moved.start >= 0
                and moved.stop <= len(where)
                and all(
                    where[i] == old + i - index and source[i] == target[new + i - index]
                    for i in moved
                )
            ):
                where[moved.start : moved.stop] = [new + i - index for i in moved]
                break

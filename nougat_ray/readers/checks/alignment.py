"""Pair a reading's words with its witness's, in any order of paragraphs and in linear time."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz import fuzz

PHRASES = (5, 2)  # Words. Long phrases pair first, so that a common one takes no wrong partner.
LIKENESS = 60  # Percent, from which two stretches in the same place are the same text.
LONGEST_MISREADING = 40  # Words.


@dataclass(frozen=True, slots=True)
class Alignment:
    extra: list[int]  # Positions in the reading of the words that the witness lacks.
    missing: list[int]  # Positions in the witness of the words that the reading lacks.
    added: set[int]  # Positions in the reading that the witness has in no phrase.
    unplaced: set[int]  # Positions in the witness that the reading has in no phrase.
    misread: list[tuple[range, range]]  # What the reading and the witness have in the same place.


def align(reading: list[str], witness: list[str]) -> Alignment:
    partners: list[int | None] = [None] * len(reading)
    is_taken = [False] * len(witness)
    for length in PHRASES:
        _pair_phrases(reading, witness, partners, is_taken, length)

    extra = {i for i, partner in enumerate(partners) if partner is None}
    unplaced = {j for j, taken in enumerate(is_taken) if not taken}
    gaps = runs(unplaced)
    by_start, by_stop = {gap.start: gap for gap in gaps}, {gap.stop: gap for gap in gaps}
    ends = [*partners, len(witness), -1]  # The texts' ends pair too: ends[-1] is before the start.
    misread = []
    for run in runs(extra):
        before, after = ends[run.start - 1], ends[run.stop]
        assert before is not None and after is not None
        for gap in filter(None, (by_start.get(before + 1), by_stop.get(after))):
            if gap.start not in unplaced or max(len(run), len(gap)) > LONGEST_MISREADING:
                continue
            if 0 < gap.start == before + 1 and gap.stop == after < len(witness):
                misread.append((run, gap))
            ours, theirs = reading[run.start : run.stop], witness[gap.start : gap.stop]
            # Without spaces, since the two may split words, and math, differently.
            if fuzz.ratio("".join(ours), "".join(theirs)) >= LIKENESS:
                extra.difference_update(run)
                unplaced.difference_update(gap)
                break
    return Alignment(
        _unmatched(reading, extra, Counter(witness[j] for j in unplaced)),
        _unmatched(witness, unplaced, Counter(reading[i] for i in extra)),
        extra,
        unplaced,
        misread,
    )


def phrases(words: list[str], length: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[start:] for start in range(length)), strict=False))


def _pair_phrases(
    reading: list[str],
    witness: list[str],
    partners: list[int | None],
    is_taken: list[bool],
    length: int,
) -> None:
    """Give each free phrase its first free twin, and go on for as long as the two agree."""
    places = defaultdict(list)
    for j in range(len(witness) - length, -1, -1):
        if not is_taken[j]:
            places[tuple(witness[j : j + length])].append(j)
    for start in range(len(reading) - length + 1):
        if partners[start] is not None or partners[start + length - 1] is not None:
            continue
        twins = places.get(tuple(reading[start : start + length]))
        while twins and any(is_taken[twins[-1] : twins[-1] + length]):
            twins.pop()
        if twins:
            for i, j in zip(
                range(start, len(reading)), range(twins[-1], len(witness)), strict=False
            ):
                if reading[i] != witness[j] or is_taken[j] or partners[i] is not None:
                    break
                partners[i], is_taken[j] = j, True


def runs(positions: Iterable[int]) -> list[range]:
    groups = groupby(enumerate(sorted(positions)), lambda pair: pair[1] - pair[0])
    return [range(run[0][1], run[-1][1] + 1) for _, group in groups if (run := list(group))]


def _unmatched(words: list[str], positions: set[int], spare: Counter[str]) -> list[int]:
    """Table cells and the parts of a formula move one by one."""
    unmatched = []
    for position in sorted(positions):
        if spare.get(words[position]):
            spare[words[position]] -= 1
        else:
            unmatched.append(position)
    return unmatched

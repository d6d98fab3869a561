"""Hold a page's markup against the page's own text, whatever the order of either."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, starmap
from typing import NamedTuple

from nougat_ray.corpus.papers.manuscript import Atom, Passage
from nougat_ray.corpus.papers.matching import UNMATCHED, match
from nougat_ray.corpus.papers.paging import Fragment
from nougat_ray.corpus.papers.printed import Line, Stream

_NUMBER = re.compile(r"\d+\.?\d+")
_MISPLACED_LETTERS = 20
_ROUNDS = 4  # Each finds the longest order that is left: the body, then a table, then a note.


class Agreement(NamedTuple):
    score: float
    unprinted: str  # What the markup has and the page lacks.
    unwritten: str  # And the other way round.


def compare(passages: list[Passage], lines: list[Line]) -> Agreement:
    """Every word must be found whole. A formula's letters may be printed in any order."""
    stream = Stream(lines)
    atoms = [atom for passage in passages for atom in passage.atoms if atom.letters]
    total = len(stream.letters) + sum(len(atom.letters) for atom in atoms)
    free = list(range(len(stream.letters)))
    for _ in range(_ROUNDS):
        atoms, free = _without_matches(atoms, free, stream)
    atoms = [part for atom in atoms for part in _numbers_apart(atom)]
    words = sorted((atom for atom in atoms if _is_word(atom)), key=lambda atom: -len(atom.letters))
    unprinted = []
    spare = "".join(stream.letters[place] for place in free)
    for word in words:
        if (start := spare.find(word.letters)) < 0:
            unprinted.append(word.text)
        else:
            end = start + len(word.letters)
            spare, free = spare[:start] + spare[end:], free[:start] + free[end:]
    places = defaultdict(list)
    for place in free:
        places[stream.letters[place]].append(place)
    garbled = 0
    for atom in (atom for atom in atoms if not _is_word(atom)):
        for letter in atom.letters:
            if places[letter]:
                places[letter].pop()
            elif letter.isascii():
                unprinted.append(atom.text)
            else:
                garbled += 1  # Symbol fonts often give Greek as Latin, or as nothing.
    free = sorted(place for same in places.values() for place in same)
    score = 1 - (len(free) + garbled + sum(map(len, unprinted))) / max(total, 1)
    uncovered = dict.fromkeys(stream.lines[stream.line_at[place]].text for place in free)
    letters = "".join(stream.letters[place] for place in free[:30])
    unwritten = f"{letters} in: {' | '.join(uncovered)}" if len(free) > garbled else ""
    return Agreement(max(score, 0.0), " ".join(dict.fromkeys(unprinted)), unwritten)


def is_in_order(fragments: list[Fragment], stream: Stream) -> bool:
    """Whether a page's running text was aligned as it is read, and not only found somewhere."""
    words = [one for fragment in fragments for one in fragment.placed if _is_firm(one.atom)]
    lines = [stream.lines[stream.line_at[places[0]]] for _, places in words if places[0] >= 0]
    misplaced = sum(len(atom.letters) for atom, places in words if UNMATCHED in places)
    return misplaced <= _MISPLACED_LETTERS and not any(starmap(_goes_up, pairwise(lines)))


def _is_firm(atom: Atom) -> bool:
    return atom.kind == "text" and len(atom.letters) > 2 and not atom.style.is_generated


def _goes_up(line: Line, following: Line) -> bool:
    """Within one column, that is."""
    overlap = min(line.box[2], following.box[2]) - max(line.box[0], following.box[0])
    is_long = min(len(line.letters), len(following.letters)) > 5
    return is_long and overlap > 0 and following.baseline < line.baseline - 2 * line.size


def _numbers_apart(atom: Atom) -> list[Atom]:
    """The digits of a number keep their order, even in a formula."""
    numbers, rest = [], atom.letters
    for number in _NUMBER.findall(atom.text) if atom.kind == "math" else ():
        if (digits := number.replace(".", "")) in rest:
            numbers.append(Atom(number, letters=digits))
            rest = rest.replace(digits, "", 1)
    return [*numbers, replace(atom, letters=rest)]


def _is_word(atom: Atom) -> bool:
    return atom.kind == "text" and (atom.letters.isascii() or len(atom.letters) > 3)


def _without_matches(
    atoms: list[Atom], free: list[int], stream: Stream
) -> tuple[list[Atom], list[int]]:
    target = "".join(stream.letters[place] for place in free)
    starts = set(stream.starts)
    line_starts = {index for index, place in enumerate(free) if place in starts}
    where = match("".join(atom.letters for atom in atoms), target, (20, 10, 5, 3), line_starts)
    left, used, start = [], set[int](), 0
    for atom in atoms:
        places = where[start : start + len(atom.letters)]
        start += len(places)
        if UNMATCHED in places or places[-1] - places[0] >= len(places):
            left.append(atom)
        else:
            used.update(places)
    return left, [place for index, place in enumerate(free) if index not in used]

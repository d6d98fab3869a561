"""Hold a page's markup against the page's own text, whatever the order of either."""

from collections import defaultdict
from typing import NamedTuple

from nougat_ray.corpus.papers.manuscript import Atom, Passage
from nougat_ray.corpus.papers.matching import UNMATCHED, match
from nougat_ray.corpus.papers.printed import Line, Stream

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

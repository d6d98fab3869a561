"""Lay passages over the printed lines, and cut them where the page changes."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

from nougat_ray.corpus.papers import letters
from nougat_ray.corpus.papers.manuscript import Atom, Passage
from nougat_ray.corpus.papers.matching import UNMATCHED, match
from nougat_ray.corpus.papers.printed import Stream

_UNBROKEN = ("row", "formula", "code", "heading")


class Placed(NamedTuple):
    atom: Atom
    places: list[int]  # Of each of its letters in the stream.


@dataclass(slots=True)
class Fragment:
    """What one page has of a passage."""

    passage: Passage
    placed: list[Placed]
    page: int = 0  # Unknown.
    is_start: bool = True

    @property
    def found(self) -> list[int]:
        return [place for _, places in self.placed for place in places if place != UNMATCHED]

    @property
    def letters(self) -> str:
        return "".join(atom.letters for atom, _ in self.placed)

    def to_passage(self, atoms: list[Atom]) -> Passage:
        goes_on = not self.is_start and self.passage.kind != "caption"
        return replace(
            self.passage, atoms=atoms, kind="paragraph" if goes_on else self.passage.kind
        )


def paginate(passages: list[Passage], stream: Stream, default_page: int) -> list[Fragment]:
    source = "".join(passage.letters for passage in passages)
    where = match(source, stream.letters, line_starts=set(stream.starts))
    pieces, start = [], 0
    for passage in passages:
        placed = []
        for atom in passage.atoms:
            end = start + len(atom.letters)
            placed += _hyphenated(Placed(atom, where[start:end]), stream)
            start = end
        groups = [placed] if passage.kind in _UNBROKEN else [[one] for one in placed]
        pieces += [Fragment(passage, group, 0, index == 0) for index, group in enumerate(groups)]
    _assign_pages(pieces, stream, default_page)
    fragments = []
    for _, run in groupby(pieces, lambda piece: (id(piece.passage), piece.page)):
        same = list(run)
        fragments.append(replace(same[0], placed=[one for piece in same for one in piece.placed]))
    return fragments


def _hyphenated(word: Placed, stream: Stream) -> list[Placed]:
    """A word that is broken between two pages is written as each of them prints it."""
    atom, places = word
    if atom.kind != "text" or len(places) < 2 or UNMATCHED in places:
        return [word]
    if stream.page_at(places[0]) == stream.page_at(places[-1]):
        return [word]
    for cut in range(1, len(atom.text)):
        count = len(letters.of_text(atom.text[:cut]))
        if not 0 < count < len(places):
            continue
        last, following = places[count - 1], places[count]
        if stream.page_at(last) != stream.page_at(following):
            is_hyphenated = stream.lines[stream.line_at[last]].text.endswith(("-", "\u2010"))
            head = replace(atom, text=atom.text[:cut], letters=atom.letters[:count])
            tail = replace(atom, text=atom.text[cut:], letters=atom.letters[count:])
            hyphen = [Placed(Atom("-", style=atom.style), [])] * is_hyphenated
            return [Placed(head, places[:count]), *hyphen, Placed(tail, places[count:])]
    return [word]


def _assign_pages(pieces: list[Fragment], stream: Stream, default_page: int) -> None:
    known = []
    for index, piece in enumerate(pieces):
        if found := piece.found:
            piece.page = stream.page_at(found[len(found) // 2])
            known.append(index)
    for before, after in pairwise(known):
        cut = after
        if pieces[before].page != pieces[after].page:
            cut = before + _best_cut(pieces[before : after + 1], stream)
        for index in range(before + 1, after):
            pieces[index].page = pieces[before if index < cut else after].page
    page = pieces[known[0]].page if known else default_page
    for piece in pieces:
        page = piece.page = piece.page or page


def _best_cut(pieces: list[Fragment], stream: Stream) -> int:
    """Only the first and last piece were found. Share the rest by the letters that are spare."""
    spare = range(pieces[0].found[-1] + 1, pieces[-1].found[0])
    foot, head = (
        Counter(stream.letters[place] for place in spare if stream.page_at(place) == piece.page)
        for piece in (pieces[0], pieces[-1])
    )
    between = pieces[1:-1]
    kept, moved = _fits(between, foot), _fits(between[::-1], head)[::-1]

    def merit(cut: int) -> tuple[int, bool, bool, int]:
        starts_passage = pieces[cut].is_start
        follows_space = pieces[cut - 1].placed[-1].atom.text == " "
        return (
            kept[cut - 1] + moved[cut - 1],
            starts_passage,
            follows_space and not starts_passage,
            (-cut if starts_passage else cut),
        )

    return max(range(1, len(pieces)), key=merit)


def _fits(pieces: list[Fragment], spare: Counter[str]) -> list[int]:
    """How many letters of the first n pieces the spare ones supply, for each n."""
    totals = [0]
    for piece in pieces:
        supplied = Counter(piece.letters) & spare
        spare.subtract(supplied)
        totals.append(totals[-1] + supplied.total())
    return totals

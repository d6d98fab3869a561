"""Take labels, citations and unpunctuated references from the page, as it prints them.

The source says that it cites something; the class file or the publisher says how that looks.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from nougat_ray.corpus.papers.manuscript import PLAIN, Atom, Passage, Style, words
from nougat_ray.corpus.papers.matching import UNMATCHED
from nougat_ray.corpus.papers.mathml import script
from nougat_ray.corpus.papers.paging import Fragment, Placed
from nougat_ray.corpus.papers.printed import Face, Line, Stream
from nougat_ray.markup.layout.wrapping import unwrap

_Point = tuple[int, int]  # A line of the stream, and an index in its text.
_Stretch = tuple[str, list[Face]]
_OPEN_ADDRESS = re.compile(r"(?:https?:|www\.|\b10\.\d{4})(?:\S*[/._:=-])?$")
_EQUATION_NUMBER = re.compile(r"(?:^|[ ,.])\(((?:[A-Z]+\.?)?\d[\d.-]*[a-z]?)\)$")
_LABEL = re.compile(r"(?i)(?:fig(?:ure)?|tab(?:le)?|algorithm)\.? ?(?:[A-Z]?\.?\d|[IVXL]+\b)")
_NUMBER_WITHIN = 10  # Lines after the last that has some of the formula.
_STOCK_HEADING = re.compile(
    r"abstract|summary|acknowledge?ments?|bibliography|(?:references|literature|works)(?:cited)?"
)
_LONGER_BY = 40  # Letters that the page may have beyond twice those of the source.
_LAST_LINES = 2  # Of a reference, which may hold only what the source leaves to the publisher.


class Reprinter:
    def __init__(self, fragments: list[Fragment], stream: Stream) -> None:
        self.stream = stream
        self.firm: set[int] = set()
        self.numbers: set[Line] = set()
        self.used: set[Line] = set()  # The lines that text was taken from.
        votes: defaultdict[int, Counter[int]] = defaultdict(Counter)
        for fragment in fragments:
            for atom, places in fragment.placed:
                if not atom.style.is_generated and UNMATCHED not in places:
                    self.firm.update(places)
            for place in fragment.found:
                votes[stream.line_at[place]][id(fragment)] += 1
        self.owners = {
            index: owner
            for index, vote in votes.items()
            for owner, count in vote.most_common(1)
            if count >= 0.3 * len(stream.lines[index].letters)
        }

    def passage(self, fragment: Fragment) -> Passage:
        placed = fragment.placed
        if fragment.passage.kind == "formula":
            return fragment.to_passage([placed[0].atom, *words(self._number(fragment))])
        is_unprinted = _is_open(placed) and len(fragment.found) < 0.7 * len(fragment.letters)
        if is_unprinted and fragment.passage.kind == "heading":
            return fragment.to_passage(self._stock_heading(fragment.page))
        if is_unprinted and fragment.passage.kind == "paragraph":
            return fragment.to_passage([])
        runs = [list(run) for _, run in groupby(placed, lambda one: _is_open([one]))]
        atoms: list[Atom] = []
        start = 0
        for run in runs:
            written = [atom for atom, _ in run]
            if any(atom.style.is_generated for atom in written):
                written = self._printed(fragment, start, start + len(run)) or written
            atoms += written
            start += len(run)
        return fragment.to_passage(atoms)

    def _number(self, formula: Fragment) -> str:
        """Classes count equations in ways that LaTeXML does not know."""
        number = "".join(atom.text for atom, _ in formula.placed[1:])
        found = [self.stream.line_at[p] for p in formula.placed[0].places if p != UNMATCHED]
        if not found or not any(map(str.isdigit, number)):
            return number
        nearby = self.stream.lines[max(found[0] - 1, 0) : found[-1] + _NUMBER_WITHIN]
        if any(line.text.startswith(f"({number})") for line in nearby[:2]):
            return number  # On the left.
        for line in nearby[1:]:
            if line not in self.numbers and (printed := _EQUATION_NUMBER.search(line.text)):
                self.numbers.add(line)
                return printed[1]
        return number

    def _stock_heading(self, page: int) -> list[Atom]:
        """This class prints another word than LaTeXML does, or none."""
        for index, line in enumerate(self.stream.lines):
            is_free = line.page == page and index not in self.owners and line not in self.used
            if is_free and _STOCK_HEADING.fullmatch(line.letters):
                self.used.add(line)
                return words(line.text.rstrip(".:"))
        return []

    def _printed(self, fragment: Fragment, start: int, end: int) -> list[Atom] | None:
        placed = fragment.placed
        own = [atom for atom, _ in placed[start:end]]
        first = self._edge(fragment, range(start - 1, -1, -1), is_left=True)
        last = self._edge(fragment, range(end, len(placed)), is_left=False)
        if first is None or last is None or first > last or last[0] - first[0] > 40:
            return None
        lines = self.stream.lines[first[0] : last[0] + 1]
        stretches = [(line.text, line.faces) for line in lines]
        stretches[-1] = (lines[-1].text[: last[1]], lines[-1].faces[: last[1]])
        stretches[0] = (stretches[0][0][first[1] :], stretches[0][1][first[1] :])
        wording = "".join(atom.text for atom in own)
        atoms = transcribe(stretches, wording)
        if atoms is None or any(line.page != fragment.page for line in lines):
            return None
        ours, theirs = ("".join(atom.letters for atom in side) for side in (own, atoms))
        if len(theirs) > 2 * len(ours) + _LONGER_BY or self._holds_firm(first, last):
            return None
        self.used.update(lines)
        if _squeezed(own) == _squeezed(atoms):
            return None
        # A PDF can slant an upright font without saying so.
        slanted = {atom.letters for atom in own if atom.style.is_italic and len(atom.letters) > 3}
        atoms = [
            replace(atom, style=Style(atom.style.is_bold, True))
            if atom.letters in slanted
            else atom
            for atom in atoms
        ]
        if fragment.passage.kind == "heading":
            atoms = [replace(atom, style=PLAIN) for atom in atoms]
            while end == len(placed) and atoms and not atoms[-1].text.strip(" .:—–"):
                atoms.pop()
        # Where a line or a formula ends, the page shows no space.
        before, after = ([Atom(" ")] * (side.text == " ") for side in _ends(own))
        return before + atoms + after or [Atom("")]

    def _edge(self, fragment: Fragment, outwards: range, is_left: bool) -> _Point | None:
        """Where the printed text ends that lies between the run and its neighbour."""
        stream = self.stream
        for index in outwards:
            atom, places = fragment.placed[index]
            if not places:
                continue
            if UNMATCHED in places and atom.kind == "text":
                return None
            if (place := places[-1 if is_left else 0]) == UNMATCHED:
                return None
            line, column = stream.line_at[place], stream.column_at(place) + is_left
            if atom.kind != "text" or index != outwards.start:  # Its signs are not ours.
                text = stream.lines[line].text
                if is_left:
                    column += len(re.match(r"\S*", text[column:])[0])  # type: ignore[index]
                else:
                    column = text.rfind(" ", 0, column) + 1
            return line, column
        found = [place for place in fragment.found if stream.page_at(place) == fragment.page]
        if not found or (outwards and fragment.passage.kind == "row"):
            return None
        return self._start(fragment, found) if is_left else self._end(fragment, found)

    def _start(self, fragment: Fragment, found: list[int]) -> _Point:
        lines = self._lines(fragment, found)
        if fragment.passage.kind == "caption":  # The figure's own text may come just before.
            firm = [self.stream.line_at[place] for place in found if place in self.firm]
            near = range(max(min(firm or lines) - 1, 0), min(firm or lines) + 1)
            labelled = [index for index in near if _LABEL.match(self.stream.lines[index].text)]
            lines = labelled[-1:] or firm or lines
        return min(lines), 0

    def _end(self, fragment: Fragment, found: list[int]) -> _Point:
        stream = self.stream
        index = max(self._lines(fragment, found))
        if fragment.passage.kind == "reference":
            for _ in range(_LAST_LINES):
                if index + 1 in self.owners or not _runs_on(stream.lines[index : index + 2]):
                    break
                index += 1
        else:  # A heading may run in.
            for place in range(found[-1] + 1, stream.starts[index + 1]):
                if place in self.firm:
                    return index, stream.column_at(place)
        return index, len(stream.lines[index].text)

    def _lines(self, fragment: Fragment, found: list[int]) -> list[int]:
        touched = [self.stream.line_at[place] for place in found]
        return [
            index
            for index, place in zip(touched, found, strict=True)
            if place in self.firm or self.owners.get(index) == id(fragment)
        ] or touched[len(touched) // 2 :][:1]

    def _holds_firm(self, first: _Point, last: _Point) -> bool:
        stream = self.stream
        return any(
            place in self.firm and first <= (stream.line_at[place], stream.column_at(place)) < last
            for place in range(stream.starts[first[0]], stream.starts[last[0] + 1])
        )


def transcribe(stretches: list[_Stretch], known: str = "") -> list[Atom] | None:
    """Return consecutive lines as atoms, unless they hold math or glyphs without a meaning."""
    characters = list(_unwrapped(stretches, known))
    if any(
        unicodedata.category(character) in ("Cc", "Co", "Sk", "Lm")
        or character == "\ufffd"
        or (face.is_math and character.isalpha())
        for character, face in characters
    ):
        return None
    atoms = []
    for face, run in groupby(characters, lambda pair: pair[1]._replace(is_math=False)):
        text = "".join(character for character, _ in run)
        text = re.sub("[\ufb00-\ufb06]", lambda fi: unicodedata.normalize("NFKC", fi[0]), text)
        if face.script and text.strip():
            atoms += [Atom(" ")] * text[0].isspace() + [script(text, face.script)]
            atoms += [Atom(" ")] * text[-1].isspace()
        else:
            style = Style(face.is_bold, face.is_italic and not face.is_math)
            atoms += words(re.sub(r"\s+", " ", text), style)
    return atoms


def _unwrapped(stretches: list[_Stretch], known: str) -> Iterator[tuple[str, Face]]:
    for (text, faces), (following, _) in pairwise([*stretches, ("", [])]):
        joint = text + " " * (text is not stretches[-1][0] or bool(following))
        if _OPEN_ADDRESS.search(text[-200:]) and not following[:1].isupper():
            joint = text
        elif text.strip() and following.strip():
            joined = unwrap([[text, following], [known or "."]])[0]
            joint = joined[: len(joined) - len(following)]
        yield from zip(joint, [*faces, *faces[-1:], Face()], strict=False)


def _is_open(placed: list[Placed]) -> bool:
    return all(
        atom.style.is_generated or (atom.kind == "text" and not atom.letters) for atom, _ in placed
    )


def _ends(atoms: list[Atom]) -> tuple[Atom, Atom]:
    shown = [atom for atom in atoms if atom.text] or atoms
    return shown[0], shown[-1]


def _squeezed(atoms: list[Atom]) -> str:
    text = "".join(atom.letters if atom.kind == "math" else atom.text for atom in atoms)
    return "".join(text.casefold().split())


def _runs_on(lines: list[Line]) -> bool:
    if len(lines) < 2 or lines[0].page != lines[1].page:
        return False
    return 0 < lines[1].baseline - lines[0].baseline < 1.7 * lines[0].size

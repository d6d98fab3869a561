"""A paper as its source has it, in pieces small enough to lay beside the PDF."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nougat_ray.corpus.papers import letters

_ATOM = re.compile(r"[^\W_]+|\s+|.")
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200d\u2060-\u2064\ufeff]")

PassageKind = Literal[
    "paragraph", "heading", "item", "reference", "formula", "code", "row", "caption"
]


class Style(NamedTuple):
    is_bold: bool = False
    is_italic: bool = False
    # The class file or the publisher words labels and citations, so the page has the last word.
    is_generated: bool = False


PLAIN = Style()
GENERATED = Style(is_generated=True)


@dataclass(frozen=True, slots=True)
class Atom:
    """A word, space, sign or formula. `syntax` is only markup; `lost` is what the source lacks."""

    text: str
    kind: Literal["text", "math", "syntax", "lost"] = "text"
    style: Style = PLAIN
    letters: str = ""
    note: int | None = None  # The index of the insert that this is the mark of.


AS_PRINTED = Atom("", style=GENERATED)  # Stands for any label that the page has at this place.


@dataclass(slots=True)
class Passage:
    kind: PassageKind
    atoms: list[Atom] = field(default_factory=list)
    level: int = 0  # Of a heading, or the depth of an item.
    columns: str = ""  # The column specification, which a row has.
    is_header: bool = False
    is_first: bool = False  # Of the rows of a table or the lines of a listing.

    @property
    def letters(self) -> str:
        return "".join(atom.letters for atom in self.atoms)


@dataclass(slots=True)
class Insert:
    """What the page may hold anywhere. An aside, such as keywords, stays where it is printed."""

    kind: Literal["figure", "table", "algorithm", "footnote", "aside"]
    passages: list[Passage]


@dataclass(slots=True)
class Manuscript:
    body: list[Passage] = field(default_factory=list)
    inserts: list[Insert] = field(default_factory=list)
    credits: str = ""  # Authors, addresses, dates and licence, which every journal sets its way.


def words(text: str, style: Style = PLAIN) -> list[Atom]:
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return [
        Atom(" " * len(part) if part.isspace() else part, "text", style, letters.of_text(part))
        for part in _ATOM.findall(text)
    ]


def math(tex: str, style: Style = PLAIN) -> Atom:
    return Atom(tex, "math", style, letters.of_tex(tex))


def footnote_label(mark: str) -> list[Atom]:
    return [Atom("Footnote ", "syntax"), *words(mark or "*"), Atom(": ", "syntax")]


class Draft:
    """Gathers passages while a reader walks its tree."""

    def __init__(self, is_flat: bool = False) -> None:
        self.passages: list[Passage] = []
        self._is_flat = is_flat  # In a cell, a caption or a note, blocks only leave a space.
        self._open = Passage("paragraph")
        self._is_waiting = False
        self._interrupted: Passage | None = None

    def begin(self, kind: PassageKind, level: int = 0, is_first: bool = False) -> None:
        self._is_waiting = False
        self.end()
        if not self._is_flat:
            self._open = Passage(kind, level=level, is_first=is_first)

    def run_in(self) -> None:
        """Let the next text join the label just written, whatever block it is in."""
        self.text(" ")
        self._is_waiting = True

    def interrupt(self) -> None:
        """A float stood here, perhaps in the middle of a sentence."""
        self._interrupted = self.passages[-1] if self.passages else None

    def text(self, text: str | None, style: Style = PLAIN) -> None:
        for atom in words(text or "", style):
            self.add(atom)

    def add(self, atom: Atom) -> None:
        atoms = self._open.atoms
        if not atom.text.isspace():
            self._is_waiting = False
            atoms.append(atom)
        elif self._open.kind == "code":
            atoms.append(atom)
        elif atoms and not atoms[-1].text.isspace():
            atoms.append(Atom(" ", style=atom.style))

    def extend(self, passages: list[Passage]) -> None:
        """Add whole passages."""
        self.begin("paragraph")
        if not self._is_flat:
            self.passages += passages
            return
        for passage in passages:
            for atom in [*passage.atoms, Atom(" ")]:
                self.add(Atom(" ") if atom.kind == "syntax" else atom)

    def end(self) -> None:
        if self._is_flat:
            self.text(" ")
        elif not self._is_waiting:
            self.finish()

    def finish(self) -> list[Passage]:
        atoms = self._open.atoms
        while atoms and atoms[-1].text.isspace():
            atoms.pop()
        if self._resumes():
            self.passages[-1].atoms += [Atom(" "), *atoms]
            self._interrupted = None
        elif any(atom.text or atom.kind == "lost" for atom in atoms):
            self.passages.append(self._open)
        self._open = Passage("paragraph")
        return self.passages

    def _resumes(self) -> bool:
        before, after = self._interrupted, self._open
        if not (before and after.atoms and before is self.passages[-1]):
            return False
        is_prose = before.kind == after.kind == "paragraph"
        return is_prose and before.atoms[-1].text not in ".!?" and after.atoms[0].text.islower()

    def atoms(self) -> list[Atom]:
        return [atom for passage in self.finish() for atom in passage.atoms]

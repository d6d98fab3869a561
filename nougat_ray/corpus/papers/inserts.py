"""Find the page of each float, footnote and aside among the lines that the body leaves."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from string import digits

from nougat_ray.corpus.papers.manuscript import Insert, Passage, footnote_label
from nougat_ray.corpus.papers.paging import paginate
from nougat_ray.corpus.papers.printed import Line, Stream
from nougat_ray.corpus.papers.reprinting import Reprinter, transcribe

_STRETCH = 8
_SHORT = 16  # With fewer letters there is too little to align, so a whole line is looked for.
_COMMONEST = 30  # A stretch that more pages have says nothing.
_RUN_OVER = 10  # Stretches that a neighbouring page must add to hold part of an insert.
_CONTINUED = re.compile(r"(?i)tab(?:le|\.) ?\w{1,4}\W+cont")


@dataclass(slots=True)
class Printed:
    """What one page has of an insert."""

    index: int
    insert: Insert
    page: int
    lines: list[Line]
    mark: str = ""  # Of a footnote, as the page has it: the source may count differently.


def covered(stream: Stream, places: set[int]) -> list[Line]:
    counts = Counter(stream.line_at[place] for place in places if place >= 0)
    return [line for i, line in enumerate(stream.lines) if 2 * counts[i] >= len(line.letters)]


def place_inserts(inserts: list[Insert], spare: list[Line]) -> Iterator[Printed]:
    """One that is found nowhere is left out, and a page that does print it then fails its check."""
    finder = _Finder(spare)
    for index, insert in enumerate(inserts):
        if pages := finder.pages(insert):
            stream = Stream(line for page in sorted(pages) for line in finder.free(page))
            for part in _lay_out(index, insert, stream, pages[0]):
                finder.taken.update(part.lines)
                yield part


class _Finder:
    def __init__(self, spare: list[Line]) -> None:
        self.taken: set[Line] = set()
        self.lines = {page: list(own) for page, own in groupby(spare, lambda line: line.page)}
        self.short: defaultdict[str, deque[Line]] = defaultdict(deque)
        self.pages_of: defaultdict[str, set[int]] = defaultdict(set)
        for line in spare:
            self.short[_unmarked(line)].append(line)
        for page, own in self.lines.items():
            for stretch in _stretches("".join(line.letters for line in own)):
                self.pages_of[stretch].add(page)

    def free(self, page: int) -> list[Line]:
        return [line for line in self.lines[page] if line not in self.taken]

    def pages(self, insert: Insert) -> list[int]:
        """The page of its caption or its start, and then those that it runs over."""
        whole = "".join(passage.letters for passage in insert.passages)
        captions = "".join(p.letters for p in insert.passages if p.kind == "caption")
        sign = captions or whole[:300]
        if len(sign) < _SHORT and (same := self.short.get(sign.lstrip(digits) or "-")):
            while same and same[0] in self.taken:
                same.popleft()
            if same:
                return self._run_over(same[0].page, whole)
        votes: Counter[int] = Counter()
        for weight, text in ((100, sign), (1, whole)):
            for stretch in _stretches(text):
                if len(pages := self.pages_of.get(stretch, ())) <= _COMMONEST:
                    votes.update(dict.fromkeys(pages, weight))
        home = min(votes, key=lambda page: (-votes[page], page), default=0)
        # The label may be worded or numbered otherwise, which is most of a short caption.
        atoms = [atom for passage in insert.passages for atom in passage.atoms]
        unlabelled = "".join(atom.letters for atom in atoms if not atom.style.is_generated)
        is_there = any(
            sum(home in self.pages_of.get(stretch, ()) for stretch in own) > 0.3 * len(own)
            for own in map(_stretches, (sign, unlabelled[:300], whole[:300]))
        )
        return self._run_over(home, whole) if is_there else []

    def _run_over(self, home: int, letters: str) -> list[int]:
        found = [home]
        missing = {s for s in _stretches(letters) if home not in self.pages_of.get(s, ())}
        for step in (1, -1):
            page = home + step
            while page in self.lines:
                there = missing & _stretches("".join(line.letters for line in self.free(page)))
                if len(there) < min(_RUN_OVER, max(len(missing) // 3, 3)):
                    break
                missing -= there
                found.append(page)
                page += step
        return found


def _stretches(letters: str) -> set[str]:
    return {letters[start : start + _STRETCH] for start in range(len(letters) - _STRETCH + 1)}


def _unmarked(line: Line) -> str:
    return line.letters.removeprefix(_mark(line)).lstrip(digits)


def _lay_out(index: int, insert: Insert, stream: Stream, home: int) -> Iterator[Printed]:
    # A float's parts are printed in any order: the caption may be above or below.
    parts = [insert.passages]
    if insert.kind not in ("aside", "footnote"):
        runs = groupby(insert.passages, lambda p: id(p) if p.kind == "caption" else p.kind == "row")
        parts = [list(run) for _, run in runs]
    pages: defaultdict[int, list[Passage]] = defaultdict(list)
    places: set[int] = set()
    short = (p.letters for p in insert.passages if p.kind != "row" and len(p.letters) < _SHORT)
    labels = {letters.lstrip(digits) for letters in short} - {""}
    candidates = ([ln for ln in stream.lines if _unmarked(ln) == label] for label in labels)
    lines = {line for same in candidates for line in same[:1]}
    for part in parts:
        fragments = paginate(part, stream, home)
        reprinter = Reprinter(fragments, stream)
        for fragment in fragments:
            pages[fragment.page].append(reprinter.passage(fragment))
            places.update(fragment.found)
        lines |= reprinter.used
    lines.update(covered(stream, places))
    if not lines:
        return  # An earlier one with the same words took them.
    header = [passage for passage in insert.passages if passage.is_header]
    for page, passages in pages.items():
        own = [line for line in stream.lines if line.page == page]
        if page > min(pages) and passages[0].kind == "row":
            passages = _continued(passages, header, own)
            repeated = "".join(passage.letters for passage in header)
            lines |= {ln for ln in own if ln.letters in repeated or _CONTINUED.match(ln.text)}
        own = [line for line in own if line in lines]
        mark = _mark(own[0]) if insert.kind == "footnote" and own and page == min(pages) else ""
        if mark:
            atoms = passages[0].atoms
            ends = [at for at, atom in enumerate(atoms) if atom.kind == "syntax"][1:2]
            text = atoms[ends[0] + 1 :] if ends else atoms
            passages = [Passage("paragraph", footnote_label(mark) + text)]
        if insert.kind == "footnote" and page > min(pages):
            # Nougat's mark for a note that has none, or its rest would pass for running text.
            passages = [Passage("paragraph", footnote_label("†") + passages[0].atoms)]
        yield Printed(index, Insert(insert.kind, passages), page, own, mark)


def _mark(line: Line) -> str:
    raised = takewhile(lambda pair: pair[1].script, zip(line.text, line.faces, strict=True))
    mark = "".join(character for character, _ in raised).strip()
    return mark if mark.isalnum() or mark.strip("∗*†‡§¶") == "" else ""


def _continued(rows: list[Passage], header: list[Passage], lines: list[Line]) -> list[Passage]:
    """A table that runs over repeats its header, often under a caption of its own."""
    repeated = _stretches("".join(row.letters for row in header))
    printed = _stretches("".join(line.letters for line in lines))
    if not rows[0].is_header and 2 * len(repeated & printed) > len(repeated):
        rows = header + rows
    captions = [
        Passage("caption", atoms)
        for line in lines
        if _CONTINUED.match(line.text) and (atoms := transcribe([(line.text, line.faces)]))
    ]
    return [replace(rows[0], is_first=True), *rows[1:], *captions[:1]]

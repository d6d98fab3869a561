"""Find the page of each float, footnote and aside among the lines that the body leaves."""

import re
from collections import Counter, defaultdict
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
    lines: defaultdict[int, list[Line]] = defaultdict(list)
    for line in spare:
        lines[line.page].append(line)
    pages_of: defaultdict[str, set[int]] = defaultdict(set)
    for page, own in lines.items():
        for stretch in _stretches("".join(line.letters for line in own)):
            pages_of[stretch].add(page)
    for index, insert in enumerate(inserts):
        if pages := _pages(insert, pages_of, lines):
            stream = Stream(line for page in sorted(pages) for line in lines[page])
            for part in _lay_out(index, insert, stream, pages[0]):
                taken = set(part.lines)
                lines[part.page] = [line for line in lines[part.page] if line not in taken]
                yield part


def _stretches(letters: str) -> set[str]:
    return {letters[start : start + _STRETCH] for start in range(len(letters) - _STRETCH + 1)}


def _pages(
    insert: Insert, pages_of: dict[str, set[int]], lines: dict[int, list[Line]]
) -> list[int]:
    """The page of its caption or its start, and then those that it runs over."""
    captions = [passage for passage in insert.passages if passage.kind == "caption"]
    whole = "".join(passage.letters for passage in insert.passages)
    sign = "".join(passage.letters for passage in captions) or whole[:300]
    if 0 < len(sign) < _SHORT:
        exact = (p for p, own in lines.items() if any(_is_line(insert, sign, ln) for ln in own))
        if page := next(exact, None):
            return [page]
    votes: defaultdict[int, float] = defaultdict(float)
    for weight, text in ((1.0, sign), (0.01, whole)):
        for stretch in _stretches(text):
            if len(pages := pages_of.get(stretch, ())) <= _COMMONEST:
                for page in pages:
                    votes[page] += weight
    home = min(votes, key=lambda page: (-round(votes[page], 3), page), default=0)
    if not home or votes[home] < 0.3 * len(_stretches(sign)):
        return []
    found = [home]
    missing = {stretch for stretch in _stretches(whole) if home not in pages_of.get(stretch, ())}
    for step in (1, -1):
        page = home + step
        while page in lines:
            there = missing & _stretches("".join(line.letters for line in lines[page]))
            if len(there) < min(_RUN_OVER, max(len(missing) // 3, 3)):
                break
            missing -= there
            found.append(page)
            page += step
    return found


def _is_line(insert: Insert, letters: str, line: Line) -> bool:
    mark = _mark(line) if insert.kind == "footnote" else ""
    return letters == line.letters or (
        bool(mark) and letters.lstrip(digits) == line.letters.removeprefix(mark).lstrip(digits)
    )


def _lay_out(index: int, insert: Insert, stream: Stream, home: int) -> Iterator[Printed]:
    # A float's parts are printed in any order: the caption may be above or below.
    parts = [insert.passages]
    if insert.kind not in ("aside", "footnote"):
        runs = groupby(insert.passages, lambda p: id(p) if p.kind == "caption" else p.kind == "row")
        parts = [list(run) for _, run in runs]
    pages: defaultdict[int, list[Passage]] = defaultdict(list)
    places: set[int] = set()
    labels = {p.letters for p in insert.passages if p.kind != "row" and len(p.letters) < _SHORT}
    lines = {line for line in stream.lines if any(_is_line(insert, s, line) for s in labels)}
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

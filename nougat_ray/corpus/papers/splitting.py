"""Give each page of a PDF its part of a manuscript, and accept those that agree exactly."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from math import inf
from statistics import median

from nougat_ray.corpus.papers import exempt, writing
from nougat_ray.corpus.papers.checking import compare, is_in_order
from nougat_ray.corpus.papers.credits import ON_OUTER_PAGES, Credits, Expectation
from nougat_ray.corpus.papers.inserts import Printed, covered, place_inserts
from nougat_ray.corpus.papers.manuscript import GENERATED, Atom, Insert, Manuscript, Passage, words
from nougat_ray.corpus.papers.matching import anchors, match
from nougat_ray.corpus.papers.mathml import script
from nougat_ray.corpus.papers.paging import paginate
from nougat_ray.corpus.papers.printed import Line, Sheet, Stream
from nougat_ray.corpus.papers.reprinting import Reprinter
from nougat_ray.corpus.records import PageMarkup, Rejection

_SURE_SIZES = (20, 10, 5)
_DETAIL = 200


@dataclass(slots=True)
class Page:
    lines: list[Line] = field(default_factory=list)  # All that the markup must cover, in order.
    inserts: list[Printed] = field(default_factory=list)
    body: list[tuple[Line | None, Passage]] = field(default_factory=list)  # With its first line.
    is_in_order: bool = True

    @property
    def running_text(self) -> list[Line]:
        in_inserts = {line for part in self.inserts for line in part.lines}
        return [line for line in self.lines if line not in in_inserts]


def survey(manuscript: Manuscript, sheets: list[Sheet]) -> dict[int, Page]:
    """Find each page's floats and notes, and leave out its running heads and figures' labels."""
    source = "".join(passage.letters for passage in manuscript.body)
    heads = exempt.running_heads(sheets)
    lines = _in_order_of(source, [ln for sheet in sheets for ln in sheet.lines if ln not in heads])
    stream = Stream(lines)
    places = match(source, stream.letters, _SURE_SIZES, set(stream.starts))
    in_body = set(covered(stream, set(places)))
    printed = list(place_inserts(manuscript.inserts, [ln for ln in lines if ln not in in_body]))
    margins = exempt.in_margins(sheets, in_body.union(*(part.lines for part in printed)))
    pages = {number: Page() for number in range(1, len(sheets) + 1)}
    for line in lines:
        if line not in margins:
            pages[line.page].lines.append(line)
    for part in printed:
        pages[part.page].inserts.append(part)
    for page, sheet in zip(pages.values(), sheets, strict=True):
        _drop_figure_text(page, sheet, in_body)
    return pages


def split(manuscript: Manuscript, sheets: list[Sheet]) -> Iterator[PageMarkup | Rejection]:
    pages = survey(manuscript, sheets)
    stream = Stream(line for page in pages.values() for line in page.running_text)
    parts = [part for page in pages.values() for part in page.inserts]
    marks = {part.index: part.mark for part in reversed(parts)}
    for part in parts:
        part.insert.passages = [_with_marks(passage, marks) for passage in part.insert.passages]
    fragments = paginate([_with_marks(passage, marks) for passage in manuscript.body], stream, 1)
    reprinter = Reprinter(fragments, stream)
    for fragment in fragments:
        first = next((stream.lines[stream.line_at[place]] for place in fragment.found), None)
        pages[fragment.page].body.append((first, reprinter.passage(fragment)))
    for number, own in groupby(fragments, lambda fragment: fragment.page):
        pages[number].is_in_order = is_in_order(list(own), stream)
    known = reprinter.used.union(covered(stream, {p for f in fragments for p in f.found}))

    credits = Credits(manuscript.credits)
    title_page = next((number for number, page in pages.items() if page.body), 1)
    for number, page in pages.items():
        unknown = [line for line in page.running_text if line not in known]
        is_outer = number in (title_page, title_page + 1, len(pages))
        expected = ON_OUTER_PAGES if is_outer else Expectation()
        if number == title_page and known:
            size = median(line.size for line in known)
            expected = expected._replace(above=_top_of_text(page), smaller_than=0.92 * size)
        _add_credits(page, credits.among(unknown, expected), expected.above)
        yield _judge(number, page)


def _with_marks(passage: Passage, marks: dict[int, str]) -> Passage:
    atoms: list[Atom] = []
    for note, run in groupby(passage.atoms, lambda atom: atom.note):
        if note is not None and note not in marks:
            atoms += [replace(atom, style=GENERATED) for atom in run]
        else:
            mark = "" if note is None else marks[note]
            printed = [script(mark, "^")] if mark.isalpha() else words(mark)
            atoms += [replace(atom, note=note) for atom in printed] or run
    return replace(passage, atoms=atoms)


def _in_order_of(source: str, lines: list[Line]) -> list[Line]:
    """Sort each page's blocks as the source has them, since a PDF may draw them in any order."""
    stream = Stream(lines)
    starts = defaultdict(list)
    ranges = range(len(source)), range(len(stream.letters))
    for start, place in anchors(source, stream.letters, _SURE_SIZES[0], *ranges):
        starts[stream.lines[stream.line_at[place]]].append(start)
    blocks: list[tuple[int, float, list[Line]]] = []
    position = 0.0
    for (page, _), run in groupby(stream.lines, lambda line: (line.page, line.block)):
        block = list(run)
        found = [start for line in block for start in starts[line]]
        if blocks and blocks[-1][0] != page:
            position = 0.0
        if len(found) > max(20, 0.4 * sum(len(line.letters) for line in block)):
            position = median(found)
        blocks.append((page, position, block))
    return [line for *_, block in sorted(blocks, key=lambda block: block[:2]) for line in block]


def _drop_figure_text(page: Page, sheet: Sheet, in_body: set[Line]) -> None:
    figures = [part for part in page.inserts if part.insert.kind == "figure"]
    if not figures:
        return
    captions = {line for part in figures for line in part.lines}
    others = {line for part in page.inserts for line in part.lines} - captions
    text = [line for line in page.lines if line in in_body or line in others]
    known = captions.union(text)
    unknown = [line for line in page.lines if line not in known]
    labels = set(exempt.in_figures(sheet, text, captions, unknown))
    page.lines = [line for line in page.lines if line not in labels]


def _title(page: Page) -> tuple[int, Line] | None:
    """Its index in the body, and its first line."""
    titles = (
        (index, line)
        for index, (line, passage) in enumerate(page.body)
        if line and passage.kind == "heading" and passage.level == 1
    )
    return next(titles, None)


def _top_of_text(page: Page) -> float:
    """Where the first text after the title starts."""
    if not (title := _title(page)):
        return 0.0
    lines = [line for line, _ in page.body[title[0] + 1 :] if line]
    lines += [line for part in page.inserts for line in part.lines]
    return min((line.box[1] + 2 for line in lines), default=inf)


def _add_credits(page: Page, credits: Iterable[tuple[list[Line], Passage]], top: float) -> None:
    title = _title(page)
    above: list[tuple[Line | None, Passage]] = []
    below: list[tuple[Line | None, Passage]] = []
    for lines, passage in credits:
        if not title or lines[0].box[3] > top:
            page.inserts.append(Printed(-1, Insert("aside", [passage]), lines[0].page, lines))
        else:
            (above if lines[0].box[1] < title[1].box[1] else below).append((None, passage))
    if title:
        page.body[title[0] : title[0] + 1] = [*above, page.body[title[0]], *below]


def _judge(number: int, page: Page) -> PageMarkup | Rejection:
    passages = [passage for _, passage in page.body]
    passages += [passage for part in page.inserts for passage in part.insert.passages]
    if not page.lines:
        return Rejection(number, "no text on the page")
    if not any(passage.letters for passage in passages):
        return Rejection(number, "page not in the source", page.lines[0].text[:_DETAIL])
    if any(atom.kind == "lost" for passage in passages for atom in passage.atoms):
        return Rejection(number, "formula or table without markup")
    agreement = compare(passages, page.lines)
    if agreement.unprinted:
        return Rejection(number, "markup has more than the page", agreement.unprinted[:_DETAIL])
    if agreement.unwritten:
        return Rejection(number, "page has more than the markup", agreement.unwritten[:_DETAIL])
    if not page.is_in_order:
        return Rejection(number, "text in another order")
    markup = _compose(page)
    if not writing.reads_back(markup, passages):
        return Rejection(number, "text that looks like markup")
    return PageMarkup(number, markup, agreement.score)


def _compose(page: Page) -> str:
    """Asides stay where they are printed, notes follow their marks, and floats come last."""
    order = {line: index for index, line in enumerate(page.lines)}
    positions = [-1]
    for line, _ in page.body:
        positions.append(max(positions[-1], order.get(line, -1) if line else -1))
    marks = {atom.note: i for i, (_, passage) in enumerate(page.body) for atom in passage.atoms}
    following: defaultdict[int, list[Passage]] = defaultdict(list)
    floats = []

    def position(part: Printed) -> int:
        return min((order[line] for line in part.lines if line in order), default=len(order))

    for part in sorted(page.inserts, key=position):
        if part.insert.kind == "aside":
            following[bisect_right(positions, position(part)) - 2] += part.insert.passages
        elif part.insert.kind == "footnote":
            following[marks.get(part.index, len(page.body))] += part.insert.passages
        else:
            floats.append(writing.write_insert(part.insert))
    text = following[-1]
    for index, (_, passage) in enumerate(page.body):
        text += [passage, *following[index]]
    text += following[len(page.body)]
    return "\n\n".join(filter(None, [writing.write(text), *floats]))

"""Give each page of a PDF its part of a manuscript, and accept those that agree exactly."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from statistics import median

from nougat_ray.corpus.papers import exempt, writing
from nougat_ray.corpus.papers.checking import compare
from nougat_ray.corpus.papers.credits import Credits
from nougat_ray.corpus.papers.inserts import Printed, covered, place_inserts
from nougat_ray.corpus.papers.manuscript import Manuscript, Passage
from nougat_ray.corpus.papers.matching import anchors, match
from nougat_ray.corpus.papers.paging import paginate
from nougat_ray.corpus.papers.printed import Line, Sheet, Stream
from nougat_ray.corpus.papers.reprinting import Reprinter
from nougat_ray.corpus.records import PageMarkup, Rejection

_SURE_SIZES = (20, 10, 5)
_DETAIL = 200


@dataclass(slots=True)
class _Page:
    lines: list[Line]  # All that the markup must cover, in reading order.
    body: list[tuple[Line | None, Passage]] = field(default_factory=list)  # With its first line.
    inserts: list[Printed] = field(default_factory=list)
    above: list[Passage] = field(default_factory=list)
    below: list[Passage] = field(default_factory=list)


def split(manuscript: Manuscript, sheets: list[Sheet]) -> Iterator[PageMarkup | Rejection]:
    source = "".join(passage.letters for passage in manuscript.body)
    heads = exempt.running_heads(sheets)
    lines = _in_order_of(source, [ln for sheet in sheets for ln in sheet.lines if ln not in heads])
    stream = Stream(lines)
    in_body = set(
        covered(stream, set(match(source, stream.letters, _SURE_SIZES, set(stream.starts))))
    )
    printed = list(place_inserts(manuscript.inserts, [ln for ln in lines if ln not in in_body]))
    in_inserts = {line for part in printed for line in part.lines}
    margins = exempt.in_margins(sheets, in_body | in_inserts)

    pages = {number: _Page([]) for number in range(1, len(sheets) + 1)}
    for line in lines:
        if line not in margins:
            pages[line.page].lines.append(line)
    for part in printed:
        pages[part.page].inserts.append(part)
    for page, sheet in zip(pages.values(), sheets, strict=True):
        _drop_figure_text(page, sheet, in_body)

    stream = Stream(ln for page in pages.values() for ln in page.lines if ln not in in_inserts)
    fragments = paginate(manuscript.body, stream, 1)
    reprinter = Reprinter(fragments, stream)
    for fragment in fragments:
        first = next((stream.lines[stream.line_at[place]] for place in fragment.found), None)
        pages[fragment.page].body.append((first, reprinter.passage(fragment)))
    known = in_inserts | set(covered(stream, {place for f in fragments for place in f.found}))
    known |= reprinter.used

    credits = Credits(manuscript.credits)
    title_page = next((number for number, page in pages.items() if page.body), 1)
    for number, page in pages.items():
        if number in (title_page, title_page + 1, len(pages)):
            _add_credits(page, credits, known, is_title_page=number == title_page)
        yield _judge(number, page)


def _in_order_of(source: str, lines: list[Line]) -> list[Line]:
    """Sort each page's blocks as the source has them, since a PDF may draw them in any order."""
    stream = Stream(lines)
    starts = defaultdict(list)
    ranges = range(len(source)), range(len(stream.letters))
    for start, place in anchors(source, stream.letters, _SURE_SIZES[0], *ranges):
        starts[stream.lines[stream.line_at[place]]].append(start)
    blocks, position = [], 0.0
    for (page, _), run in groupby(stream.lines, lambda line: (line.page, line.block)):
        block = list(run)
        found = [start for line in block for start in starts[line]]
        if blocks and blocks[-1][0] != page:
            position = 0.0
        if len(found) > max(20, 0.4 * sum(len(line.letters) for line in block)):
            position = median(found)
        blocks.append((page, position, block))
    return [line for *_, block in sorted(blocks, key=lambda block: block[:2]) for line in block]


def _drop_figure_text(page: _Page, sheet: Sheet, in_body: set[Line]) -> None:
    figures = [part for part in page.inserts if part.insert.kind == "figure"]
    if not figures:
        return
    captions = {line for part in figures for line in part.lines}
    others = {line for part in page.inserts for line in part.lines} - captions
    text = [line for line in page.lines if line in in_body or line in others]
    known = captions.union(text)
    labels = set(exempt.in_figures(sheet, text, [ln for ln in page.lines if ln not in known]))
    page.lines = [line for line in page.lines if line not in labels]


def _add_credits(page: _Page, credits: Credits, known: set[Line], is_title_page: bool) -> None:
    title = [
        line for line, passage in page.body if passage.level == 1 and passage.kind == "heading"
    ]
    starts = [line for line, _ in page.body if line and line not in title]
    starts += [line for part in page.inserts for line in part.lines]
    top = (
        min(line.box[1] for line in starts)
        if starts
        else max((line.box[3] for line in page.lines), default=0.0)
    )
    if not (is_title_page and title and title[0]):
        top = 0.0
    unknown = [line for line in page.lines if line not in known]
    over_title = []
    for lines, passage in credits.among(unknown, top + 2):
        if lines[0].box[1] >= top:
            page.below.append(passage)
        elif title[0] and lines[0].box[1] < title[0].box[1]:
            over_title.append(passage)
        else:
            page.above.append(passage)
    if top:
        after = 1 + next(i for i, (line, _) in enumerate(page.body) if line is title[0])
        page.body[after:after] = [(None, passage) for passage in page.above]
    page.above = over_title


def _judge(number: int, page: _Page) -> PageMarkup | Rejection:
    passages = [passage for _, passage in page.body] + page.above + page.below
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
    markup = _compose(page)
    if not writing.reads_back(markup, passages):
        return Rejection(number, "text that looks like markup")
    return PageMarkup(number, markup, agreement.score)


def _compose(page: _Page) -> str:
    """Asides stay where they are printed, notes follow their marks, and floats come last."""
    order = {line: index for index, line in enumerate(page.lines)}
    positions = [-1]
    for line, _ in page.body:
        positions.append(max(positions[-1], order.get(line, -1) if line else -1))
    marks = {atom.note: i for i, (_, passage) in enumerate(page.body) for atom in passage.atoms}
    following = defaultdict(list)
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
    text = page.above + following[-1]
    for index, (_, passage) in enumerate(page.body):
        text += [passage, *following[index]]
    text += following[len(page.body)] + page.below
    return "\n\n".join(filter(None, [writing.write(text), *floats]))

"""Parse Nougat's markup, a relative of Mathpix Markdown."""

import re
from collections.abc import Iterator

from nougat_ray.markup import tex
from nougat_ray.markup.blocks import Block, Code, Formula, Heading, ListItem, Paragraph
from nougat_ray.markup.mmd_inline import DISPLAY_MATH, EQUATION_NUMBER, INLINE_MATH, parse_inline
from nougat_ray.markup.tabular import parse_tabular

_STRUCTURE = re.compile(
    rf"""(?P<prose>{INLINE_MATH}|\\\\)         # nothing starts inside these
    | ^[ \t]*+```(?:(?P<language>[a-z+]+)\n)?(?P<code>.*?)(?:```|\Z)
    | (?:^\((?P<number_before>{EQUATION_NUMBER})\)\ ?)?
      (?P<formula>{DISPLAY_MATH})
      (?:\ ?\((?P<number_after>{EQUATION_NUMBER})\)(?=\ *+(?:$|\\\[)))?
    | (?P<tabular>\\begin\{{tabular\}})
    | \\(?:begin|end)\{{(?:table|figure)\*?\}}""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_LINE_START = re.compile(
    r"(?P<hashes>#{1,6}) |(?P<indent>[ \t]*+)(?:\*|(?P<number>[1-9][0-9]{0,2})\.) (?=.*\S)"
)
_FOOTNOTE = re.compile(r"Footnote \S{1,8}: ")


def parse(raw: str) -> list[Block]:
    """Return the blocks of any string. A formula that never closes is kept as text."""
    raw = raw.replace("\r\n", "\n")
    blocks: list[Block] = []
    prose_start = position = 0
    while match := _STRUCTURE.search(raw, position):
        position = match.end()
        if match["prose"]:
            continue
        blocks += _parse_prose(raw, prose_start, match.start())
        if match["code"] is not None:
            blocks.append(Code(match["code"].removeprefix(" "), match["language"] or ""))
        elif match["formula"]:
            number = ", ".join(filter(None, match.group("number_before", "number_after")))
            blocks.append(Formula(tex.mend(match["formula"][2:-2], is_display=True, number=number)))
        elif match["tabular"]:
            table, position = parse_tabular(raw, match.start())
            blocks.append(table)
        prose_start = position
    blocks += _parse_prose(raw, prose_start, len(raw))
    return blocks


def _parse_prose(raw: str, start: int, end: int) -> Iterator[Block]:
    opening: re.Match[str] | None = None
    lines: list[str] = []
    # What follows a formula on its line is not at the start of a line.
    starts_line = start == 0 or raw[start - 1] == "\n"
    for line in [*raw[start:end].split("\n"), ""]:
        marker = _LINE_START.match(line) if starts_line else None
        starts_line = True
        after_heading = opening is not None and opening["hashes"]
        if lines and (marker or after_heading or not line.strip() or _FOOTNOTE.match(line)):
            yield _to_block(opening, " ".join(lines))
            opening, lines = None, []
        if marker:
            opening, lines = marker, [line[marker.end() :]]
        elif line.strip():
            lines.append(line)


def _to_block(opening: re.Match[str] | None, text: str) -> Block:
    content = parse_inline(text.strip())
    if opening is None:
        return Paragraph(content)
    if opening["hashes"]:
        return Heading(content, len(opening["hashes"]))
    number = int(opening["number"]) if opening["number"] else None
    return ListItem(content, len(opening["indent"].expandtabs(2)) // 2, number)

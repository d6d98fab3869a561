"""Write spans as one line of markdown, or as the HTML of a table cell."""

import html
import re
import string
import unicodedata
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from nougat_ray.markup.blocks import Inline, Span
from nougat_ray.markup.escaping import escape_tex, escape_text, find_live_marks, printable

_ATOM = re.compile(r"[0-9]+(?:\.[0-9]+)*|[^\W_]+|\s+|.")
# No emphasis has to shrink within plain text, so its words may stay together.
_PLAIN_ATOM = re.compile(r"[0-9]+(?:\.[0-9]+)*|[^\W_]+(?: [^\W_]+)*|\s+|.")
_SPACE = Span(" ")
_TEX_BAR = re.compile(r"\\.|\|")


def to_markdown(content: Inline, in_pipe_table: bool = False) -> str:
    runs = [
        (delimiter, _merge(atoms))
        for delimiter, atoms in groupby(_fit_emphasis(_split(content)), _delimiter)
    ]
    unescaped = "".join(
        delimiter + "".join(f"${s.text}$" if s.is_math else s.text for s in spans) + delimiter
        for delimiter, spans in runs
    )
    live_marks = find_live_marks(unescaped)
    if any(delimiter for delimiter, _ in runs):
        live_marks.add("*")

    def write(span: Span) -> str:
        if span.is_math:
            return f"${_without_bars(span.text) if in_pipe_table else span.text}$"
        text = escape_text(span.text, live_marks)
        return text.replace("|", r"\|") if in_pipe_table else text

    return "".join(delimiter + "".join(map(write, spans)) + delimiter for delimiter, spans in runs)


def to_html(content: Inline) -> str:
    parts = []
    for span in _merge(_split(content)):
        # The entity tells a dollar sign from the delimiter of a formula.
        text = html.escape(span.text, quote=False)
        text = f"${text}$" if span.is_math else text.replace("$", "&#36;")
        if span.is_italic:
            text = f"<i>{text}</i>"
        parts.append(f"<b>{text}</b>" if span.is_bold else text)
    return "".join(parts)


def _split(content: Inline) -> list[Span]:
    """Cut spans into words, single spaces, signs and formulas, with no space at either end."""
    atoms: list[Span] = []
    for span in content:
        if span.is_math:
            texts = [tex] if (tex := escape_tex(span.text)) else []
        else:
            texts = (_ATOM if _delimiter(span) else _PLAIN_ATOM).findall(printable(span.text))
        for text in texts:
            previous = atoms[-1] if atoms else _SPACE
            if previous.is_math and (span.is_math or text[0] in string.digits):
                # Pandoc closes no formula before a digit, and two that touch would make `$$`.
                atoms.append(replace(previous, text=text))
            elif not text.isspace():
                atoms.append(Span(text, span.is_math, span.is_bold, span.is_italic))
            elif previous.text != " ":
                atoms.append(replace(span, text=" "))
    return atoms[:-1] if atoms and atoms[-1].text == " " else atoms


def _merge(atoms: Iterable[Span]) -> list[Span]:
    return [
        Span((" " if style[0] else "").join(atom.text for atom in group), *style)
        for style, group in groupby(atoms, lambda a: (a.is_math, a.is_bold, a.is_italic))
    ]


def _delimiter(span: Span) -> str:
    return "*" * (2 * span.is_bold + span.is_italic)


def _fit_emphasis(atoms: list[Span]) -> list[Span]:
    """Shrink each emphasis until CommonMark accepts both its ends: `**a.**b` is not bold."""
    runs = [deque(run) for _, run in groupby(atoms, _delimiter)]
    fitted = [_SPACE]
    for index, run in enumerate(runs):
        tail = deque([runs[index + 1][0] if index + 1 < len(runs) else _SPACE])
        if _delimiter(run[0]):
            while run and (_delimiter(fitted[-1]) or not _takes_delimiter(run[0], fitted[-1])):
                fitted.append(_unstyled(run.popleft()))
            while run and not _takes_delimiter(run[-1], tail[0]):
                tail.appendleft(_unstyled(run.pop()))
        tail.pop()
        fitted += run + tail
    return fitted[1:]


def _unstyled(atom: Span) -> Span:
    return Span(atom.text, atom.is_math)


def _takes_delimiter(inner: Span, outer: Span) -> bool:
    if inner.text == " " or (inner.is_math and outer.is_math):
        return False
    if outer.is_math or (not inner.is_math and inner.text[0].isalnum()):
        return True
    sign = outer.text[0]
    return sign == " " or sign in string.punctuation or unicodedata.category(sign)[0] == "P"


def _without_bars(tex: str) -> str:
    """Renderers disagree on an escaped pipe in a formula, so name the bar where TeX allows it."""
    needs_character = r"\text" in tex or r"\begin{array}" in tex
    names = {"|": r"\|" if needs_character else r"\vert{}", r"\|": r"\Vert{}"}
    return _TEX_BAR.sub(lambda token: names.get(token[0], token[0]), tex)

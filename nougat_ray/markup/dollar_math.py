"""Find `$…$` formulas in text that also holds sums of money, with nothing escaped."""

import re

from nougat_ray.markup import tex
from nougat_ray.markup.blocks import Inline, Span

_CANDIDATE = re.compile(r"(?<!\\)(\$\$?)((?:[^$\\]|\\.)++)\1", re.DOTALL)
_TEX_SIGN = re.compile(r"\\[A-Za-z]|[_^]\s?[{\\]|\^")
_TEX_NAMES = re.compile(r"\\[A-Za-z]+\*?\s?(?:\{[^{}]*\})?|[_^]\s?\{[^{}]*\}")
_PROSE = re.compile(r"[^\W\d_]{3}\s++[^\W\d_]{2}")
_WORD = re.compile(r"[^\W\d_]{3}|\b(?:to|or|in|of|at|vs)\b")
_LOOSE_END = re.compile(r"^[/,;:)]|[-–/,;:(+=]$")


def parse_inline(text: str) -> Inline:
    spans = []
    plain_start = position = 0
    while match := _CANDIDATE.search(text, position):
        if not is_math(match[2], following=text[match.end() : match.end() + 1]):
            position = match.end(1)  # Its second dollar may yet open a formula.
            continue
        spans.append(Span(text[plain_start : match.start()]))
        spans.append(Span(tex.mend(match[2], is_display=False), is_math=True))
        plain_start = position = match.end()
    return (*spans, Span(text[plain_start:]))


def is_math(inner: str, following: str) -> bool:
    """Judge the text between two dollars, given the character after the second."""
    if _TEX_SIGN.search(inner):
        return not _PROSE.search(_TEX_NAMES.sub(" ", inner))
    if following.isdigit() or not inner.strip() or inner[0].isspace() != inner[-1].isspace():
        return False
    if inner[0].isspace() and inner.split()[0][0].isdigit():
        return False  # "$ 5 $ 6", as in a table of accounts.
    is_function = "(" in inner and not _PROSE.search(inner)
    return not _LOOSE_END.search(inner.strip()) and (is_function or not _WORD.search(inner))

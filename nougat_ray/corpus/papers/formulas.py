"""Bring the TeX of a source to the one spelling that Nougat writes."""

import re

from nougat_ray.corpus.papers.manuscript import Atom, Passage, math, words

_SYNONYMS = {
    "le": r"\leq",
    "ge": r"\geq",
    "ne": r"\neq",
    "lbrace": r"\{",
    "rbrace": r"\}",
    "lbrack": "[",
    "rbrack": "]",
    "dfrac": r"\frac",
    "tfrac": r"\frac",
    "mbox": r"\text",
    "hbox": r"\text",
    "boldsymbol": r"\bm",
    "lx@sectionsign": r"\S",
}
_TOKEN = re.compile(
    r"""(?P<unseen>%[^\n]*\n?
    | \\(?:label|color|textcolor|pagecolor)\s*(?:\[\w*\])?\{[^{}]*\}
    | \\definecolor(?:\[\w*\])?(?:\{[^{}]*\}){3} | \\pgfsys@color@\w+(?:\{[\d.]*\})+
    | \\(?:(?:display|text|script|scriptscript)style|nonumber|notag|allowbreak|nobreak|protect
        |leavevmode|ensuremath|qed|qedhere|xspace)(?![A-Za-z])\s*)
    | \\(?P<command>[A-Za-z@]+) | \\.""",
    re.VERBOSE | re.DOTALL,
)
_DOCUMENT = re.compile(r"\\begin\s*\{document\}(.*?)(?:\\end\s*\{document\}|\Z)", re.DOTALL)
_WRAPPED = re.compile(
    r"\$\$(.*)\$\$|\$(.*)\$|\\\[(.*)\\\]|\\\((.*)\\\)"
    r"|\\begin\{(?:equation\*?|displaymath)\}(.*)\\end\{(?:equation\*?|displaymath)\}",
    re.DOTALL,
)
_PIECE = re.compile(r"\\[A-Za-z]+$")


def tidy(tex: str) -> str:
    """Return it on one line, without what leaves no mark on the page."""
    pieces, position = [], 0
    for token in _TOKEN.finditer(tex):
        pieces.append(tex[position : token.start()])
        position = token.end()
        if token[0] in (r"\(", r"\)"):
            pieces.append("$")  # Math inside \text, which must not close the formula.
        elif not token["unseen"]:
            pieces.append(_SYNONYMS.get(token["command"], token[0]))
    return " ".join(joined([*pieces, tex[position:]]).split())


def joined(pieces: list[str]) -> str:
    r"""Join pieces of TeX, so that `\alpha` and `x` do not become `\alphax`."""
    spaced: list[str] = []
    for piece in filter(None, pieces):
        if spaced and piece[0].isalpha() and _PIECE.search(spaced[-1][-40:]):
            spaced.append(" ")
        spaced.append(piece)
    return "".join(spaced)


def unwrapped(tex: str) -> str:
    """PubMed Central wraps each formula in a whole document."""
    if document := _DOCUMENT.search(tex):
        tex = document[1]
    tex = tex.strip().removeprefix("{}")
    while wrapped := _WRAPPED.fullmatch(tex):
        tex = wrapped[wrapped.lastindex or 0].strip()
    return tidy(tex)


def display(formula: Atom, number: str = "") -> Passage:
    number = number.strip().removeprefix("(").removesuffix(")")
    return Passage("formula", [formula, *words(number)])


def math_or_lost(tex: str | None) -> Atom:
    return Atom("", "lost") if tex is None else math(tex)

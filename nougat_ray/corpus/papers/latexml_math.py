"""The TeX of the formulas in LaTeXML's HTML."""

import re

from lxml.html import HtmlElement

from nougat_ray.corpus.papers import formulas
from nougat_ray.corpus.papers.manuscript import Atom

_INTERNAL_COMMAND = re.compile(r"\\(?:[A-Za-z]*@|pgf|includegraphics)")  # As in diagrams.


def formula_of(parts: list[HtmlElement]) -> Atom:
    """A macro that LaTeXML does not know stays in the TeX, where nobody else knows it either."""
    if any(part.find_class("ltx_ERROR") for part in parts):
        return formulas.math_or_lost(None)
    pieces = [
        formulas.tidy(part.get("alttext", ""))
        if part.tag == "math" or not part.text_content().strip()
        else _mixed(part)
        for part in parts
    ]
    tex = formulas.joined(pieces)
    return formulas.math_or_lost(None if _INTERNAL_COMMAND.search(tex) else tex)


def _mixed(node: HtmlElement) -> str:
    """Text in an equation, which may hold math again."""
    if node.find(".//math") is None:
        return rf"\text{{{' '.join(node.text_content().split())}}}"
    pieces = [node.text and rf"\text{{{node.text}}}"]
    for child in node:
        pieces += [formula_of([child]).text, child.tail and rf"\text{{{child.tail}}}"]
    return formulas.joined([piece or "" for piece in pieces])

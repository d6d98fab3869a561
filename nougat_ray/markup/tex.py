"""Mend a model's TeX so that KaTeX parses it, without changing what it says."""

import re
from collections import Counter

_SUBSTITUTES = {
    r"\mathbbm": r"\mathbb",
    r"\mathds": r"\mathbb",
    r"\mbox": r"\text",
    r"\textsc": r"\text",
    r"\textsl": r"\textit",
    r"\intertext": r"\text",
    r"\nicefrac": r"\frac",
    r"\sfrac": r"\frac",
    r"\upmu": r"\mu",
    r"\hdots": r"\ldots",
    r"\openone": r"\mathbb{1}",
    r"\slash": "/",
    r"\lx@sectionsign": r"\S",
    "#": r"\#",
}
_NO_OUTPUT = re.compile(
    r"\\(?:label|vspace\*?)\s*\{[^{}]*\}"
    r"|\\(?:boldmath|unboldmath|protect|ensuremath|leavevmode|hfill|qedhere)(?![A-Za-z])"
)
# Those on the left are missing from KaTeX, or number their own rows, or only work in display math.
_ENVIRONMENTS = {
    "align": "aligned",
    "eqnarray": "aligned",
    "flalign": "aligned",
    "split": "aligned",
    "equation": "gathered",
    "gather": "gathered",
    "multline": "gathered",
    "tabular": "array",
}
_TOKEN = re.compile(
    r"""\\(?P<edge>begin|end)\s*\{(?P<environment>[A-Za-z*\ ]+)\}
    | \\tag\*?\s*\{(?P<tag>[^{}]*)\}
    | \\[A-Za-z@]+ | \\. | [^\\{}&\#]+ | .""",
    re.VERBOSE | re.DOTALL,
)
_MATH_IN_TEXT = re.compile(r"\\text\s*\{[^{}]*\}")
_DOLLAR_PAIR = re.compile(r"(?<!\\)\$([^$]+)(?<!\\)\$")
_RIGHT = r"\right."


def mend(tex: str, is_display: bool, number: str | None = None) -> str:
    """Replace what KaTeX lacks, close what is left open, and tag the equation with its number."""
    tex = _MATH_IN_TEXT.sub(lambda text: _DOLLAR_PAIR.sub(r"\\(\1\\)", text[0]), tex)
    tex = _NO_OUTPUT.sub(" ", tex).strip()
    groups = _Groups()
    tags = []
    is_aligned = has_rows = False
    for match in _TOKEN.finditer(tex):
        token = match[0]
        if match["tag"] is not None:
            tags.append(match["tag"].strip())
        elif match["environment"]:
            name = match["environment"].replace(" ", "")
            name = _ENVIRONMENTS.get(name.rstrip("*"), name)
            if match["edge"] == "begin":
                groups.open(rf"\begin{{{name}}}", rf"\end{{{name}}}")
            else:
                groups.close(rf"\end{{{name}}}")
        elif token == "{":
            groups.open("{", "}")
        elif token == "}":
            groups.close("}")
        elif token == r"\left":
            groups.open(token, _RIGHT)
        elif token == r"\right":
            groups.close_delimiter()
        elif token in ("&", r"\\"):
            groups.close_delimiters()  # \left and \right cannot reach across cells.
            if not groups.closers:
                is_aligned |= token == "&"
                has_rows = True
            groups.parts.append(r"\&" if token == "&" and groups.closers[-1:] == ["}"] else token)
        elif token != "\\":
            groups.parts.append(_SUBSTITUTES.get(token, token))
    tex = "".join(groups.parts + groups.closers[::-1]).strip()
    if has_rows:
        name = "aligned" if is_aligned else "gathered"
        tex = rf"\begin{{{name}}} {tex} \end{{{name}}}"
    if tag := ", ".join(filter(None, [*tags, number])):
        # KaTeX takes one tag a formula, and none inline.
        tex += rf" \tag{{{tag}}}" if is_display else rf" \quad\text{{({tag})}}"
    return tex


class _Groups:
    """The TeX written so far, and what would close each group that is still open."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.closers: list[str] = []
        self._open: Counter[str] = Counter()

    def open(self, opener: str, closer: str) -> None:
        self.parts.append(opener)
        self.closers.append(closer)
        self._open[closer] += 1

    def close(self, closer: str) -> None:
        """Close a group and any left open inside it. A closer that has no group is dropped."""
        if self._open[closer]:
            while self._close_innermost() != closer:
                pass

    def close_delimiter(self) -> None:
        r"""Write a \right, whose delimiter follows; without a \left it is only a large sign."""
        if self.closers[-1:] == [_RIGHT]:
            self._close_innermost()
            self.parts[-1] = r"\right"
        else:
            self.parts.append(r"\big")

    def close_delimiters(self) -> None:
        while self.closers[-1:] == [_RIGHT]:
            self._close_innermost()

    def _close_innermost(self) -> str:
        closer = self.closers.pop()
        self._open[closer] -= 1
        self.parts.append(closer)
        return closer

"""Reduce markdown and plain text to the words that the page shows, so that they compare."""

import html
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal

import regex

Setting = Literal["prose", "listing", "math", "citation"]  # A listing is a table or code.

LONGEST_ENTRY = 60  # Words. A longer cell or line of code is prose.

# Scripts that are written without spaces. Each of their characters stands as a word.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_WORD = re.compile(rf"[^\W\d_{UNSPACED}]+|\d+(?:\.\d+)?|[^\W_]")
# Marks, the accents that TeX draws apart from their letters, soft hyphens and Arabic's filler.
_MARKS = regex.compile(r"[\p{M}\u02c6-\u02dd\u00ad\u0640]+")
_PLAIN_LETTERS = {"ı": "i", "ł": "l", "ø": "o", "đ": "d", "æ": "ae", "œ": "oe", "ς": "σ"}

_CODE = re.compile(r"^(`{3,}+)[^\n]*+\n(.*?)(?:^\1$|\Z)", re.MULTILINE | re.DOTALL)
_FIGURE_LINK = re.compile(r"!\[[^\[\]\n]*+\]\([^()\n]*+\)")
_CAPTION = re.compile(
    r"^\W{0,4}(?:fig|abb|afb|chart|graph|diagram|schem|plate|map|ill|exhibit|rys|obr|kuva|рис|图|図)"
    r"[^\W\d]{0,9}\.? ?[A-Z]{0,4}[.-]?[\dIVX]",
    re.IGNORECASE | re.MULTILINE,
)
# Nougat starts each entry of a bibliography with the label that cites it.
_CITATION = re.compile(r"- [^()$]{2,60}\(\d{4}[a-z]?\)")
_MATH = re.compile(r"\\.|\$\$?((?:\\.|[^\\$])++)\$\$?")
_CELL_BORDER = re.compile(r"(?<!\\)\||</?(?:table|t[rdh]|br)\b[^<>]*+>")
_INLINE_TAG = re.compile(r"</?(?:[bi]|su[bp]|em|strong)>")
_UNSEEN_TEX = re.compile(
    r"\\begin\s*\{array\}(?:\[\w\])?\s*\{[^{}]*+\}|\\(?:begin|end|[hv]space)\s*\{[^{}]*+\}"
    r"|\\(?!(?:arc)?(?:sin|cos|tan)h?(?![a-z])|(?:log|ln|exp|lim|max|min|det|sup|inf)(?![a-z]))"
    r"[a-zA-Z]+"
)
_TEX_SYMBOL = re.compile(
    r"\\(?!left(?!a)|right(?!a)|[dt]?frac|math|text|[bB]ig|begin|end|q?quad|tag|operatorname"
    r"|hat|bar|over|under|tilde|limits|displaystyle|bold)[a-zA-Z]+"
)
_SIGN = re.compile(r"[=+<>/()\[\]%&?!:;]")
_SPACE_IN_NUMBER = re.compile(r"(?<=[\d.]) (?=[\d.])")


@dataclass(slots=True)
class Transcript:
    """A reading without its markup."""

    words: list[str] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)  # One for each word.
    text: str = ""  # As it was written, less the math.
    signs: int = 0  # Brackets, operators and the like.
    formulas: list[str] = field(default_factory=list)
    has_figure: bool = False  # A link to one, or a caption.

    @property
    def math_symbols(self) -> int:
        """How many TeX commands draw a glyph."""
        return sum(len(_TEX_SYMBOL.findall(formula)) for formula in self.formulas)


def fold(text: str) -> str:
    """Lower case, with no accents and no ligatures."""
    if text.isascii():
        return text.lower()
    text = _MARKS.sub("", unicodedata.normalize("NFKD", text)).casefold()
    for letter, plain in _PLAIN_LETTERS.items():
        text = text.replace(letter, plain)
    return text


def split_words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def size(words: list[str]) -> int:
    return sum(map(len, words))


def without_tex(tex: str) -> str:
    """The letters and digits that a formula shows."""
    return _UNSEEN_TEX.sub(" ", _SPACE_IN_NUMBER.sub("", tex))


def transcribe(markdown: str) -> Transcript:
    markdown, num_figures = _FIGURE_LINK.subn(" ", markdown)
    transcript = Transcript()
    texts = []

    def add(text: str, setting: Setting) -> None:
        words = split_words(text)
        setting = "prose" if setting == "listing" and len(words) > LONGEST_ENTRY else setting
        transcript.signs += len(_SIGN.findall(text))
        transcript.words += words
        transcript.settings += [setting] * len(words)
        if setting != "math":
            texts.append(text)

    def add_cells(text: str, setting: Setting) -> None:
        for cell in filter(None, _CELL_BORDER.split(_INLINE_TAG.sub("", text))):
            add(html.unescape(cell), setting)

    parts = _CODE.split(markdown)
    for outside, code in zip(parts[::3], [*parts[2::3], ""], strict=True):
        for line in filter(None, outside.split("\n")):
            setting: Setting = "listing" if line.startswith(("|", "<t", "</t")) else "prose"
            position = 0
            if citation := _CITATION.match(line):
                add(citation[0], "citation")
                position = citation.end()
            for math in _MATH.finditer(line):
                if math[1]:
                    add_cells(line[position : math.start()], setting)
                    add(without_tex(html.unescape(math[1])), "math")
                    transcript.formulas.append(math[1])
                    position = math.end()
            add_cells(line[position:], setting)
        for line in code.splitlines():
            add(line, "listing")
    transcript.text = "\n".join(texts)
    transcript.has_figure = num_figures > 0 or bool(_CAPTION.search(transcript.text))
    return transcript

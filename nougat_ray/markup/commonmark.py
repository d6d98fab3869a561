"""Parse the markdown of a general vision model, with the LaTeX and the HTML that it mixes in.

markdown-it knows neither, and would read a formula's `_`, `|` and `-` as its own. So they are
lifted out first, and put back into the HTML that it renders, from which the blocks are read.
"""

import html
import re

from markdown_it import MarkdownIt

from nougat_ray.markup import html_blocks, mmd_inline, plain
from nougat_ray.markup.blocks import Block, Inline, Table
from nougat_ray.markup.dollar_math import is_math
from nougat_ray.markup.html_blocks import Math
from nougat_ray.markup.tabular import parse_tabular

_DEEPEST = 100
# Links stay text: the rules for them would swallow `f[i](x)` and `[1]: Ames`.
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "maxNesting": _DEEPEST}).enable("table")
_MARKDOWN.disable(["link", "image", "reference", "autolink", "code"])
_MARKDOWN.add_render_rule(
    "list_item_open", lambda _, tokens, i, *__: f'<li value="{tokens[i].info}">'
)

_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCE = re.compile(r"^[ \t]*+```.*\n?", re.MULTILINE)
_WRAPPER = re.compile(r"\s*`{3,}(?:(?P<is_markdown>markdown|md)|html|latex|tex|text|)\s*", re.I)
_ENVIRONMENT = r"(?:equation|align|alignat|aligned|eqnarray|gather|multline)\*?"
_ATTRIBUTES = (
    r"""(?:\s+(?:nowrap|border)(?!=)|\s+[\w-]+=(?:"[^"<>]*+"|'[^'<>]*+'|[^\s"'<>]++))*+\s*+/?"""
)
_LIFTED = re.compile(
    rf"""(?P<code>^[ \t]*+(?P<fence>`{{3,}}+|~{{3,}}+)[^`\n]*+$.*?(?:^[ \t]*+(?P=fence)|\Z)
        | (?<!`)(?P<ticks>`{{1,2}})[^`\n]++(?P=ticks))
    | (?: (?P<brackets>{mmd_inline.DISPLAY_MATH})
        | \$\$(?P<dollars>\s*+(?:[^$\\\n]|\\.|\$(?!\$)|\n(?![ \t]*+\n[^$]))++)\$\$
        | (?P<environment>\\begin\{{{_ENVIRONMENT}\}}
            (?:(?!\\(?:begin|end)\{{(?!aligned){_ENVIRONMENT}\}}|\n\n).){{0,4000}}
            \\end\{{{_ENVIRONMENT}\}})
      )(?:\ *+\((?P<number>{mmd_inline.EQUATION_NUMBER})\)(?=\ *+$))?
    | (?P<parentheses>{mmd_inline.INLINE_MATH})
    | \$(?=(?P<dollar>(?:[^$\\\n]|\\[^\n])++)\$(?P<following>.?))
    | (?P<tabular>\\begin\{{tabular\}})
    | (?P<float>\\(?:begin|end)\{{(?:table|figure|center)\*?\}}(?:\[[a-zH!]+\])?|\\centering\b)
    | (?P<caption>\\caption)\{{(?P<caption_text>(?:[^{{}}]|\{{[^{{}}]*+\}})*+)\}}
    | <(?P<script>su[bp])>(?P<script_text>[^<\n$\\{{}}^_]++)</(?P=script)>
    | (?P<tag><(?i:/?(?:{"|".join(html_blocks.TAGS)})){_ATTRIBUTES}>)(?P<space>\s*+)
    | !\[(?P<alt>[^\[\]\n]*+)\]\([^()\n]*+\)
    | \[(?P<label>[^\[\]\n]++)\]\((?:mailto:|(?=https?://))(?P<address>[^\s()]++)\)
    | (?P<literal>⸦ | \b__[a-z]+__\b | (?<=[A-Za-z0-9)])\*++(?=[A-Za-z0-9(]))
    | \\[^\n⸦]""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_PLACEHOLDER = re.compile(r"⸦([0-9]+)⸧")  # Punctuation, like the $ and < that it stands for.
_CITATION = re.compile(r"[0-9]+(?:(?:, ?|[–-])[0-9]+)*|[^\W\d_]{3,}[\w .,]*|\.\.\.|…")
_LETTERS = re.compile(r"[A-Za-z][A-Za-z0-9]*+(?: ?[=+<>-] ?[A-Za-z0-9]++)*")  # $AB = 2CDE$
_TEXT_STYLE = re.compile(r"\\(textbf|textit|emph|text)\{((?:[^{}]|\{[^{}]*+\})*+)\}")
_PIPE_TABLE = re.compile(
    r"^(?P<header>[^|\n]*+\|.*)\n(?=[^|\n]*\|)(?=[^-\n]*-)[ :|-]++$(?P<body>(?:\n[^|\n]*+\|.*)*)",
    re.MULTILINE,
)


def parse(raw: str) -> list[Block]:
    """Return the blocks of any string. A formula that never closes is kept as text."""
    lifted = _Lifted()
    text = lifted.lift(_unwrap(_THOUGHTS.sub("", raw.replace("\r\n", "\n"))))
    tokens = _MARKDOWN.parse(_PIPE_TABLE.sub(_widen_header, text))
    for token in tokens:
        if token.level >= _DEEPEST - 1:
            return plain.parse(raw)  # A loop of markers, inside which markdown-it drops the text.
        if token.type == "fence" and len(token.info.split()) > 1:
            token.content, token.info = f"{token.info.strip()}\n{token.content}", ""
    page = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return html_blocks.parse(_PLACEHOLDER.sub(lifted.restore, page), lifted.held)


def _unwrap(raw: str) -> str:
    """Remove a fence around the whole answer. Its end is missing if the answer was cut off."""
    fences = list(_FENCE.finditer(raw))
    if not (fences and (wrapper := _WRAPPER.fullmatch(fences[0][0]))):
        return raw
    first, last = fences[0], fences[-1]
    before, after = raw[: first.start()], raw[last.end() :]
    is_closed = len(fences) % 2 == 0
    is_whole = len(fences) <= 2 and not (before + after * is_closed).strip()
    if not (wrapper["is_markdown"] or is_whole):
        return raw
    if not is_closed:
        return f"{before}\n{raw[first.end() :]}"
    return f"{before}\n{raw[first.end() : last.start()]}\n{last[0].strip().lstrip('`')}\n{after}"


class _Lifted:
    """What was taken out of the markdown, and the HTML that is to stand for each piece."""

    def __init__(self) -> None:
        self.held: list[Math | Table] = []
        self._html: dict[str, str] = {}

    def lift(self, raw: str) -> str:
        parts, position = [], 0
        while match := _LIFTED.search(raw, position):
            parts.append(raw[position : match.start()])
            position = match.end()
            if match["tabular"]:
                table, position = parse_tabular(raw, match.start(), _parse_latex_cell)
                parts.append(self._hold(table))
            elif match["dollar"] and _is_formula(match["dollar"], match["following"]):
                parts.append(self._hold(Math(_unescaped(match["dollar"]))))
                position = match.start("following")
            else:
                parts.append(self._replace(match))
        return "".join([*parts, raw[position:]])

    def restore(self, placeholder: re.Match[str]) -> str:
        return self._html.get(placeholder[1], placeholder[0])

    def _replace(self, match: re.Match[str]) -> str:
        if match["code"]:
            return match[0].replace("⸦", self._stand_in("⸦"))
        if match["brackets"] and _CITATION.fullmatch(match["brackets"][2:-2]):
            return match[0]
        display = match["dollars"] or match["environment"] or (match["brackets"] or "")[2:-2]
        if display:
            return self._hold(Math(_unescaped(display), True, match["number"]))
        if match["parentheses"]:
            return self._hold(Math(_unescaped(match[0][2:-2])))
        if match["script"]:
            sign, text = "^" if match["script"] == "sup" else "_", _unescaped(match["script_text"])
            text = text if re.fullmatch(r"[0-9+,*-]+|[A-Za-z]", text) else rf"\text{{{text}}}"
            return self._hold(Math(f"{sign}{{{text}}}"))
        if match["tag"]:
            # On a line of its own, a cell's `-` or `1.` would open a list.
            opens_cell = re.match(r"<t[dh]\b", match["tag"], re.IGNORECASE)
            return self._stand_in(match["tag"]) + ("" if opens_cell else match["space"])
        if match["literal"]:
            return self._stand_in(match[0])
        if match["caption"]:
            return f"\n\n{self.lift(match['caption_text'])}\n\n"
        if match["label"]:
            is_same = match["label"].rstrip("/") in match["address"]
            label = "" if is_same else self.lift(match["label"])
            address = self._stand_in(html.escape(match["address"]))
            return f"{label} ({address})" if label else address
        if match["alt"] is not None:
            return self.lift(match["alt"]) if " " in match["alt"] else ""  # Not "image".
        return "\n" if match["float"] else match[0]

    def _hold(self, item: Math | Table) -> str:
        self.held.append(item)
        return self._stand_in(f"<held n={len(self.held) - 1}>")

    def _stand_in(self, markup: str) -> str:
        key = str(len(self._html))
        self._html[key] = markup
        return f"⸦{key}⸧"


def _is_formula(inner: str, following: str) -> bool:
    if inner.strip() == "|" or "</t" in inner:
        return False  # The signs of two cells.
    is_equation = bool(_LETTERS.fullmatch(inner)) and not following.isalnum()
    return is_equation or is_math(inner, following)


def _unescaped(tex: str) -> str:
    """In an HTML table, a model escapes its formulas too."""
    return re.sub(r"&[a-z]{2,6};|&#[0-9]{2,5};", lambda entity: html.unescape(entity[0]), tex)


def _parse_latex_cell(text: str) -> Inline:
    """Spell a cell of real LaTeX as Nougat would."""
    marks = {"textbf": "**", "text": ""}
    parts = re.split(rf"({mmd_inline.INLINE_MATH}|(?<!\\)\$[^$]++(?<!\\)\$)", text)
    formulas = iter(parts[1::2])
    styled = _TEXT_STYLE.sub(
        lambda style: style[2].join([marks.get(style[1], "_")] * 2), "$$".join(parts[::2])
    )

    def formula(_: re.Match[str]) -> str:
        found = next(formulas, "$$")
        return rf"\({found[1:-1]}\)" if found[0] == "$" else found

    return mmd_inline.parse_inline(re.sub(r"(?<!\\)\$\$", formula, styled))


def _widen_header(table: re.Match[str]) -> str:
    """markdown-it drops the cells beyond the header's width, and takes a caption for a row."""
    lines = [table["header"], *table["body"].split("\n")[1:]]
    rows = [re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", line.strip())) for line in lines]
    width = max(map(len, rows))
    header = "|".join(rows[0] + [" "] * (width - len(rows[0])))
    return f"\n|{header}|\n{'|-' * width}|{table['body']}\n"

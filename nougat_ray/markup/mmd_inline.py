"""Parse the formulas and emphasis within a line of Nougat's markup."""

import re

from nougat_ray.markup import tex
from nougat_ray.markup.blocks import Inline, Span

# Each gives up at the next opener or blank line, so that unclosed formulas cost linear time.
INLINE_MATH = r"\\\((?:[^\\\n]|\\[^()]|\n(?!\n))*+\\\)"
DISPLAY_MATH = r"\\\[(?:[^\\\n]|\\[^\[\]]|\n(?!\n))*+\\\]"
EQUATION_NUMBER = r"(?:[A-Z]\.?)?[0-9][0-9.]*+[a-z]?'?"

_TOKEN = re.compile(
    rf"""(?P<math>{INLINE_MATH}|{DISPLAY_MATH})
    | \[(?P<url>[^\s\[\]]++)\]\((?P=url)\)     # how upstream's post-processing writes an address
    | \\(?P<escaped>[%&_\#$])
    | https?://[^\s\\*\[\]]*[^\s\\*\[\]_]      # its underscores are not emphasis
    | \\\\ | \*+ | _+ | (?:(?!https?://)[^\\*_\[])++ | .""",
    re.VERBOSE | re.DOTALL,
)


def parse_inline(text: str) -> Inline:
    tokens = list(_TOKEN.finditer(text))
    delimiters = _pair(tokens, "**") | _pair(tokens, "_")
    spans = []
    is_bold = is_italic = False
    for index, token in enumerate(tokens):
        if index in delimiters:
            is_bold ^= token[0] == "**"
            is_italic ^= token[0] == "_"
        elif token["math"]:
            spans.append(Span(tex.mend(token[0][2:-2], is_display=False), True, is_bold, is_italic))
        else:
            literal = token["url"] or token["escaped"] or token[0]
            spans.append(Span(literal, False, is_bold, is_italic))
    return tuple(spans)


def _pair(tokens: list[re.Match[str]], mark: str) -> set[int]:
    """Return the indices of the marks that are emphasis.

    Nougat escapes neither `x**2` nor `snake_case`, and often drops the space beside real
    emphasis, so CommonMark's rules would both eat text and leave marks behind.
    """
    paired = set()
    opener = None
    opens_in_word = False
    for index, token in enumerate(tokens):
        if token[0] != mark:
            continue
        start, end = token.span()
        before = token.string[start - 1 : start] or " "
        after = token.string[end : end + 1] or " "
        if mark == "_":
            can_open = not before.isalnum()
            can_close = not after.isalnum() or before in ".,:;)"
        else:
            can_open = not (before.isalnum() and after in ".,:;)")
            can_close = not (opens_in_word and (after.isalnum() or after in "(-"))
        if opener is not None and can_close and not before.isspace():
            paired |= {opener, index}
            opener = None
        elif can_open and not after.isspace():
            opener = index
            opens_in_word = before.isalnum() or before == ")"
    return paired

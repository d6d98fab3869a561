"""Escape text that only looks like markup, and leave the rest as people would search for it."""

import re
import string
from html.entities import html5

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ud800-\udfff]")
_MARK_RUN = re.compile(r"\*+|_+|~+|`+")
_SUSPECT = re.compile(
    rf"""{_MARK_RUN.pattern}
    | \$
    | \\(?=[{re.escape(string.punctuation)}]|\Z)
    | \](?=\()                                 # the middle of a link or an image
    | <(?=[A-Za-z/!?]|[^\s<>@]*+(?:@|\Z))      # a tag or an autolink
    | &(?=\#\w+;|(?P<entity>[A-Za-z0-9]+;))
    """,
    re.VERBOSE,
)
_BLOCK_START = re.compile(
    r"""(?:\#{1,6}|[-+*])(?:\ |$) | > | ``` | ~~~
    | -[- ]+$ | (?:\*\ ?){3,}$ | (?:_\ ?){3,}$   # a rule, alone or with a list's own dash
    | \[(?:[^\]\\]|\\.)*+\]: | \[[ xX]\]\        # a link definition or a task
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^([0-9]{1,9})(?=[.)](?: |$))")
_TAG_START = re.compile(r"^<(?=[A-Za-z/!?])")
_TEX_TOKEN = re.compile(r"\\.?|[$%]")
_TEX_LIKE_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|\](?=\()")


def printable(text: str) -> str:
    """Drop control characters other than white space, and halves of surrogate pairs."""
    return _UNPRINTABLE.sub("", text)


def find_live_marks(line: str) -> set[str]:
    """Return those of `*_~<` and the backtick that have a partner in the line to act with."""
    live = {"<"} if re.search(r"<[^ ]", line[: line.rfind(">") + 1]) else set()
    opened = set()
    for run in _MARK_RUN.finditer(line):
        mark = run[0][0]
        before, after = _neighbours(run, edge=" ")
        if _is_inert(mark, before, after):
            continue
        if mark in opened and (mark == "`" or _is_flanking(before, after)):
            live.add(mark)
        if mark == "`" or _is_flanking(after, before):
            opened.add(mark)
    return live


def escape_text(text: str, live_marks: set[str]) -> str:
    """Escape one stretch of a line, given the live marks of the whole line."""

    def escape(match: re.Match[str]) -> str:
        found = match[0]
        mark = found[0]
        if mark in "*_~`<" and mark not in live_marks:
            return found
        # A delimiter may stand beyond the edge of this stretch, so assume that one does.
        if mark in "*_~" and _is_inert(mark, *_neighbours(match, edge="*")):
            return found
        if match["entity"] and match["entity"] not in html5:
            return found
        # Unlike a backslash, the entity is safe in renderers that predate CommonMark.
        return "&lt;" if mark == "<" else f"\\{mark}" * len(found)

    return _SUSPECT.sub(escape, text)


def escape_block_start(line: str) -> str:
    """Keep an already escaped line from opening a heading, a list, a quote or the like."""
    if _BLOCK_START.match(line):
        return "\\" + line
    return _TAG_START.sub("&lt;", _LIST_NUMBER.sub(r"\1\\", line))


def escape_tex(tex: str) -> str:
    """Put TeX on one line that cannot end its formula early or hide the rest in a comment."""

    def escape(token: re.Match[str]) -> str:
        return {"$": r"\$", "%": r"\%", "\\": ""}.get(token[0], token[0])

    tex = _TEX_TOKEN.sub(escape, " ".join(printable(tex).split())).strip()
    if tex.endswith("\\"):
        tex += " {}"  # The backslash would escape the closing dollar.
    # TeX ignores the space, which keeps a renderer without math from seeing a tag or a link.
    return _TEX_LIKE_MARKUP.sub(r"\g<0> ", tex)


def _neighbours(match: re.Match[str], edge: str) -> tuple[str, str]:
    start, end = match.span()
    return match.string[start - 1 : start] or edge, match.string[end : end + 1] or edge


def _is_inert(mark: str, before: str, after: str) -> bool:
    if mark == "_" and before.isalnum() and after.isalnum():
        return True
    return mark != "`" and before == after == " "


def _is_flanking(inner: str, outer: str) -> bool:
    """CommonMark's test of a delimiter, erring towards yes where its versions differ."""
    return inner != " " and not (inner in string.punctuation and outer.isalnum())

"""Whether a page's last paragraph goes on at the top of the next, judged from their markdown.

A wrong join puts words into a sentence where they do not belong, so doubt means no.
"""

import re

from nougat_ray.markup.escaping import find_live_marks
from nougat_ray.markup.layout.wrapping import ends_in_broken_word

_OTHER_BLOCK = re.compile(r"#{1,6} | *(?:- |[0-9]+[.)](?: |$))|\| |\$\$|```|</?table>|!\[\]\(")
_ASIDE = re.compile(
    r"""\**+(?:
      (?:Fig|Figure|Table|Plate|Listing|Algorithm|Footnote|FIG|FIGURE|TABLE|PLATE)\.?\ ?[0-9IVX]
    | [A-ZÀ-ÞА-Я][^\W\d]+\.?\ [0-9]{1,3}(?:[.-][0-9]+)*+\**[.:]      # a caption in any language
    | [0-9]{1,3}(?:\.[0-9]+)*+(?:\\?[.)]\ |\ ?[^\W\da-zß-ÿа-я]|\ ?http)   # a note or a section
    | \(?(?:[a-z]|[ivx]+|[0-9]+)[.)]\ | \[                        # an item or a reference
    | \$(?:\{\})?\^ | \\[*+-] | [*†‡§¶¹²³⁴-⁹•·▪●–—☐☑©]
    )""",
    re.VERBOSE,
)
_SENTENCE_END = re.compile(r"""[.!?:…。！？：؟।∎□][\s*"'’”“»«」』)\]0-9¹²³⁴-⁹]*+\Z""")
_NOTE_MARK = re.compile(r"\$(?:\{\})?\^[^$]*\$\Z")
_INERT = re.compile(  # Each branch starts with a plain letter, for which the search is quick.
    r"\\.|\$(?:[^$\\]|\\.)*+\$|_(?<=[^\W_]_)_*(?=[^\W_])"
    r"|\*(?<= \*)\**(?= )|_(?<= _)_*(?= )|~(?<= ~)~*(?= )|< "
)
_LINE_LENGTH = 60  # Characters. Headings, running heads and labels are shorter.


class OpenParagraph:
    """The block that ends a page, and any pages that it has run on through."""

    def __init__(self, page: str) -> None:
        before, _, self.end = page.rpartition("\n")
        is_caption = before.rstrip().rpartition("\n")[2].startswith("![](")
        self.is_prose = _is_prose(self.end) and not is_caption
        self.marks, self.loose_marks = _marks(self.end)

    def take(self, line: str) -> bool:
        """Run on into this line if it is the paragraph's continuation."""
        if not (self.is_prose and _is_prose(line) and _continues(self.end, line)):
            return False
        # Each was escaped alone. Together, a stray `<a` and `>` would be a tag.
        marks, loose_marks = _marks(line)
        if self.loose_marks & marks or self.marks & loose_marks:
            return False
        self.end = line
        self.marks |= marks
        self.loose_marks |= loose_marks
        return True


def edge_words(page: str, following: str) -> tuple[str, str]:
    """The last word of a page and the first of the next."""
    first = re.match(r"[\w-]+|.", following)
    return page.rsplit(maxsplit=1)[-1], first[0] if first else ""


def _is_prose(line: str) -> bool:
    return not (_OTHER_BLOCK.match(line) or _ASIDE.match(line))


def _continues(end: str, start: str) -> bool:
    bare_end, bare_start = end.rstrip("*"), start.lstrip("*")
    if not (bare_end and bare_start) or _SENTENCE_END.search(_NOTE_MARK.sub("", bare_end)[-40:]):
        return False
    is_lower = bare_start[0].islower()
    if ends_in_broken_word(bare_end):
        is_one_style = len(end) - len(bare_end) == len(start) - len(bare_start)
        return is_one_style and bare_start[0].isalnum() and (is_lower or _is_sentence(start))
    if is_lower:
        return " " in end and _has_small_word(end)
    # A name, a number or a script without capitals: both sides must look like running text.
    first = bare_start.split(maxsplit=1)[0]
    if first.istitle() and f" {first.lower()} " in f"{end} {start}":
        return False  # An ordinary word, so its capital opens a sentence.
    last = bare_end.rsplit(maxsplit=1)[-1]
    stops_short = last[-1] in ",，、،" or (last[-1].isalpha() and _is_small_word(last[-12:]))
    return stops_short and len(end) >= _LINE_LENGTH // 2 and _is_sentence(start)


def _is_sentence(line: str) -> bool:
    is_finished = len(line) >= _LINE_LENGTH or bool(_SENTENCE_END.search(line))
    return is_finished and not line.startswith("**") and _has_small_word(line)


def _has_small_word(line: str) -> bool:
    return any(_is_small_word(word[:12].strip(",;.*")) for word in line.split(maxsplit=50) if word)


def _is_small_word(word: str) -> bool:
    """Whether it has no capital. Scripts without capitals have no spaces to end a word either."""
    is_caseless = word.lower() == word.upper()
    return any(map(str.isalpha, word)) if is_caseless else word.isalpha() and word.islower()


def _marks(line: str) -> tuple[set[str], set[str]]:
    """The signs that could pair up as markup, and those of them that have no partner yet."""
    if not any(mark in line for mark in "*_~<>`"):
        return set(), set()
    bare = _INERT.sub("a", line)
    marks = set(bare) & set("*_~<>") | set(line) & {"`"}  # An escaped backtick still closes code.
    loose = marks - (find_live_marks(bare) & {"*"}) - {">"}
    return {"<" if mark == ">" else mark for mark in marks}, loose

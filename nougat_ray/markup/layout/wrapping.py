"""Undo line wrapping: join the lines of a paragraph and mend the words broken between them."""

import re
from collections.abc import Container, Sequence
from itertools import pairwise

_SOFT_HYPHEN = "\u00ad"
# Some OCR engines write a line-end hyphen as a negation sign.
_HYPHENS = "-\u2010\u00ac" + _SOFT_HYPHEN
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_WORD_START = re.compile(r"(?<![^\W\d_])(?<![^\W\d_]-)")
_REST_OF_BROKEN_WORD = re.compile(rf"\n(?<=[{_HYPHENS}]\n)\S+")
# Thai, Chinese and Japanese put no space between words.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
_SHORTEST_COMPOUND_PART = 4  # Shorter words are too often syllables: in-form, the-ory.
_FEW_BREAKS = 40  # For more, it is quicker to list every word than to search for each.


def unwrap(paragraphs: Sequence[Sequence[str]]) -> list[str]:
    """Join each paragraph's lines, none of which may be empty, into one."""
    known_words = _whole_words("\n".join(line for lines in paragraphs for line in lines))
    return [_join(lines, known_words) for lines in paragraphs]


def ends_in_broken_word(line: str) -> bool:
    return len(line) > 1 and line[-1] in _HYPHENS and line[-2].isalnum()


def _whole_words(text: str) -> Container[str]:
    """The words that are not broken show how this text spells its compounds."""
    *before_breaks, end = _REST_OF_BROKEN_WORD.split(text)
    whole = [part.removesuffix(part.rsplit(maxsplit=1)[-1]) for part in before_breaks if part]
    text = "".join([*whole, end]).lower()
    return _WordsOf(text) if len(whole) <= _FEW_BREAKS else set(_WORD.findall(text))


class _WordsOf:
    def __init__(self, text: str) -> None:
        self.text = text

    def __contains__(self, word: object) -> bool:
        start = -1
        while (start := self.text.find(str(word), start + 1)) >= 0:
            found = _WORD_START.match(self.text, start) and _WORD.match(self.text, start)
            if found and found[0] == word:
                return True
        return False


def _join(lines: Sequence[str], known_words: Container[str]) -> str:
    parts = []
    for line, following in pairwise(lines):
        if ends_in_broken_word(line) and following.split()[0] not in ("and", "or"):
            parts.append(line if _keeps_hyphen(line, following, known_words) else line[:-1])
        elif _UNSPACED.match(line[-1] + following[0]) or _ends_in_closed_dash(line):
            parts.append(line)
        else:
            parts.append(line + " ")
    return "".join([*parts, lines[-1]]).replace(_SOFT_HYPHEN, "")


def _ends_in_closed_dash(line: str) -> bool:
    return line[-1] in "–—" and line[-2:-1].isalnum()


def _keeps_hyphen(line: str, following: str, known_words: Container[str]) -> bool:
    start = _WORD.match(following)
    if start is None or not line[-2].isalpha():
        return True
    head = (_WORD.findall(line) or [""])[-1]
    if start[0][0].isupper() != (head.isupper() and len(head) > 1):
        return True  # Anglo-Saxon and DNA-based, but not INTRO-DUCTION.
    head, tail = head.lower(), start[0].lower()
    if head + tail in known_words:
        return False
    if f"{head}-{tail}" in known_words or len(head) == 1:
        return True
    return "-" in head or all(
        len(part) >= _SHORTEST_COMPOUND_PART and part in known_words for part in (head, tail)
    )

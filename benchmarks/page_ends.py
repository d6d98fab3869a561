"""Score a page's markup against the words that TeX put on the page."""

import re
from difflib import SequenceMatcher

from benchmarks.typeset import FORMULA, TruePage, words_in

_MATH = re.compile(r"\\\(.*?\\\)|\\\[.*?\\\]")
_TABLE = re.compile(r"\\begin\{table\}.*?\\end\{table\}\n?", re.DOTALL)
_INSERT = re.compile(r"^(?:Footnote|Figure|Table) \d+: (.*)|^Footnote †: .*", re.MULTILINE)


def end_errors(markup: str, truth: TruePage) -> tuple[int, int]:
    """How many words too many or too few the running text has at its start and at its end."""
    words = words_in(_MATH.sub(f" {FORMULA} ", _INSERT.sub("", _TABLE.sub("", markup))))
    blocks = SequenceMatcher(None, words, truth.words, autojunk=False).get_matching_blocks()
    blocks = [block for block in blocks[:-1] if block.size >= min(5, len(truth.words))]
    if not blocks:
        return (max(len(words), len(truth.words)),) * 2
    first, last = blocks[0], blocks[-1]
    left_over = max(len(words) - last.a, len(truth.words) - last.b) - last.size
    return max(first.a, first.b), left_over


def has_its_inserts(markup: str, truth: TruePage) -> bool:
    """The rest of a footnote that began on the page before is not counted."""
    texts = filter(None, _INSERT.findall(markup))
    return sorted(words_in(text)[:4] for text in texts) == sorted(truth.inserts)

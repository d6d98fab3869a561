"""Compare a reading with an independent text of the same page."""

import re
from collections import Counter
from dataclasses import dataclass

from nougat_ray.readers.checks.alignment import Alignment, align, runs
from nougat_ray.readers.checks.words import Transcript, size, split_words

SHORTEST_SENTENCE = 8  # Words.
SHORTEST_PASSAGE = 14  # Words in a row that are a fault however small a share of the page.
LONGEST_FURNITURE = 100  # Characters of a running head or foot.
LONGEST_MATH_WORD = 3  # Letters. A text layer runs symbols together, as in "dxi".


@dataclass(frozen=True, slots=True)
class Comparison:
    """Sizes are in letters and digits."""

    shared: int
    dropped: int
    invented: int
    surplus: int  # By how much the reading is the longer, math included.
    altered_numbers: int
    drops_sentence: bool  # From within a paragraph that it has.
    adds_sentence: bool


def compare(reading: Transcript, witness: str) -> Comparison:
    paragraphs = [words for text in re.split(r"\n\s*\n", witness) if (words := split_words(text))]
    words = [word for paragraph in paragraphs for word in paragraph]
    alignment = align(reading.words, words)
    extra = [(reading.words[i], reading.settings[i]) for i in alignment.extra]
    invented = size([word for word, setting in extra if setting in ("prose", "listing")])
    citations = size([word for word, setting in extra if setting == "citation"])
    extra_math = size([word for word, setting in extra if setting == "math"])

    missing, start = set(alignment.missing), 0
    lost: list[str] = []
    holes: set[int] = set()
    for index, paragraph in enumerate(paragraphs):
        positions = range(start, start := start + len(paragraph))
        is_left_out = 2 * len(alignment.unplaced.intersection(positions)) > len(paragraph)
        is_furniture = index in (0, len(paragraphs) - 1) and size(paragraph) <= LONGEST_FURNITURE
        is_line_number = len(paragraph) == 1 and paragraph[0].isdigit()
        is_label = reading.has_figure and not _is_body(paragraph)
        if not (is_left_out and (is_furniture or is_line_number or is_label)):
            lost += [words[j] for j in missing.intersection(positions)]
        if not is_left_out:
            holes |= alignment.unplaced.intersection(positions)
    # Math is spelled differently on the two sides, so the reading's pays for the witness's.
    symbols = size([word for word in lost if len(word) <= LONGEST_MATH_WORD])
    return Comparison(
        shared=size(words) - size([words[j] for j in missing]),
        dropped=size(lost) - min(symbols, extra_math + reading.math_symbols),
        invented=invented,
        surplus=size(reading.words) - size(words) - citations,
        altered_numbers=_count_altered_numbers(reading.words, words, alignment),
        drops_sentence=_has_passage(words, holes, missing),
        adds_sentence=_has_passage(
            reading.words,
            {i for i in alignment.added if reading.settings[i] != "math"},
            set(alignment.extra),
        ),
    )


def _has_passage(words: list[str], unplaced: set[int], unmatched: set[int]) -> bool:
    """Whether a long stretch of words is out of place, and is no mere rearrangement."""
    return any(
        sum(len(words[i]) > 1 and words[i].isalpha() for i in run) >= SHORTEST_PASSAGE
        and 2 * len(unmatched.intersection(run)) > len(run)
        for run in runs(unplaced)
    )


def _is_body(paragraph: list[str]) -> bool:
    """Whether it is a sentence or a table's row, rather than the labels and ticks of a figure."""
    words = [word for word in paragraph if word.isalpha()]
    is_row = paragraph[0].isalpha() and len(paragraph) - len(words) >= 3
    return is_row or len(set(words)) >= max(SHORTEST_SENTENCE, len(paragraph) ** 0.5)


def _count_altered_numbers(reading: list[str], witness: list[str], alignment: Alignment) -> int:
    """Numbers that the witness lacks, in the very place of a number that the reading lacks."""
    ours, theirs = Counter(reading), Counter(witness)
    count = 0
    for run, gap in alignment.misread:
        new, old = reading[run.start : run.stop], witness[gap.start : gap.stop]
        if len(new) != len(old):
            continue
        for a, b in zip(new, old, strict=True):
            if a[0].isdigit() and b[0].isdigit() and ours[a] > theirs[a] and theirs[b] > ours[b]:
                count += not (_is_split(a, old) or _is_split(b, new))
    return count


def _is_split(number: str, words: list[str]) -> bool:
    """A superscript, say, is part of a number on one side and stands alone on the other."""
    return number in "".join(words) and not any(number in word for word in words)

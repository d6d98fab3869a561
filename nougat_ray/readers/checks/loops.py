"""Find text that goes round in circles, and tell when a reading still moves on."""

import re
import zlib
from collections import Counter
from functools import lru_cache
from itertools import groupby

from nougat_ray.readers.checks.alignment import phrases
from nougat_ray.readers.checks.words import UNSPACED, Transcript, size, split_words, without_tex

PHRASE = 4  # Words.
SHORTEST_LOOP = 16  # Words of prose, after the two rounds that any page may have.
SHORTEST_PATTERN_LOOP = 120  # Words of a table, code or math, which repeat by nature.
MOST_CELLS = 500
LONGEST_FORMULA = 2000  # Characters. A longer one is a loop if it compresses by this much:
LOOP_COMPRESSION = 30
FRESH_WEIGHT = 2  # A loop may drift, so long as two words in three are old.
FOLLOWED_SHARE = 0.5
FEWEST_FOLLOWED = 8  # Pairs of words.

_REAL_WORD = re.compile(rf"\D\D|[{UNSPACED}]")
_TAG = re.compile(r"</?[a-z_0-9]+>")


def count_looped(reading: Transcript, witness: list[str], has_room: bool) -> int:
    """Return how many characters are in the longest loop.

    `has_room` says that the page holds about as much as the reading, so its patterns may be real.
    """
    marked = list(zip(reading.words, reading.settings, strict=True))
    judged = ("prose", "listing") if witness else ("prose",)
    prose = [word for word, setting in marked if setting in judged]
    exact = _stalest_stretch(prose, witness)
    # A counting loop is a loop of one phrase once its numbers are alike. So is a list of contents.
    counting = _stalest_stretch(_unnumbered(prose), _unnumbered(witness))
    loops = [exact, counting] if witness or not has_room else [exact]
    loops = [loop for loop in loops if len(loop) >= SHORTEST_LOOP and _is_wordy(loop)]
    patterns = [counting] if _is_wordy(counting) or not has_room else []
    if not has_room:
        patterns.append(_stalest_stretch(_without_equal_cells(reading.words), witness))
    loops += [pattern for pattern in patterns if len(pattern) >= SHORTEST_PATTERN_LOOP]
    # A loop of TeX commands has no words at all.
    loops += [[formula] for formula in reading.formulas if _is_monotonous(formula)]
    return max(map(size, loops), default=0)


def follows(tail: str, witness: str) -> bool:
    """Whether the end of a reader's raw output is text of the witness, and no repeat of itself."""
    pairs = Counter(phrases(split_words(without_tex(_TAG.sub(" ", tail))), 2))
    known = _pairs(witness)
    followed = sum(min(count, known[pair]) for pair, count in pairs.items())
    return followed >= max(FEWEST_FOLLOWED, FOLLOWED_SHARE * pairs.total())


@lru_cache(maxsize=256)  # The engine asks again and again about the pages that it has open.
def _pairs(witness: str) -> Counter[tuple[str, ...]]:
    return Counter(phrases(split_words(witness), 2))


def _is_monotonous(formula: str) -> bool:
    tex = formula.encode(errors="replace")
    return len(tex) > LONGEST_FORMULA and len(tex) > LOOP_COMPRESSION * len(zlib.compress(tex))


def _unnumbered(words: list[str]) -> list[str]:
    return ["0" if word[0].isdigit() else word for word in words]


def _is_wordy(words: list[str]) -> bool:
    """Whether it is more than numbers and lone letters, as in a formula that is set as text."""
    return 5 * sum(1 for word in words if _REAL_WORD.match(word)) >= len(words)


def _without_equal_cells(words: list[str]) -> list[str]:
    """Equal neighbours become one word, unless there are more of them than any table holds."""
    groups = (list(group) for _, group in groupby(words))
    return [word for each in groups for word in (each if len(each) > MOST_CELLS else each[:1])]


def _stalest_stretch(words: list[str], witness: list[str]) -> list[str]:
    """The stretch with the most phrases that have come twice before, and outrun the witness."""
    ours = phrases(words, PHRASE)
    if len(ours) - len(set(ours)) < SHORTEST_LOOP:
        return []
    supply = Counter(witness)
    seen: dict[tuple[str, ...], int] = {}
    best, best_sum, start, total = range(0), 0, 0, 0
    for position, phrase in enumerate(ours):
        seen[phrase] = count = seen.get(phrase, 0) + 1
        supply[phrase[0]] -= 1
        total += 1 if count > 2 and supply[phrase[0]] < 0 else -FRESH_WEIGHT
        if total <= 0:
            start, total = position + 1, 0
        elif total > best_sum:
            best, best_sum = range(start, position + 1), total
    return words[best.start : best.stop]

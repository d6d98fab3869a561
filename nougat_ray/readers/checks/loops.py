"""Find text that goes round in circles, and tell when a reading still moves on."""

import re
from collections import Counter
from functools import lru_cache
from itertools import groupby

from nougat_ray.readers.checks.alignment import phrases
from nougat_ray.readers.checks.words import Transcript, size, split_words, without_tex

PHRASE = 4  # Words.
SHORTEST_LOOP = 20  # Words of prose, after the two rounds that any page may have.
SHORTEST_PATTERN_LOOP = 120  # Words of a table, code or math, which repeat by nature.
FRESH_WEIGHT = 2  # A loop may drift, so long as two words in three are old.
FOLLOWED_SHARE = 0.5
FEWEST_FOLLOWED = 8  # Pairs of words.

_TAG = re.compile(r"</?[a-z_0-9]+>")


def count_looped(reading: Transcript, witness: list[str], has_room: bool) -> int:
    """Return how many characters are in a loop.

    `has_room` says that the page holds about as much as the reading, so its patterns may be real.
    """
    marked = list(zip(reading.words, reading.settings, strict=True))
    # A counting loop is a loop of one phrase once its numbers are alike.
    prose = [_unnumbered(word) for word, setting in marked if setting == "prose" or witness]
    stretch = _stalest_stretch(prose, [_unnumbered(word) for word in witness])
    wordy = [word for word in stretch if len(word) > 1 or not word.isascii()]
    if len(stretch) >= SHORTEST_LOOP and (3 * len(wordy) >= len(stretch) or not has_room):
        return size(stretch)
    if has_room:
        return 0
    # Equal cells are one word here, unless there are more of them than any table holds.
    words = []
    for (word, _), group in groupby(marked):
        count = len(list(group))
        words += [word] * (count if count > 4 * SHORTEST_PATTERN_LOOP else 1)
    stretch = _stalest_stretch(words, witness)
    return size(stretch) if len(stretch) >= SHORTEST_PATTERN_LOOP else 0


def follows(tail: str, witness: str) -> bool:
    """Whether the end of a reader's raw output is text of the witness, and no repeat of itself."""
    pairs = Counter(phrases(split_words(without_tex(_TAG.sub(" ", tail))), 2))
    known = _pairs(witness)
    followed = sum(min(count, known[pair]) for pair, count in pairs.items())
    return followed >= max(FEWEST_FOLLOWED, FOLLOWED_SHARE * pairs.total())


@lru_cache(maxsize=256)  # The engine asks again and again about the pages that it has open.
def _pairs(witness: str) -> Counter[tuple[str, ...]]:
    return Counter(phrases(split_words(witness), 2))


def _unnumbered(word: str) -> str:
    return "0" if word[0].isdigit() else word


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

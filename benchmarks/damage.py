"""Ways to damage a fifth of a reading's words. A formula counts as one word."""

import random
import re
from collections.abc import Callable

_WORD = re.compile(r"(?:(?<!\\)\$\$?[^$\n]+\$\$?|\S)+\s*")
LOOP_PERIODS = range(1, 13)  # Words.


def split(markdown: str) -> list[str]:
    """Words with the space that follows them, so that joining them gives the markdown back."""
    return _WORD.findall(markdown)


def _stretch(words: list[str], rng: random.Random) -> tuple[int, int]:
    start = rng.randint(0, len(words) - len(words) // 5)
    return start, start + len(words) // 5


def remove_stretch(words: list[str], foreign: list[str], rng: random.Random) -> list[str]:
    start, stop = _stretch(words, rng)
    return words[:start] + words[stop:]


def remove_scattered(words: list[str], foreign: list[str], rng: random.Random) -> list[str]:
    removed = set(rng.sample(range(len(words)), len(words) // 5))
    return ["\n" * word.count("\n") if i in removed else word for i, word in enumerate(words)]


def cut_off(words: list[str], foreign: list[str], rng: random.Random) -> list[str]:
    return words[: len(words) - len(words) // 5]


def add_invented(words: list[str], foreign: list[str], rng: random.Random) -> list[str]:
    start, stop = _stretch(words, rng)
    return [*words[:start], *foreign[: stop - start], *words[start:]]


def swap_for_invented(words: list[str], foreign: list[str], rng: random.Random) -> list[str]:
    start, stop = _stretch(words, rng)
    return [*words[:start], *foreign[: stop - start], *words[stop:]]


def loop(words: list[str], foreign: list[str], rng: random.Random) -> list[str]:
    kept = cut_off(words, foreign, rng)
    unit = kept[-rng.choice(LOOP_PERIODS) :]
    return kept + (unit * len(words))[: len(words) - len(kept)]


DAMAGES: dict[str, Callable[[list[str], list[str], random.Random], list[str]]] = {
    "removed in one stretch": remove_stretch,
    "removed here and there": remove_scattered,
    "cut off": cut_off,
    "invented, added": add_invented,
    "invented, in their place": swap_for_invented,
    "looped": loop,
}

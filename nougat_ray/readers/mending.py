"""Put right the words that a model misread, from the exact letters of a born-digital page."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from nougat_ray.markup.blocks import Block, Heading, Inline, ListItem, Paragraph, Span
from nougat_ray.readers.checks.words import fold

ANCHOR = 3  # Words in a row that place a stretch of the reading in the layer.
LONGEST_SLIP = 4  # Words. More is no misreading, and is left to the checks.
LEAST_LIKENESS = 0.7
LONGEST_SPAN = 1500  # Words, beyond which aligning would be slow.
BREAK = "\n"  # Stands between the layer's paragraphs, and matches no word.

# Anything else in a layer may be math or a font's private business, which the model reads better.
_PROSE = re.compile(r"(?:[^\W_Ͱ-Ͽʰ-˿]|[ .,;:!?()\[\]%&/'\"‘’“”–—-])+")
_SAME_LOOK = str.maketrans("‘’“”", "''\"\"", "-–—")
_NEUTRAL_SPACE = re.compile(r"(?<=[^\W\d]) +(?=[^\W\d])|(?<![^\W\d]{3}) +(?=\d)")


def mend(blocks: Sequence[Block], layer: str) -> tuple[Block, ...]:
    """Only prose is mended. A table's cells have no neighbours that prove their place."""
    words = [word for paragraph in layer.split("\n\n") for word in (*paragraph.split(), BREAK)]
    places: dict[tuple[str, ...], int] = {}
    for place, anchor in enumerate(_anchors(words)):
        places[anchor] = -1 if anchor in places else place

    def mended(content: Inline) -> Iterator[Span]:
        for index, span in enumerate(content):
            # Next to another span, the layer's word may hold that span's text as well.
            ends = index == 0, index == len(content) - 1
            text = span.text if span.is_math else _mend_text(span.text, words, places, ends)
            yield replace(span, text=text)

    return tuple(
        replace(block, content=tuple(mended(block.content)))
        if isinstance(block, Paragraph | Heading | ListItem)
        else block
        for block in blocks
    )


def _mend_text(
    text: str, layer: list[str], places: dict[tuple[str, ...], int], ends: tuple[bool, bool]
) -> str:
    found = list(re.finditer(r"\S+", text))
    ours = [match[0] for match in found]
    shifts = Counter(
        places[anchor] - i for i, anchor in enumerate(_anchors(ours)) if places.get(anchor, -1) >= 0
    )
    if not shifts or len(ours) > LONGEST_SPAN:
        return text
    [(shift, _)] = shifts.most_common(1)
    if layer[shift : shift + len(ours)] == ours:
        return text
    margin = LONGEST_SLIP + len(ours) // 10
    theirs = layer[max(0, shift - margin) : shift + len(ours) + margin]
    for start, stop, wording in reversed(list(_slips(ours, theirs))):
        if (start > 0 or ends[0]) and (stop < len(ours) or ends[1]):
            text = text[: found[start].start()] + wording + text[found[stop - 1].end() :]
    return text


def _slips(ours: list[str], theirs: list[str]) -> Iterator[tuple[int, int, str]]:
    """Stretches of our words, each with the layer's wording."""
    for kind, start, stop, first, last in SequenceMatcher(None, ours, theirs, False).get_opcodes():
        if kind != "replace" or stop - start > LONGEST_SLIP:
            continue
        slip, between = " ".join(ours[start:stop]), theirs[first:last]
        # At either end of our text, only one side of the stretch is anchored.
        sizes = range(1, LONGEST_SLIP + 2)
        if start == 0:
            choices = [between[-size:] for size in sizes]
        elif stop == len(ours):
            choices = [between[:size] for size in sizes]
        else:
            choices = [between] if len(between) in sizes else []
        wordings = [" ".join(choice) for choice in choices]
        wording = max(wordings, key=lambda each: _likeness(slip, each), default="")
        is_anchored = start > 0 and stop < len(ours)
        is_number = is_anchored and _without_digits(slip) == _without_digits(wording)
        if (is_number or _likeness(slip, wording) >= LEAST_LIKENESS) and _is_better(wording, slip):
            yield start, stop, wording


def _is_better(wording: str, slip: str) -> bool:
    """False for the ways in which layers are known to be worse than the print."""
    if not (_PROSE.fullmatch(wording) and _PROSE.fullmatch(slip)):
        return False
    their_letters, our_letters = ("".join(filter(str.isalpha, x)) for x in (wording, slip))
    # Layers lose letters and ligatures, and glue exponents and footnote marks to their neighbours.
    if len(their_letters) < len(our_letters) or _num_digits(wording) != _num_digits(slip):
        return False
    # Their symbol fonts come out as accented letters.
    if not their_letters.isascii() and fold(their_letters) != fold(our_letters):
        return False
    # And they split words, keep hyphens and set small capitals as capitals.
    theirs, ours = (text.translate(_SAME_LOOK).casefold() for text in (wording, slip))
    return _NEUTRAL_SPACE.sub("", theirs) != _NEUTRAL_SPACE.sub("", ours)


def _num_digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def _anchors(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[i:] for i in range(ANCHOR)), strict=False)


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


def _without_digits(text: str) -> str:
    return re.sub(r"\d", "0", text)

"""Find where paragraphs start among lines that are in reading order."""

import re
from itertools import pairwise
from statistics import median

from nougat_ray.markup.layout.lines import SENTENCE_END, Line
from nougat_ray.markup.layout.wrapping import ends_in_broken_word

_BULLET = re.compile(r"[•◦▪■●‣]|\[[0-9]+\] [A-Z]")


def to_paragraphs(lines: list[Line]) -> list[list[str]]:
    # A line that starts in lower case goes on from the one before, so these show the leading.
    steps = [(b.baseline - a.baseline) / b.size for a, b in pairwise(lines) if b.text[0].islower()]
    leading = median([step for step in steps if 0.8 < step < 2.6] or [1.3])
    paragraphs = [[lines[0].text]]
    for before, (previous, line) in zip([lines[0], *lines], pairwise(lines), strict=False):
        if _starts_paragraph(line, previous, before, leading):
            paragraphs.append([])
        paragraphs[-1].append(line.text)
    return paragraphs


def _starts_paragraph(line: Line, previous: Line, before: Line, leading: float) -> bool:
    size = max(line.size, previous.size)
    step = (line.baseline - previous.baseline) / size
    is_same_size = min(line.size, previous.size) > 0.85 * size
    ends_sentence = SENTENCE_END.search(previous.text) is not None
    goes_on = line.text[0].islower() and not ends_sentence and previous.is_prose()
    if step < 0:  # The top of the next column.
        return not (goes_on and is_same_size)
    if step > 1.3 * leading or _BULLET.match(line.text):
        return True
    if goes_on or ends_in_broken_word(previous.text):
        return False
    if line.is_table_row or previous.is_table_row:
        return True
    right = max(line.right, before.right if previous.gap_to(before) < 0 else line.right)
    first_word = (line.right - line.left) * len(line.text.split()[0]) / len(line.text)
    had_room = previous.right + first_word + 2 * size < right or not previous.is_prose()
    is_indented = line.left - previous.left > 0.7 * size
    return had_room or not is_same_size or (ends_sentence and is_indented)

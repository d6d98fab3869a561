"""Give a drop capital back to its word."""

import re
from dataclasses import replace

from nougat_ray.markup.layout.lines import Line

_INITIAL = re.compile(r"[“‘\"']?[^\W\d_]")


def join_initials(lines: list[Line]) -> list[Line]:
    for initial in [
        line for line in lines if _INITIAL.fullmatch(line.text) and line.text.isupper()
    ][:50]:
        beside = sorted((x for x in lines if _is_beside(x, initial)), key=lambda x: x.baseline)
        if len(beside) < 2:
            continue
        first_word = beside[0].text.split()[0]
        # `A` and `I` are words themselves. What follows is one too if the page uses it elsewhere.
        is_word = initial.text[-1] in "AI" and any(first_word in x.text.split()[1:] for x in lines)
        moved = {line: replace(line, left=initial.left) for line in beside}
        text = initial.text + " " * is_word + beside[0].text
        moved[beside[0]] = replace(moved[beside[0]], text=text)
        lines = [moved.get(line, line) for line in lines if line is not initial]
    return lines


def _is_beside(line: Line, initial: Line) -> bool:
    return (
        initial.size > 1.8 * line.size
        and line.is_prose()
        and -line.size < line.left - initial.right < line.size
        and -0.5 * line.size < initial.baseline - line.baseline < 0.7 * initial.size
    )

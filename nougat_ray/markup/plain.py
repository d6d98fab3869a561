"""Parse plain text whose paragraphs are separated by blank lines."""

from itertools import groupby

from nougat_ray.markup.blocks import Block, Paragraph, Span


def parse(raw: str) -> list[Block]:
    lines = (line.strip() for line in raw.splitlines())
    return [
        Paragraph((Span(" ".join(paragraph)),))
        for has_text, paragraph in groupby(lines, bool)
        if has_text
    ]

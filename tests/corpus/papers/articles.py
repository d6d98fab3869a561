"""JATS articles and PDFs whose every line the test decides."""

import random
import textwrap

import pymupdf

from nougat_ray.corpus.papers import pmc_pages


def prose(seed, count):
    rng = random.Random(seed)
    syllables = [c + v for c in "bdgklmnprstv" for v in "aeiou"]
    return " ".join("".join(rng.choices(syllables, k=rng.randint(1, 4))) for _ in range(count))


def column(text, x=72, y=110, width=80, size=10):
    lines = [line for part in text.split("\n") for line in textwrap.wrap(part, width)]
    return [(x, y + 1.2 * size * index, line, size) for index, line in enumerate(lines)]


def save_pdf(path, pages, frames=()):
    """A page is its text or a list of (x, y, line, size); `frames` are (page, rectangle)."""
    with pymupdf.open() as pdf:
        for lines in pages:
            page = pdf.new_page(width=612, height=792)
            for x, y, line, size in column(lines) if isinstance(lines, str) else lines:
                page.insert_text((x, y), line, fontsize=size)
        for number, rectangle in frames:
            pdf[number - 1].draw_rect(rectangle)
        pdf.save(path)
    return path


def save_jats(path, body="", front="", back="", prologue=""):
    path.write_text(
        f'{prologue}<article xmlns:mml="http://www.w3.org/1998/Math/MathML"'
        f' xmlns:xlink="http://www.w3.org/1999/xlink"><front><article-meta>{front}</article-meta>'
        f"</front><body>{body}</body><back>{back}</back></article>",
        encoding="utf-8",
    )
    return path


def outcomes(folder, body, pages, frames=(), **parts):
    """Each page's markup, or the reason why it was rejected."""
    xml = save_jats(folder / "article.xml", body, **parts)
    records = list(pmc_pages(xml, save_pdf(folder / "article.pdf", pages, frames)))
    assert [record.page for record in records] == list(range(1, len(pages) + 1))
    return [getattr(record, "markup", None) or record.reason for record in records]

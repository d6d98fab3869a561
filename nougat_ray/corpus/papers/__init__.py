"""One paper's source and its PDF, to the markup of each page."""

from collections.abc import Iterator
from pathlib import Path

from nougat_ray.corpus.papers import jats, jats_xml, latexml, latexml_html
from nougat_ray.corpus.papers.printed import read_sheets
from nougat_ray.corpus.papers.splitting import split
from nougat_ray.corpus.records import PageMarkup, Rejection

ARXIV_PROGRAMS = (latexml.PROGRAM,)


def arxiv_pages(source: Path, pdf: Path, seconds: float) -> Iterator[PageMarkup | Rejection]:
    """Yield a record for every page. `seconds` is LaTeXML's deadline."""
    sheets = read_sheets(pdf)
    yield from split(latexml_html.read(latexml.to_html(source, seconds)), sheets)


def pmc_pages(xml: Path, pdf: Path) -> Iterator[PageMarkup | Rejection]:
    """Yield a record for every page."""
    yield from split(jats.read(jats_xml.parse(xml)), read_sheets(pdf))


def pmc_licence(xml: Path) -> str | None:
    """Return `CC BY`, `CC BY-NC-SA` and so on, `CC0` or `public domain`; None for any other."""
    return jats_xml.licence(jats_xml.parse(xml))

"""LaTeX sources with their PDFs."""

import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from nougat_ray.corpus.config import CorpusConfig
from nougat_ray.corpus.latex_sources import Paper, find_papers
from nougat_ray.corpus.names import arxiv_id, content_id
from nougat_ray.corpus.papers import ARXIV_PROGRAMS, arxiv_pages
from nougat_ray.corpus.parts import Listing, bundle_of, source_of
from nougat_ray.corpus.records import Document, Outcome, Rejection, Source
from nougat_ray.corpus.workbench import Workbench
from nougat_ray.sources.filenames import kind_of

PROGRAMS = ARXIV_PROGRAMS
SETTINGS = ("pixels", "paper_seconds")
WANTED = "LaTeX source with its PDF"

_STAMP = re.compile(r"arXiv:(\S+v[0-9]+) +(?:\[[\w.-]+\] +)?[0-9]{1,2} \w{3} [0-9]{4}")


def find(listing: Listing, config: CorpusConfig) -> Iterator[Source]:
    for paper in find_papers(listing):
        doc_id = paper.arxiv.doc_id if paper.arxiv else None
        parts = [paper.main, *paper.files, paper.pdf]
        if paper.files and paper.pdf:
            yield source_of(paper.key, paper, parts, doc_id)
        elif paper.files and not (paper.folder or doc_id) and kind_of(paper.name) == "archive":
            yield bundle_of(paper.files[0], paper.key)  # It may hold the PDF too, or many papers.
        else:
            rejection = Rejection(None, "no PDF" if paper.files else "no source")
            yield source_of(paper.key, rejection, parts, doc_id)


def read(content: Paper, bench: Workbench) -> Iterator[Outcome]:
    assert content.pdf
    pdf = bench.fetch(content.pdf, "paper.pdf")
    scan = bench.scan(pdf)
    doc_id = content.key if content.arxiv else bench.sandbox.call(_stamped_id, pdf)
    yield Document(doc_id or content_id(scan.sha256))
    source, seconds = content.fetch_source(bench.folder()), bench.config.paper_seconds
    patience = seconds + bench.config.page_seconds
    pages = list(bench.sandbox.stream(arxiv_pages, source, pdf, seconds, seconds=patience))
    yield from bench.pairs(scan, pages)


def _stamped_id(pdf: Path) -> str | None:
    """The id that arXiv prints down the first page's margin, which outlasts a file's name."""
    from nougat_ray.sources.pdf import PdfBook  # Only the sandbox loads MuPDF.

    with closing(PdfBook(pdf)) as book:
        stamp = _STAMP.search(book.leaf(1).text_layer)
    paper = stamp and arxiv_id(stamp[1].replace("/", ""))
    return paper.doc_id if paper else None

"""Samples composed at random from the items of LaTeX sources, or from the built-in stock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nougat_ray import storage
from nougat_ray.corpus import synth
from nougat_ray.corpus.config import CorpusConfig
from nougat_ray.corpus.latex_sources import find_papers
from nougat_ray.corpus.names import digest
from nougat_ray.corpus.parts import UNREACHABLE, Listing, source_of
from nougat_ray.corpus.records import Document, Outcome, Rejection, Source
from nougat_ray.corpus.synth.items import Item
from nougat_ray.corpus.workbench import PASSING, Workbench
from nougat_ray.errors import UnreadableError
from nougat_ray.sources.sandbox import Sandbox

PROGRAMS = synth.PROGRAMS
SETTINGS = ("synth",)
WANTED = "LaTeX source"


@dataclass(frozen=True, slots=True)
class Batch:
    numbers: range
    stock: str  # A hash of the items.


def find(listing: Listing, config: CorpusConfig) -> Iterator[Source]:
    """The sources of the items. What is built are the `batches`."""
    for paper in find_papers(listing):
        if paper.files:
            doc_id = paper.arxiv.doc_id if paper.arxiv else None
            yield source_of(paper.key, paper, [paper.main, *paper.files], doc_id)


class Extractor:
    def __init__(self, config: CorpusConfig) -> None:
        storage.use_input(config.input)
        self.bench = Workbench(config, Sandbox(config.page_seconds))

    def __call__(self, source: Source) -> Iterator[tuple[str, list[Item] | Rejection]]:
        found: list[Item] | Rejection
        try:
            with self.bench.lifetime:
                path = source.content.fetch_source(self.bench.folder())
                items = self.bench.sandbox.call(synth.extract_items, path, source.doc_id)
            found = items or Rejection(None, "no items")
        except UnreadableError as error:
            reason = UNREACHABLE if isinstance(error, PASSING) else "unreadable"
            found = Rejection(None, reason, str(error))
        yield source.source_id, found


def batches(items: Sequence[Item], config: CorpusConfig) -> Iterator[Source]:
    """Another seed adds to a corpus. Another count, stock or setting replaces what differs."""
    uri, stock = f"synth:seed={config.seed}", digest(*map(digest, items))
    for start in range(0, config.count, synth.BATCH):
        batch = Batch(range(start, min(start + synth.BATCH, config.count)), stock)
        yield Source(digest(uri, start), uri, digest(batch), batch, container=uri)


def read(content: Batch, bench: Workbench) -> Iterator[Outcome]:
    seed, config = bench.config.seed, bench.config.synth
    # Samples of different stocks or settings differ, and so must their ids.
    recipe = digest(seed, content.stock, config)[:10]
    for number, sample in synth.make_samples(bench.items, seed, content.numbers, config):
        yield Document(f"synth-{recipe}-{number:07}")
        yield (
            Rejection(1, sample.reason, sample.detail) if isinstance(sample, Rejection) else sample
        )

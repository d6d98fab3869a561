"""AceParse's data engine: compose pieces of LaTeX at random and compile them into pairs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from nougat_ray.corpus.names import arxiv_id
from nougat_ray.corpus.records import Pair, Rejection
from nougat_ray.corpus.splits import split_of
from nougat_ray.corpus.synth import stock
from nougat_ray.corpus.synth.composing import Composer
from nougat_ray.corpus.synth.config import SynthConfig
from nougat_ray.corpus.synth.extraction import items_in, items_in_folder
from nougat_ray.corpus.synth.items import Item
from nougat_ray.corpus.unpacking import unpacked

__all__ = [
    "BATCH",
    "PROGRAMS",
    "Item",
    "SynthConfig",
    "built_in_items",
    "extract_items",
    "make_samples",
]

PROGRAMS = ("pdflatex",)
BATCH = 500

# So light that about nine items in ten are random, and samples do not repeat the small stock.
_BUILT_IN_WEIGHT = 0.01


def extract_items(source: Path, paper: str | None = None) -> list[Item]:
    """`paper` is the source's id in an `arxiv` corpus; by default, the arXiv id in its name.

    A test paper gives only its test items, and other papers give all but those. So a test paper's
    text is never trained on, and no test item comes from a paper that is.
    """
    with unpacked(source) as folder:
        items = items_in_folder(folder)
    named = arxiv_id(source.name) or arxiv_id(source.absolute().parent.name)
    if paper := paper or (named.doc_id if named else None):
        is_test = split_of(paper) == "test"
        return [item for item in items if (item.split == "test") == is_test]
    return items


def built_in_items() -> list[Item]:
    return [replace(item, weight=_BUILT_IN_WEIGHT) for item in items_in([stock.SOURCE], [])]


def make_samples(
    items: Iterable[Item], seed: int, numbers: range, config: SynthConfig
) -> Iterator[tuple[int, Pair | Rejection]]:
    """A sample depends on the seed, its number, the settings and the set of items, and no more."""
    from nougat_ray.corpus.synth.printing import print_samples  # It loads MuPDF.

    composer = Composer(items, config)
    for start in range(0, len(numbers), BATCH):
        batch = numbers[start : start + BATCH]
        samples = [composer.compose(seed, number) for number in batch]
        yield from zip(batch, print_samples(samples, config.dpi), strict=True)

"""Pairs that someone has already made: files, indexes, Parquet releases and corrected pages."""

import re
from collections.abc import Iterator

from nougat_ray.corpus import indexes, transcriptions
from nougat_ray.corpus.config import CorpusConfig
from nougat_ray.corpus.conversions import Converted, find_converted, read_converted
from nougat_ray.corpus.names import pairing_key
from nougat_ray.corpus.parts import Listing, bundle_of
from nougat_ray.corpus.records import Outcome, Part, Source
from nougat_ray.corpus.releases import RowGroup, find_row_groups, read_row_group
from nougat_ray.corpus.sheets import Finder, Sheet, read_sheets
from nougat_ray.corpus.workbench import Workbench
from nougat_ray.sources.filenames import folder_of, kind_of, suffix_of

PROGRAMS = ()
SETTINGS = ("pixels", "dialect")
WANTED = "image with a transcription, .jsonl or Parquet dataset, or output of convert"


def find(listing: Listing, config: CorpusConfig) -> Iterator[Source]:
    finder = Finder(listing)
    parquet: list[Part] = []
    tables = set()
    for part in listing:
        kind, suffix = kind_of(part.name), suffix_of(part.name)
        if log := re.search(r"/_delta_log/", part.name):
            tables.add(part.name[: log.start()])
        elif suffix == "parquet" and not part.member:
            parquet.append(part)
        elif suffix in indexes.SUFFIXES:
            finder.indexes.append(part)
        elif kind in ("image", "pdf") or suffix in transcriptions.SUFFIXES:
            finder.files.add(pairing_key(part.name), part)
        elif kind == "archive":
            yield bundle_of(part)
        else:
            listing.pass_over([part])
    yield from finder.sources()
    for location in sorted(set(map(folder_of, tables))):
        if {f"{location}/pages", f"{location}/documents"} <= tables:
            yield from find_converted(location, config.uncorrected)
    for file in parquet:
        if folder_of(file.name) not in tables:  # A table's folder holds deleted rows too.
            yield from find_row_groups(file, listing)


def read(content: list[Sheet] | RowGroup | Converted, bench: Workbench) -> Iterator[Outcome]:
    if isinstance(content, RowGroup):
        return read_row_group(content, bench)
    if isinstance(content, Converted):
        return read_converted(content, bench)
    return read_sheets(content, bench)

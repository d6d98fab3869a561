"""Build one source: its pairs in chunks, and then its rows in the ledger."""

import errno
import hashlib
import io
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from PIL import Image

from nougat_ray import storage
from nougat_ray.corpus.config import CorpusConfig
from nougat_ray.corpus.kinds import load_kind
from nougat_ray.corpus.names import digest, stem_of
from nougat_ray.corpus.parts import BAD_ARCHIVE, UNREACHABLE, Listing
from nougat_ray.corpus.records import Bundle, Document, Outcome, Pair, Part, Rejection, Source
from nougat_ray.corpus.splits import split_of
from nougat_ray.corpus.store import LEDGER, PAIRS, Chunk, Verdict
from nougat_ray.corpus.unpacking import unpacked
from nougat_ray.corpus.workbench import PASSING, Workbench
from nougat_ray.errors import RunError, UnreadableError, UsageError
from nougat_ray.markup.escaping import printable
from nougat_ray.sources.sandbox import Sandbox
from nougat_ray.tables.table import Row

CHUNK_PAIRS = 16
DEEPEST_BUNDLE = 2  # A zip of PMC's packages.
# Shorter texts recur on pages that are no copies: a heading, a date, one word of handwriting.
SHORTEST_TELLING_TEXT = 40
_MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO)


class Worker:
    def __init__(self, kind: str, config: CorpusConfig, items: Sequence[Any] = ()) -> None:
        storage.use_input(config.input)
        self.name, self.kind, self.config, self.items = kind, load_kind(kind), config, items
        self.sandbox = Sandbox(config.page_seconds)

    def __call__(self, source: Source) -> Iterator[Chunk | Verdict]:
        ledger: list[Row] = []
        pairs: list[Row] = []
        accepted = 0
        try:
            for outcome in self._outcomes(source, depth=0):
                if isinstance(outcome, Document):
                    document = outcome
                    continue
                row = _row(self.name, source, document, outcome) | {"position": len(ledger)}
                if isinstance(outcome, Pair):
                    row["chunk_id"] = f"{source.source_id}-{accepted // CHUNK_PAIRS}"
                    accepted += 1
                    pairs.append({name: row.get(name) for name in PAIRS.names})
                ledger.append({name: row.get(name) for name in LEDGER.names})
                if len(pairs) == CHUNK_PAIRS:
                    yield Chunk(pairs)
                    pairs = []
        except PASSING as error:
            unread = replace(source, fingerprint="")
            yield refusal(self.name, unread, Rejection(None, UNREACHABLE, str(error)))
            return
        if pairs:
            yield Chunk(pairs)
        if ledger:
            yield Verdict(source.source_id, ledger)
        else:
            verdict = refusal(self.name, source, Rejection(None, "no pages"))
            yield replace(verdict, is_provisional=False)

    def _outcomes(self, source: Source, depth: int) -> Iterator[Outcome]:
        yield Document(source.doc_id or "", source=source.uri)
        bench = Workbench(self.config, self.sandbox, self.items)
        try:
            with bench.lifetime:
                if isinstance(source.content, Rejection):
                    yield source.content
                elif isinstance(source.content, Bundle):
                    yield from self._bundle(source.content.archive, bench, depth + 1)
                else:
                    for outcome in self.kind.read(source.content, bench):
                        yield _checked(outcome, source)
        except (*PASSING, RunError, UsageError):
            raise
        except UnreadableError as error:
            yield Rejection(None, "unreadable", str(error))
        except OSError as error:
            if error.errno in _MACHINE_FAULTS:
                raise RunError(f"Cannot work on {source.uri}: {error.strerror}.") from error
            yield Rejection(None, "unreadable", str(error))
        except Exception as error:  # One strange source must not block the job for ever.
            yield Rejection(None, "unreadable", f"unexpected {type(error).__name__}: {error}")

    def _bundle(self, archive: Part, bench: Workbench, depth: int) -> Iterator[Outcome]:
        if depth > DEEPEST_BUNDLE:
            yield Rejection(None, BAD_ARCHIVE, "archives are nested too deeply")
            return
        folder = bench.lifetime.enter_context(unpacked(bench.fetch(archive), is_dataset=True))
        named = bench.folder() / (stem_of(archive.name).strip(".") or "archive")  # It may be an id.
        named.symlink_to(folder)
        listing = Listing([str(named)])
        sources = [*self.kind.find(listing, self.config), *listing.faults]
        for source in sources:
            for outcome in self._outcomes(source, depth):
                if isinstance(outcome, Document) and outcome.source:
                    inner = outcome.source.removeprefix(f"{folder}/")
                    outcome = replace(outcome, source=f"{archive.shown}#{inner}")
                yield outcome
        if not sources:
            yield Rejection(None, BAD_ARCHIVE, f"it holds no {self.kind.WANTED}")


def refusal(kind: str, source: Source, rejection: Rejection) -> Verdict:
    """For a source that was not read."""
    row = _row(kind, source, Document(source.doc_id or ""), rejection) | {"position": 0}
    return Verdict(source.source_id, [{name: row.get(name) for name in LEDGER.names}], True)


def _checked(outcome: Outcome, source: Source) -> Outcome:
    if isinstance(outcome, Document):
        return replace(outcome, source=outcome.source or source.uri)
    if isinstance(outcome, Pair) and not outcome.markup.strip():
        return Rejection(outcome.page, "no text")
    return outcome


def _row(kind: str, source: Source, document: Document, outcome: Pair | Rejection) -> Row:
    row = {
        "source_id": source.source_id,
        "doc_id": document.doc_id or None,
        "page": outcome.page,
        "source": printable(document.source or source.uri),
        "kind": kind,
        "licence": document.licence and printable(document.licence),
        "fingerprint": source.fingerprint,
        "container": source.container or None,
    }
    if isinstance(outcome, Rejection):
        return row | {"reason": outcome.reason, "detail": printable(outcome.detail)[:1000]}
    markup = printable(outcome.markup)
    letters = "".join(unicodedata.normalize("NFKC", markup).split())
    width, height = Image.open(io.BytesIO(outcome.image)).size
    return row | {
        "image": outcome.image,
        "markup": markup,
        "split": outcome.split or split_of(document.split_key or document.doc_id),
        "score": outcome.score,
        "markup_length": len(markup),
        "width": width,
        "height": height,
        "text_hash": digest(letters) if len(letters) >= SHORTEST_TELLING_TEXT else None,
        "image_hash": hashlib.sha256(outcome.image).hexdigest()[:20],
    }

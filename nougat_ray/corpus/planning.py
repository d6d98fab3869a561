"""Compare what the inputs hold with what the ledger says, and keep what is left to build."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from nougat_ray.corpus.names import digest
from nougat_ray.corpus.records import Rejection, Source
from nougat_ray.corpus.spool import Spool
from nougat_ray.corpus.store import Corpus, Verdict, spooled
from nougat_ray.corpus.worker import refusal
from nougat_ray.tables.table import Row

VERDICTS_PER_COMMIT = 2000

_FINISHED = "SELECT source_id, fingerprint, container FROM t WHERE position = 0"


class Plan:
    """Sources are kept on disk, and taken by id so that a data file holds a narrow range of ids."""

    def __init__(self, kind: str, sources: Iterable[Source], settings: object) -> None:
        self.kind = kind
        self.sources: Spool[Source] = Spool()
        self.containers: set[str] = set()
        self.faulty: set[str] = set()  # What is missing from these may still be in them.
        for source in sources:
            source_id = digest(kind, source.source_id)
            if self.sources.get(source_id):  # Two copies of a document with one published id.
                source_id = digest(source_id, source.uri)
            fingerprint = source.fingerprint and digest(source.fingerprint, settings)
            self.sources.add(
                source_id, replace(source, source_id=source_id, fingerprint=fingerprint)
            )
            if not fingerprint:
                self.faulty.add(source.uri)
            elif source.container:
                self.containers.add(source.container)

    def unfinished(self, corpus: Corpus) -> Spool[Source]:
        """The sources to read. Those that need no reading are entered in the ledger here."""
        finished = spooled(corpus.ledger, _FINISHED, "source_id")
        work: Spool[Source] = Spool()
        verdicts: list[Verdict] = []
        for verdict in self._compare(finished, work):
            verdicts.append(verdict)
            if len(verdicts) == VERDICTS_PER_COMMIT:
                corpus.write(verdicts)
                verdicts = []
        corpus.write(verdicts)
        return work

    def _compare(self, finished: Spool[Row], work: Spool[Source]) -> Iterator[Verdict]:
        for source_id, [source] in self.sources.groups():
            held = [each["fingerprint"] for each in finished.get(source_id)]
            if source.fingerprint and held == [source.fingerprint]:
                continue
            if isinstance(source.content, Rejection):
                yield refusal(self.kind, source, source.content)
            else:
                work.add(source_id, source)
        whole = self.containers - self.faulty
        for source_id, [row] in finished.groups():
            is_looked_for = row["container"] in whole or not row["fingerprint"]
            if is_looked_for and not self.sources.get(source_id):
                yield Verdict(source_id, [])

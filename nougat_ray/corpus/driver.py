"""The driver's loop: take results from the graph, commit them, and ask again for losses."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nougat_ray.corpus.config import CorpusConfig
from nougat_ray.corpus.graph import streamed, waves
from nougat_ray.corpus.records import Rejection, Source
from nougat_ray.corpus.spool import Spool
from nougat_ray.corpus.store import Chunk, Corpus, Verdict
from nougat_ray.corpus.worker import Worker, refusal
from nougat_ray.pipeline.progress import Progress

COMMIT_BYTES = 16 << 20
DEATH = "its worker kept dying, which may be for lack of memory"


class Driver:
    def __init__(
        self, corpus: Corpus, kind: str, config: CorpusConfig, items: Sequence[Any]
    ) -> None:
        self.corpus, self.kind, self.config, self.items = corpus, kind, config, items
        self.unreachable = 0

    def build(self, work: Spool[Source]) -> None:
        self.progress = Progress(len(work))
        self.finished = 0
        try:
            for wave in waves(source for _, [source] in work.groups()):
                lost = self._pass(wave, is_one_by_one=False)
                lost = lost and self._pass(lost, is_one_by_one=True)
                self.unreachable += len(lost)
                died = Rejection(None, "worker died", DEATH)
                self.corpus.write(
                    refusal(self.kind, replace(s, fingerprint=""), died) for s in lost
                )
        finally:
            self.progress.close()

    def _pass(self, sources: list[Source], is_one_by_one: bool) -> list[Source]:
        """Return those that did not finish."""
        unfinished = {source.source_id: source for source in sources}
        waiting: list[Chunk | Verdict] = []
        size, committed = 0, time.monotonic()
        arguments = self.kind, self.config, self.items
        with streamed(sources, Worker, arguments, self.config.workers, is_one_by_one) as stream:
            try:
                for results in stream:
                    for result in results:
                        waiting.append(result)
                        if isinstance(result, Chunk):
                            size += sum(len(row["image"]) for row in result.rows)
                        elif unfinished.pop(result.source_id, None):
                            self._count(result)
                    is_due = time.monotonic() - committed >= self.config.commit_seconds
                    if is_due or size >= COMMIT_BYTES:
                        # A commit that fails is not tried a second time below.
                        batch, waiting = waiting, []
                        self.corpus.write(batch)
                        size, committed = 0, time.monotonic()
            finally:
                self.corpus.write(waiting)
        return list(unfinished.values())

    def _count(self, verdict: Verdict) -> None:
        self.finished += 1
        self.unreachable += verdict.is_provisional
        self.progress.done += sum(row["page"] is not None for row in verdict.rows)
        self.progress.show(self.finished, self.progress.done)

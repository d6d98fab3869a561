"""The two stages of the graph. Rows are pickled records in one binary column."""

import asyncio
import pickle
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from nougat_ray.config import Config
from nougat_ray.errors import RunError, UsageError
from nougat_ray.pipeline.pools import Pools
from nougat_ray.readers.assembly import build_intake, build_ladder
from nougat_ray.readers.catalog import Rung
from nougat_ray.readers.ladder import Ladder
from nougat_ray.records import Page, PageResult

# These travel to the driver as rows, since Ray would bury their message in tracebacks.
FATAL = (RunError, UsageError)


def to_rows(records: Iterable[object]) -> pa.Table:
    return pa.table({"record": pa.array(map(pickle.dumps, records), pa.binary())})


def from_rows(rows: pa.Table) -> list[Any]:
    return [pickle.loads(row) for row in rows["record"].to_pylist()] if len(rows) else []


class Tally:
    """Counts the pages of opened documents, long before the first of them is read."""

    def __init__(self) -> None:
        self.pages: dict[str, int] = {}
        self.total = 0

    def add(self, doc_id: str, pages: int) -> None:
        self.total += pages - self.pages.get(doc_id, 0)  # Ray may run a document twice.
        self.pages[doc_id] = pages

    def counts(self) -> tuple[int, int]:
        return len(self.pages), self.total


class Rasterizer:
    def __init__(self, ladder: Sequence[Rung], config: Config, pools: Pools, tally: Any) -> None:
        from nougat_ray.sources.loader import PageLoader  # Only this stage loads MuPDF.

        intake = build_intake(ladder, config, pools.device)
        self.loader = PageLoader(
            [intake, intake.without_ocr()], config.passwords, config.pipeline.page_seconds
        )
        self.tally = tally

    def __call__(self, rows: pa.Table) -> Iterator[pa.Table]:
        try:
            for work in from_rows(rows):
                for index, record in enumerate(self.loader.load(work)):
                    if index == 0:
                        count = record.document.page_count if isinstance(record, Page) else 0
                        self.tally.add.remote(
                            work.source.doc_id, max(0, count - len(work.done_pages))
                        )
                    yield to_rows([record])
        except FATAL as error:
            yield to_rows([error])


class ModelActor:
    """Many calls run at once on one event loop, so the engine's slots fill across batches."""

    def __init__(self, ladder: Sequence[Rung], config: Config, pools: Pools) -> None:
        self.rungs, self.config, self.pools = ladder, config, pools
        self.ladder: Ladder | None = None

    async def __call__(self, rows: pa.Table) -> pa.Table:
        return to_rows(await asyncio.gather(*map(self._read, from_rows(rows))))

    async def _read(self, record: object) -> object:
        if not isinstance(record, Page):
            return record
        try:
            return await self._ladder().read(record)
        except FATAL as error:
            return error
        except Exception as error:
            # Readers that break say so with a RunError. This must not block the job for ever.
            cause = f"unexpected {type(error).__name__}: {error}"
            return PageResult(record.document, record.number, record.label, "failed", error=cause)

    def _ladder(self) -> Ladder:
        pools = self.pools
        try:
            self.ladder = self.ladder or build_ladder(
                self.rungs, self.config, pools.device, pools.threads, pools.slots
            )
        except Exception as error:
            raise RunError(f"Cannot start the readers: {error}") from error
        return self.ladder

"""The two stages of the graph."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa

from nougat_ray import storage
from nougat_ray.config import Config
from nougat_ray.errors import RunError, UsageError
from nougat_ray.pipeline.backlog import Setback
from nougat_ray.pipeline.pools import Pools
from nougat_ray.pipeline.streaming import FATAL, from_rows, to_rows
from nougat_ray.readers.assembly import build_intake, build_ladder
from nougat_ray.readers.catalog import Rung
from nougat_ray.readers.ladder import Ladder
from nougat_ray.records import Page, PageResult, Work

# What code raises when one page's content surprises it. Anything else is the machine's fault.
PAGE_FAULTS = (ValueError, LookupError, ArithmeticError, RecursionError, AssertionError)
MOST_FAULTS_IN_A_ROW = 10
# Ray Data spends longer on each yield than on a page with no image.
RECORDS_PER_YIELD = 16


class Rasterizer:
    def __init__(self, ladder: Sequence[Rung], config: Config, pools: Pools) -> None:
        from nougat_ray.sources.loader import PageLoader  # Only this stage loads MuPDF.

        storage.use_input(config.input)
        intake = build_intake(ladder, config, pools.device)
        self.loader = PageLoader(
            [intake, intake.without_ocr()], config.passwords, config.pipeline.page_seconds
        )

    def __call__(self, rows: pa.Table) -> Iterator[pa.Table]:
        waiting: list[object] = []
        for work in (work for share in from_rows(rows) for work in share):
            for record in self.records(work):
                waiting.append(record)
                has_image = isinstance(record, Page) and record.views
                if has_image or len(waiting) == RECORDS_PER_YIELD:
                    yield to_rows(waiting)
                    waiting = []
        yield to_rows(waiting)

    def records(self, work: Work) -> Iterator[object]:
        try:
            yield from self.load(work)
        except UsageError as error:
            yield error
        except Exception as error:
            cause = str(error) if isinstance(error, RunError) else _unexpected(error)
            yield Setback(work.source.doc_id, cause)

    def load(self, work: Work) -> Iterator[object]:
        return self.loader.load(work)


class ModelActor:
    """Many calls run at once on one event loop, so the engine's slots fill across batches."""

    def __init__(self, ladder: Sequence[Rung], config: Config, pools: Pools) -> None:
        self.rungs, self.config, self.pools = ladder, config, pools
        self._ladder: Ladder | None = None
        self._faults_in_a_row = 0
        with suppress(RunError):  # The first page meets it again, and takes it to the driver.
            self.ladder()  # Its imports overlap the rasterizers' start.

    async def __call__(self, rows: pa.Table) -> pa.Table:
        return to_rows(await asyncio.gather(*map(self._answer, from_rows(rows))))

    async def read(self, page: Page) -> object:
        return await self.ladder().read(page)

    def ladder(self) -> Ladder:
        pools = self.pools
        try:
            self._ladder = self._ladder or build_ladder(
                self.rungs, self.config, pools.device, pools.threads, pools.slots
            )
        except Exception as error:
            raise RunError(f"Cannot start the readers: {error}") from error
        return self._ladder

    async def _answer(self, record: object) -> object:
        if not isinstance(record, Page):
            return record
        try:
            result = await self.read(record)
        except FATAL as error:
            return error
        except Exception as error:
            self._faults_in_a_row += 1
            cause = _unexpected(error)
            if not isinstance(error, PAGE_FAULTS) or self._faults_in_a_row >= MOST_FAULTS_IN_A_ROW:
                return RunError(f"The readers broke: {cause}")
            return PageResult(record.document, record.number, record.label, "failed", error=cause)
        self._faults_in_a_row = 0
        return result


def _unexpected(error: Exception) -> str:
    return " ".join(f"unexpected {type(error).__name__}: {error}".split())

"""The driver's loop: take results from the graph, commit them on a timer, show progress."""

import queue
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import ray
from tqdm import tqdm

from nougat_ray.config import Config
from nougat_ray.pipeline import cluster
from nougat_ray.pipeline.actors import Tally
from nougat_ray.pipeline.graph import read_pages
from nougat_ray.pipeline.progress import Progress, notify
from nougat_ray.readers.catalog import Rung
from nougat_ray.records import Document, PageResult, Work
from nougat_ray.report import count
from nougat_ray.tables import ResultWriter

TICK_SECONDS = 0.5
MOST_WAITING_RESULTS = 10_000

Result = PageResult | Document


def drive(
    plan: Sequence[Work], ladder: Sequence[Rung], config: Config, writer: ResultWriter
) -> int:
    """Read the plan's pages into the tables, and return how many there were."""
    notify(f"Reading {count(len(plan), 'document')} with {', '.join(r.name for r in ladder)}.")
    with cluster.connected():
        tally = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(Tally).remote()
        progress = Progress(len(plan))
        committed = time.monotonic()
        try:
            for results in _ticks(read_pages(plan, ladder, config, tally)):
                for result in results:
                    writer.add(result)
                    progress.done += isinstance(result, PageResult)
                if time.monotonic() - committed >= config.pipeline.commit_seconds:
                    writer.commit()
                    committed = time.monotonic()
                with suppress(ray.exceptions.RayError):
                    progress.show(*ray.get(tally.counts.remote(), timeout=TICK_SECONDS))
        finally:
            progress.close()
            writer.commit()
        elapsed = tqdm.format_interval(progress.seconds)
        notify(f"Read {count(progress.done, 'page')} in {elapsed}, {progress.rate}.")
    return progress.done


def _ticks(results: Iterator[Result]) -> Iterator[list[Result]]:
    """What arrives in each tick. A slow page must not hold up the commit of finished ones."""
    arrived: queue.Queue[Result | Exception | None] = queue.Queue(MOST_WAITING_RESULTS)
    is_abandoned = threading.Event()

    def pump() -> None:
        try:
            for result in results:
                if is_abandoned.is_set():
                    return
                arrived.put(result)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    thread = threading.Thread(target=pump, name="results", daemon=True)
    thread.start()
    try:
        while True:
            thread.join(TICK_SECONDS)
            items = [arrived.get() for _ in range(arrived.qsize())]
            yield [item for item in items if isinstance(item, Result)]
            if items and isinstance(items[-1], Exception):
                raise items[-1]
            if items and items[-1] is None:
                return
    finally:
        is_abandoned.set()

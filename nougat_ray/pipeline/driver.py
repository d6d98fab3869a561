"""The driver's loop: take results from the graph, commit them on a timer, ask again for losses."""

import time
from collections.abc import Sequence

from tqdm import tqdm

from nougat_ray.config import Config
from nougat_ray.errors import RunError
from nougat_ray.pipeline import cluster, signals
from nougat_ray.pipeline.backlog import Backlog, Setback
from nougat_ray.pipeline.capacity import Capacity
from nougat_ray.pipeline.graph import ONE_BY_ONE, Graph, Pace, usual_pace
from nougat_ray.pipeline.metrics import Metrics
from nougat_ray.pipeline.progress import Progress, notify
from nougat_ray.pipeline.shares import most_stripes
from nougat_ray.readers.catalog import Rung
from nougat_ray.records import Document, PageResult, Work
from nougat_ray.report import count
from nougat_ray.tables import ResultWriter

# The last goes page by page, so that a page which kills its actor takes no other with it.
PASSES = 3
# With no result in between, a run gives up after losing all that is in flight this many times.
MOST_LOSSES = 3
DEATH = "the process that was reading it kept dying, which may be for lack of memory"


def drive(
    plan: Sequence[Work], ladder: Sequence[Rung], config: Config, writer: ResultWriter
) -> int:
    """Read the plan's pages into the tables, and return how many there were."""
    with cluster.connected():
        return Driver(Graph(ladder, config), plan, writer).run()


def capacity_for(graph: Graph, plan: Sequence[Work]) -> Capacity:
    has_models = any(rung.checkpoint for rung in graph.ladder)
    return Capacity(graph.config, has_models, sum(most_stripes(work.source) for work in plan))


class Driver:
    def __init__(self, graph: Graph, plan: Sequence[Work], writer: ResultWriter) -> None:
        self.graph, self.writer = graph, writer
        self.backlog = Backlog(plan)
        self.capacity = capacity_for(graph, plan)
        self.metrics = Metrics(writer.run_id)
        self.remarks: list[object] = []  # Any other records that the graph's stages send.
        self._has_news = False

    def run(self) -> int:
        names = ", ".join(rung.name for rung in self.graph.ladder)
        documents = len(self.backlog.works)
        notify(f"Reading {count(documents, 'document')} with {names}, {self.capacity.describe()}.")
        self.progress = Progress(documents)
        try:
            self._finish()
        finally:
            self.progress.close()
        elapsed = tqdm.format_interval(self.progress.seconds)
        notify(f"Read {count(self.backlog.pages_read, 'page')} in {elapsed}, {self.progress.rate}.")
        return self.backlog.pages_read

    def _finish(self) -> None:
        passes = 0
        while passes < PASSES and (plan := self.backlog.plan()):
            if passes:
                notify(f"Going back to {count(len(plan), 'unfinished document')}.")
            usual = usual_pace(self.graph.ladder, self.capacity.pools)
            is_whole = self._pass(plan, ONE_BY_ONE if passes == PASSES - 1 else usual)
            passes += is_whole
            self.capacity.resize()
            if not is_whole:
                notify(f"The cluster has changed: {self.capacity.describe()}.")
        if self.backlog.works:
            raise RunError(self.backlog.describe(DEATH))

    def _pass(self, plan: Sequence[Work], pace: Pace) -> bool:
        """Run the graph over the plan. False if that was cut short, to resize the pools."""
        pools = self.capacity.pools
        in_flight = 2 * pools.rasterizers + pools.model_actors * (pace.calls + pace.queued)
        setbacks = forgiven = 0  # Both since the last result.
        with self.graph.stream(plan, pools, pace) as stream:
            committed = time.monotonic()
            try:
                for records in stream:
                    setbacks += sum(isinstance(record, Setback) for record in records)
                    if self._take(records):
                        setbacks, forgiven = 0, stream.dropped_tasks
                    if (
                        setbacks >= MOST_LOSSES * pools.rasterizers
                        or stream.dropped_tasks - forgiven > MOST_LOSSES * in_flight
                    ):
                        raise RunError(self.backlog.describe(DEATH))
                    if time.monotonic() - committed >= self.graph.config.pipeline.commit_seconds:
                        self._commit()
                        committed = time.monotonic()
                    is_going_on = self.backlog.works and not signals.is_interrupted()
                    if is_going_on and self.capacity.has_changed():
                        return False
            finally:
                self._commit()  # Before Ray is touched: the same signal may have ended it.
        return True

    def _take(self, records: Sequence[object]) -> bool:
        """Whether any was a new result."""
        new = []
        for record in records:
            if isinstance(record, Setback):
                self.backlog.note(record)
            elif not isinstance(record, PageResult | Document):
                self.remarks.append(record)
            elif self.backlog.cross_off(record):
                self.writer.add(record)
                new.append(record)
        self._has_news |= bool(new)
        self.metrics.count(new, len(self.backlog.works))
        self.progress.done = self.backlog.pages_read
        self.progress.show(self.backlog.opened_documents, self.backlog.opened_pages)
        return bool(new)

    def _commit(self) -> None:
        if self._has_news:
            self._has_news = False  # One that has failed is not waited for a second time.
            self.writer.commit()
            self.metrics.note_commit()

"""A run's counts as Ray metrics, which Prometheus scrapes from the driver's node."""

import time
from collections import Counter
from collections.abc import Sequence

from ray.util import metrics

from nougat_ray.records import Document, PageResult


class Metrics:
    def __init__(self, run_id: str) -> None:
        self.pages = metrics.Counter("nougat_pages", "Pages read.", ("run", "status", "reader"))
        self.flags = metrics.Counter("nougat_flags", "What the checks found.", ("run", "flag"))
        self.unopened = metrics.Counter("nougat_unopened_documents", "Bad documents.", ("run",))
        self.left = metrics.Gauge("nougat_documents_left", "Documents to finish.", ("run",))
        self.commit = metrics.Gauge("nougat_last_commit_seconds", "As a Unix time.", ("run",))
        for metric in (self.pages, self.flags, self.unopened, self.left, self.commit):
            metric.set_default_tags({"run": run_id})

    def count(self, results: Sequence[PageResult | Document], documents_left: int) -> None:
        pages = [result for result in results if isinstance(result, PageResult)]
        kinds = Counter(
            (page.status, page.reading.reader if page.reading else "") for page in pages
        )
        for (status, reader), number in kinds.items():
            self.pages.inc(number, {"status": status, "reader": reader})
        for flag, number in Counter(flag for page in pages for flag in page.flags).items():
            self.flags.inc(number, {"flag": flag})
        if unopened := len(results) - len(pages):
            self.unopened.inc(unopened)
        self.left.set(documents_left)

    def note_commit(self) -> None:
        self.commit.set(time.time())

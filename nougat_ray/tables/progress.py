"""How far an output has got, and how fast its last run went."""

from dataclasses import dataclass
from datetime import datetime

from nougat_ray.tables.runs import Run
from nougat_ray.tables.summary import Summary


@dataclass(frozen=True, slots=True)
class Progress:
    documents_done: int
    documents_known: int
    pages_done: int
    pages_known: int  # A document's pages are known once it has been opened.
    pages_of_run: int
    pages_per_second: float | None  # From the run's start to its end, or else its last commit.


def measure_progress(summary: Summary, run: Run | None) -> Progress:
    documents, pages = sum(summary.documents.values()), sum(summary.pages.values())
    planned = run.counts.get("plan", {}).get("known_documents", 0) if run else 0
    pages_of_run = summary.pages_by_run.get(run.run_id, 0) if run else 0
    rate = None
    if run and pages_of_run and summary.last_commit:
        end = run.finished_at or datetime.fromisoformat(summary.last_commit)
        rate = pages_of_run / max((end - run.started_at).total_seconds(), 1)
    return Progress(
        documents_done=documents,
        documents_known=max(planned, documents + summary.unfinished_documents),
        pages_done=pages,
        pages_known=pages + summary.missing_pages,
        pages_of_run=pages_of_run,
        pages_per_second=rate,
    )

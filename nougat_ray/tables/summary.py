"""Counts of what the tables hold, from their small columns alone."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from deltalake import DeltaTable

from nougat_ray.tables.output import Output
from nougat_ray.tables.table import Row, query

_MAX_FAILURES = 10


@dataclass(frozen=True, slots=True)
class Failure:
    """A cause, how many unopened documents and failed pages have it, and a document that does."""

    name: str
    cause: str
    count: int = 1


@dataclass(frozen=True, slots=True)
class Summary:
    documents: dict[str, int]  # By status.
    unfinished_documents: int  # Those with pages but no row yet.
    pages: dict[str, int]  # By status.
    readers: dict[str, int]
    flags: dict[str, int]
    failures: list[Failure]  # The commonest first.
    last_commit: str | None  # ISO 8601, in UTC; None while there are no rows.

    @property
    def has_failures(self) -> bool:
        return "failed" in self.documents or "failed" in self.pages


def summarize(
    output: Output,
    doc_ids: Collection[str] | None = None,
    unrecorded_failures: Mapping[str, Failure] | None = None,
) -> Summary:
    """Count all documents or `doc_ids`. A writer's `unrecorded_failures` count as failed."""
    snapshots = {"documents": output.documents.load(), "pages": output.pages.load()}
    wanted = None if doc_ids is None else set(doc_ids)
    unrecorded = unrecorded_failures or {}

    def select(sql: str) -> Iterator[Row]:
        return (row for row in query(sql, **snapshots) if wanted is None or row["doc_id"] in wanted)

    statuses = {}
    failures = list(unrecorded.values())
    for row in select("SELECT doc_id, name, status, error, page_count FROM documents"):
        statuses[row["doc_id"]] = "failed" if row["doc_id"] in unrecorded else row["status"]
        if not row["page_count"]:
            failures.append(Failure(row["name"], row["error"]))

    unfinished = set()
    pages, readers, flags = Counter[str](), Counter[str](), Counter[str]()
    columns = "doc_id, name, status, error, reader, flags"
    for row in select(f"SELECT {columns}, count(*) AS n FROM pages GROUP BY {columns}"):
        if row["doc_id"] not in statuses:
            unfinished.add(row["doc_id"])
        pages[row["status"]] += row["n"]
        if row["reader"]:
            readers[row["reader"]] += row["n"]
        for flag in set(row["flags"]):
            flags[flag] += row["n"]
        if row["status"] == "failed":
            failures.append(Failure(row["name"], row["error"] or "unknown cause", row["n"]))

    return Summary(
        documents=_commonest_first(Counter(statuses.values())),
        unfinished_documents=len(unfinished),
        pages=_commonest_first(pages),
        readers=_commonest_first(readers),
        flags=_commonest_first(flags),
        failures=_by_cause(failures)[:_MAX_FAILURES],
        last_commit=_last_commit(snapshots.values()),
    )


def _last_commit(snapshots: Iterable[DeltaTable]) -> str | None:
    # Not from history(), which is empty for a table whose location holds a # or a ?.
    files = (snapshot.get_add_actions().column("modification_time") for snapshot in snapshots)
    newest = max((time for times in files for time in times.to_pylist()), default=None)
    return None if newest is None else datetime.fromtimestamp(newest // 1000, UTC).isoformat()


def _commonest_first(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _by_cause(failures: list[Failure]) -> list[Failure]:
    counts, examples = Counter[str](), dict[str, str]()
    for failure in failures:
        counts[failure.cause] += failure.count
        examples[failure.cause] = min(failure.name, examples.get(failure.cause, failure.name))
    return [Failure(examples[cause], cause, n) for cause, n in _commonest_first(counts).items()]

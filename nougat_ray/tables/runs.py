"""One row for each run: what was asked, what was used and how it ended."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from nougat_ray.tables.output import Output
from nougat_ray.tables.table import query

_JSON_COLUMNS = ("settings", "versions", "licences", "counts")
_TIME_COLUMNS = ("started_at", "finished_at")


@dataclass(frozen=True, slots=True)
class Run:
    run_id: str
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    finished_at: datetime | None = None
    state: Literal["running", "finished", "interrupted", "broken"] = "running"
    inputs: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # Stored as given: leave secrets out.
    readers: list[str] = field(default_factory=list)  # The ladder really used, as name@revision.
    versions: dict[str, str] = field(default_factory=dict)
    licences: dict[str, str] = field(default_factory=dict)
    counts: dict[str, Any] = field(default_factory=dict)


def record_run(output: Output, run: Run) -> None:
    """Write the run's row, or bring it up to date."""
    row = asdict(run)
    row |= {name: json.dumps(row[name], sort_keys=True) for name in _JSON_COLUMNS}
    row["inputs"] = [location.encode(errors="replace").decode() for location in run.inputs]
    output.runs.write([run.run_id], lambda held: {run.run_id: [row]})


def last_run(output: Output) -> Run | None:
    """The run that started last."""
    # As text, because pyarrow imports pandas to convert a time, and `status` should be quick.
    times = ", ".join(f"CAST({name} AS TEXT) AS {name}" for name in _TIME_COLUMNS)
    latest = "SELECT * FROM runs ORDER BY started_at DESC LIMIT 1"
    for row in query(f"SELECT * REPLACE ({times}) FROM ({latest})", runs=output.runs.load()):
        row |= {name: datetime.fromisoformat(row[name]) for name in _TIME_COLUMNS if row[name]}
        return Run(**row | {name: json.loads(row[name]) for name in _JSON_COLUMNS})
    return None

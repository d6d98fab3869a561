"""What a corpus holds, and what was left out of it."""

from collections import Counter
from dataclasses import dataclass, field

from nougat_ray.corpus.store import Corpus, gather
from nougat_ray.markup.escaping import printable
from nougat_ray.report import count

_COUNTS = """
    SELECT page IS NULL AS is_source, reason, split, count(*) AS n,
        min(concat(source, CASE WHEN detail <> '' THEN concat(': ', detail) END)) AS example
    FROM t GROUP BY page IS NULL, reason, split
"""


@dataclass
class Summary:
    accepted: Counter[str] = field(default_factory=Counter)  # Pages by split.
    rejected: Counter[str] = field(default_factory=Counter)  # Pages by reason.
    rejected_sources: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # A source for each of those reasons.
    unreachable: int = 0  # Sources that this run could not fetch.

    def __str__(self) -> str:
        seen = self.accepted.total() + self.rejected.total()
        lines = [
            f"Pages seen  {seen:,}",
            f"Accepted    {_total(self.accepted)}",
            f"Rejected    {_total(self.rejected)}",
        ]
        if self.rejected_sources:
            lines.append(f"Rejected whole: {count(self.rejected_sources.total(), 'source')}")
        for reason, number in self.rejected_sources.most_common():
            example = " ".join(printable(self.examples[reason]).split())
            lines.append(f"  {number:,} {reason}{', such as' if number > 1 else ':'} {example}")
        if self.unreachable:
            lines.append(f"The next run tries again for {count(self.unreachable, 'source')}.")
        return "\n".join(lines)


def summarize(corpus: Corpus) -> Summary:
    summary = Summary()
    for row in gather(corpus.ledger, _COUNTS, lambda rows: sorted(rows, key=str)):
        if row["reason"] is None:
            summary.accepted[row["split"]] += row["n"]
        elif row["is_source"]:
            summary.rejected_sources[row["reason"]] += row["n"]
            summary.examples[row["reason"]] = row["example"]
        else:
            summary.rejected[row["reason"]] += row["n"]
    return summary


def _total(counts: Counter[str]) -> str:
    parts = ", ".join(f"{number:,} {name}" for name, number in counts.most_common())
    return f"{counts.total():,} ({parts})" if counts else "0"

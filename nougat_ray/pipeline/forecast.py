"""What `dry_run=true` and `sample=N` report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from tqdm import tqdm

from nougat_ray.pipeline.shares import size_of
from nougat_ray.records import Source, Work
from nougat_ray.report import count


@dataclass(frozen=True, slots=True)
class Projection:
    pages: int  # Left to read when the run began: exact if every document was opened.
    is_exact: bool
    sampled: dict[str, int]  # Pages by status.
    seconds: float  # For all of the pages, on these machines, without start-up.
    start_up_seconds: float
    machines: str
    slots: int  # Pages that the models read at once.

    @property
    def hours(self) -> float:
        return self.seconds / 3600


@dataclass(frozen=True, slots=True)
class Forecast:
    documents: int
    documents_left: int
    documents_begun: int  # Of those left, the ones that have some of their pages in the tables.
    documents_unreachable: int
    bytes_left: int
    projection: Projection | None = None

    @classmethod
    def of(cls, sources: Sequence[Source], plan: Sequence[Work]) -> Self:
        reachable = [work for work in plan if not work.source.error]
        return cls(
            documents=len(sources),
            documents_left=len(reachable),
            documents_begun=sum(bool(work.done_pages) for work in reachable),
            documents_unreachable=len(plan) - len(reachable),
            bytes_left=sum(size_of(work.source) for work in reachable),
        )

    @property
    def has_failures(self) -> bool:
        return bool(self.projection and "failed" in self.projection.sampled)

    def __str__(self) -> str:
        done = self.documents - self.documents_left - self.documents_unreachable
        size = tqdm.format_sizeof(self.bytes_left, "B")
        begun = f", {self.documents_begun:,} begun" if self.documents_begun else ""
        lines = {
            "Found": f"{count(self.documents, 'document')}, {done:,} done",
            "To do": f"{count(self.documents_left, 'document')} (about {size}){begun}",
        }
        if self.documents_unreachable:
            lines["Unreachable"] = count(self.documents_unreachable, "document")
        if found := self.projection:
            sampled = sum(found.sampled.values())
            statuses = ", ".join(f"{number:,} {name}" for name, number in found.sampled.items())
            lines |= {
                "Pages": f"{'' if found.is_exact else 'about '}{found.pages:,} to do",
                "Sample": f"{count(sampled, 'page')} ({statuses})",
                "Projected": f"{found.hours:,.2f} hours ({tqdm.format_interval(found.seconds)}) "
                f"{found.machines}, at {found.pages / found.seconds:,.2f} pages/s",
                "Start-up": f"{tqdm.format_interval(found.start_up_seconds)} more",
            }
            if sampled < min(found.pages, 2 * found.slots):
                lines["Note"] = f"sample={2 * found.slots} would fill the slots and project less"
        return "\n".join(f"{label:<12}{text}" for label, text in lines.items())

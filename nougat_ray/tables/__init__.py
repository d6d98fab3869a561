"""The Delta tables: schemas, the writer, resume and queries."""

from nougat_ray.tables.export import export_markdown
from nougat_ray.tables.output import Output
from nougat_ray.tables.resume import plan_work
from nougat_ray.tables.runs import Run, last_run, record_run
from nougat_ray.tables.summary import Failure, Summary, summarize
from nougat_ray.tables.writer import ResultWriter

__all__ = [
    "Failure",
    "Output",
    "ResultWriter",
    "Run",
    "Summary",
    "export_markdown",
    "last_run",
    "plan_work",
    "record_run",
    "summarize",
]

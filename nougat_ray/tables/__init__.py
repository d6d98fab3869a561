"""The Delta tables: schemas, the writer, resume and queries."""

from nougat_ray.tables.corrections import CorrectedPage, add_correction, corrected_pages
from nougat_ray.tables.export import export_markdown
from nougat_ray.tables.output import Output
from nougat_ray.tables.progress import Progress, measure_progress
from nougat_ray.tables.resume import plan_work
from nougat_ray.tables.runs import Run, last_run, record_run
from nougat_ray.tables.summary import Failure, Summary, summarize
from nougat_ray.tables.writer import ResultWriter

__all__ = [
    "CorrectedPage",
    "Failure",
    "Output",
    "Progress",
    "ResultWriter",
    "Run",
    "Summary",
    "add_correction",
    "corrected_pages",
    "export_markdown",
    "last_run",
    "measure_progress",
    "plan_work",
    "record_run",
    "summarize",
]

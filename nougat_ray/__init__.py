"""Scanned books and PDFs to markdown in Delta tables, with every page accounted for."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from nougat_ray.errors import RunError, UsageError

if TYPE_CHECKING:
    from nougat_ray.pipeline.forecast import Forecast
    from nougat_ray.tables import Summary

__all__ = ["RunError", "UsageError", "convert"]

Location = str | os.PathLike[str]


def convert(
    inputs: Location | Iterable[Location], output: Location, **settings: Any
) -> "Summary | Forecast":
    """Convert what the tables at `output` do not yet hold, and count the inputs' rows.

    Settings are those of the command: `readers=["granite-docling"], engine={"dtype": "float32"}`.
    With `dry_run` or `sample` the answer is a `Forecast` of the job.
    Raises `UsageError` on a wrong call and `RunError` if the run breaks.
    """
    from nougat_ray.config import Config
    from nougat_ray.pipeline.job import run_conversion
    from nougat_ray.settings import load_config

    locations = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return run_conversion(
        [os.fspath(each) for each in locations], output, load_config(Config, settings)
    )

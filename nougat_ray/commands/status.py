"""`nougat-ray status`."""

import argparse
import json
from dataclasses import asdict

from nougat_ray.commands import Commands


def register(commands: Commands) -> None:
    status = commands.add_parser(
        "status", help="show an output's progress and counts, during a run too"
    )
    status.add_argument("output", metavar="OUTPUT", help="what convert wrote")
    status.add_argument("--json", action="store_true", help="print JSON")
    status.set_defaults(run=_status)


def _status(arguments: argparse.Namespace) -> int:
    from nougat_ray.report import describe
    from nougat_ray.tables import Output, last_run, measure_progress, summarize

    output = Output(arguments.output)
    summary, run = summarize(output), last_run(output)
    if arguments.json:
        progress = measure_progress(summary, run)
        more = {"progress": asdict(progress), "last_run": run and asdict(run)}
        print(json.dumps(asdict(summary) | more, default=str))
    else:
        print(describe(summary, run))
    return 0

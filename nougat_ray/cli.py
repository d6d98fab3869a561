"""The `nougat-ray` command. Each subcommand imports what it needs, so that help is instant."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from nougat_ray.errors import RunError, UsageError

CONVERT_HELP = """\
settings, as key=value (docs/settings.md has them all):
  readers=[a,b]          the ladder: nougat-small, nougat-base, granite-docling, text-layer, ocr,
                         a checkpoint's hub id, folder or S3 URI, or a vision server's URL
  languages=[deu,fra]    the data for classic OCR
  redo=suspect           read again the pages with this status, flag or reader
  passwords=[x,y]        tried on encrypted PDFs
  engine.dtype=float32   precision
  engine.memory=4GiB     the cache budget
  engine.max_tokens=N    the most tokens that a page may take
  checks.enabled=false   keep the first reader's output as it comes

exit codes: 0 done, 3 done but a page or document failed, 2 wrong call, 1 the run broke
"""


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    # argparse stops collecting positionals at the first option; the rest arrive as extras.
    arguments, extras = parser.parse_known_args(argv)
    if extras and (arguments.run is not _convert or any(word[:1] == "-" for word in extras)):
        parser.error(f"unrecognized arguments: {' '.join(word.split('=')[0] for word in extras)}")
    arguments.extras = extras
    try:
        return arguments.run(arguments)
    except (UsageError, RunError) as error:
        print(f"nougat-ray: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        print("nougat-ray: interrupted. The same command goes on from here.", file=sys.stderr)
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nougat-ray", description="Scanned books and PDFs to markdown in Delta tables."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    convert = commands.add_parser(
        "convert",
        help="convert documents; run it again to resume",
        usage="%(prog)s INPUT... -o OUTPUT [--config FILE] [key=value ...]",
        epilog=CONVERT_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    convert.add_argument(
        "words",
        nargs="+",
        metavar="INPUT",
        help="a PDF, image, archive, manifest, folder or s3:// URI",
    )
    convert.add_argument("-o", "--output", required=True, help="a folder or s3:// URI for tables")
    convert.add_argument("--config", metavar="FILE", help="settings in YAML")
    convert.set_defaults(run=_convert)

    status = commands.add_parser("status", help="count an output's documents and pages")
    status.add_argument("output", metavar="OUTPUT", help="what convert wrote")
    status.add_argument("--json", action="store_true", help="print JSON")
    status.set_defaults(run=_status)

    export = commands.add_parser("export", help="write a markdown file for each document")
    export.add_argument("output", metavar="OUTPUT", help="what convert wrote")
    export.add_argument(
        "-o", dest="directory", metavar="DIR", required=True, help="a folder or s3:// URI"
    )
    export.add_argument("--format", choices=["md"], default="md", help="the files' format")
    export.set_defaults(run=_export)
    return parser


def _convert(arguments: argparse.Namespace) -> int:
    from nougat_ray import settings

    words = arguments.words + arguments.extras
    assignments = [word for word in words if _is_assignment(word)]
    from_file = settings.read_file(arguments.config) if arguments.config else {}
    config = settings.load_config(from_file, settings.parse_assignments(assignments))

    from nougat_ray.pipeline.job import run_conversion
    from nougat_ray.report import describe

    inputs = [word for word in words if word not in assignments]
    summary = run_conversion(inputs, arguments.output, config)
    print(describe(summary))
    return 3 if summary.has_failures else 0


def _is_assignment(word: str) -> bool:
    """`year=1920/` is a folder if it exists, and otherwise a mistyped setting."""
    return bool(re.match(r"[A-Za-z_][\w.-]*=", word)) and not Path(word[:255]).exists()


def _status(arguments: argparse.Namespace) -> int:
    from nougat_ray.report import describe
    from nougat_ray.tables import Output, last_run, summarize

    output = Output(arguments.output)
    summary, run = summarize(output), last_run(output)
    if arguments.json:
        print(json.dumps(asdict(summary) | {"last_run": run and asdict(run)}, default=str))
    else:
        print(describe(summary, run))
    return 0


def _export(arguments: argparse.Namespace) -> int:
    from nougat_ray.report import count
    from nougat_ray.tables import Output, export_markdown

    written = export_markdown(Output(arguments.output), arguments.directory)
    print(f"Wrote {count(written, 'file')} to {arguments.directory}")
    return 0

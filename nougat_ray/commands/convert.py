"""`nougat-ray convert`."""

import argparse

from nougat_ray.commands import Commands
from nougat_ray.commands.words import inputs_and_settings

CONVERT_HELP = """\
settings, as key=value (docs/settings.md has them all):
  readers=[a,b]          the ladder: nougat-small, nougat-base, granite-docling, text-layer, ocr,
                         a checkpoint's hub id, folder or S3 URI, or a vision server's URL
  languages=[deu,fra]    the data for classic OCR
  redo=suspect           read again the pages with this status, flag or reader
  dry_run=true           count what is left to do, and write nothing
  sample=N               read N random pages, and project the whole job's hours
  passwords=[x,y]        tried on encrypted PDFs
  engine.dtype=float32   precision
  engine.memory=4GiB     the cache budget
  engine.max_tokens=N    the most tokens that a page may take
  checks.enabled=false   keep the first reader's output as it comes

exit codes: 0 done, 3 done but a page or document failed, 2 wrong call, 1 the run broke
"""


def register(commands: Commands) -> None:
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


def _convert(arguments: argparse.Namespace) -> int:
    from nougat_ray.config import Config
    from nougat_ray.settings import load_config

    inputs, layers = inputs_and_settings(arguments)
    config = load_config(Config, *layers)

    from nougat_ray.pipeline.forecast import Forecast
    from nougat_ray.pipeline.job import run_conversion
    from nougat_ray.report import describe

    outcome = run_conversion(inputs, arguments.output, config)
    print(outcome if isinstance(outcome, Forecast) else describe(outcome))
    return 3 if outcome.has_failures else 0

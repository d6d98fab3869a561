"""`nougat-ray export`."""

import argparse

from nougat_ray.commands import Commands


def register(commands: Commands) -> None:
    export = commands.add_parser("export", help="write a markdown file for each document")
    export.add_argument("output", metavar="OUTPUT", help="what convert wrote")
    export.add_argument(
        "-o", dest="directory", metavar="DIR", required=True, help="a folder or s3:// URI"
    )
    export.add_argument("--format", choices=["md"], default="md", help="the files' format")
    export.set_defaults(run=_export)


def _export(arguments: argparse.Namespace) -> int:
    from nougat_ray.report import count
    from nougat_ray.tables import Output, export_markdown

    written = export_markdown(Output(arguments.output), arguments.directory)
    print(f"Wrote {count(written, 'file')} to {arguments.directory}")
    return 0

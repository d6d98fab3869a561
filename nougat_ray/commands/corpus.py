"""`nougat-ray corpus`."""

import argparse

from nougat_ray.commands import Commands
from nougat_ray.commands.words import inputs_and_settings
from nougat_ray.corpus.kinds import KINDS

CORPUS_HELP = """\
kinds:
  arxiv   LaTeX sources with their PDFs: bulk tars, archives, folders
  pmc     JATS XML with its PDF: the open-access bucket, packages, loose files
  idl     scans with Textract's JSON, or webdataset shards
  pairs   images with transcriptions, .jsonl and Parquet datasets, corrected output of convert
  synth   samples composed from the items of LaTeX sources, or with no INPUT from a built-in stock

settings, as key=value (docs/corpora.md has them all):
  pixels=1600            an image's longest side
  licences=[CC0,CC-BY]   pmc: keep only these, or those that allow `commercial` use
  min_confidence=0.9     idl: leave out pages below this
  uncorrected=true       pairs: also take the pages that nobody corrected
  count=1000 seed=0      synth
  input.anonymous=true   or input.requester_pays=true, for a public bucket

exit codes: 0 done, 3 done but a source could not be fetched, 2 wrong call, 1 the run broke
"""


def register(commands: Commands) -> None:
    corpus = commands.add_parser(
        "corpus",
        help="build a table of page images and markup for training; run it again to resume",
        usage="%(prog)s KIND INPUT... -o CORPUS [--config FILE] [key=value ...]",
        epilog=CORPUS_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    corpus.add_argument("kind", choices=KINDS, metavar="KIND", help=", ".join(KINDS))
    corpus.add_argument("words", nargs="*", metavar="INPUT", help="a file, folder or s3:// URI")
    corpus.add_argument(
        "-o", "--output", required=True, metavar="CORPUS", help="a folder or s3:// URI"
    )
    corpus.add_argument("--config", metavar="FILE", help="settings in YAML")
    corpus.set_defaults(run=_corpus)


def _corpus(arguments: argparse.Namespace) -> int:
    from nougat_ray.corpus.config import CorpusConfig
    from nougat_ray.corpus.job import build_corpus
    from nougat_ray.settings import load_config

    inputs, layers = inputs_and_settings(arguments)
    config = load_config(CorpusConfig, *layers)
    summary = build_corpus(arguments.kind, inputs, arguments.output, config)
    print(summary)
    return 3 if summary.unreachable else 0

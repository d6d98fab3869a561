"""Convert a folder with the default ladder and with each reader alone, and score the markdown.

python -m benchmarks.accuracy FOLDER --keep DIR                  character error rate
python -m benchmarks.accuracy FOLDER --keep DIR --checker CMD    assertions

For the error rate, each page's file has its transcription beside it: NAME.md, NAME.txt or
NAME.page.xml. For assertions, FOLDER is laid out as olmOCR-Bench is, and `CMD FOLDER MARKDOWN`
runs that benchmark's checker. A second run with the same DIR reads nothing again.
"""

import argparse
import re
import subprocess
import unicodedata
from pathlib import Path
from xml.etree import ElementTree

from rapidfuzz.distance import Levenshtein

import nougat_ray
from nougat_ray.tables import Output, export_markdown

TRUTH_SUFFIXES = (".md", ".txt", ".xml")
READERS = ("granite-docling", "text-layer", "ocr")


def read_truth(path):
    if path.suffix != ".xml":
        return path.read_text(errors="replace")
    regions = ElementTree.parse(path).iterfind(".//{*}TextRegion/{*}TextEquiv/{*}Unicode")
    return "\n".join(region.text or "" for region in regions)


def characters(markdown):
    """Without spaces, links, tags and layout marks, which transcribers set as they please."""
    text = re.sub(r"!\[[^\]]*\]\([^)]*\)|</?t[a-z]+[^>]*>|-{3,}|[-¬]\n", "", markdown)
    return re.sub(r"[\s#*|$\\{}]", "", unicodedata.normalize("NFKC", text))


def print_error_rates(truths, exported):
    errors = length = 0
    for truth in truths:
        name = truth.name.partition(".")[0]
        expected, file = characters(read_truth(truth)), exported / f"{name}.md"
        wrong = Levenshtein.distance(
            characters(file.read_text()) if file.exists() else "", expected
        )
        print(f"  {name:<24}{wrong / len(expected):7.1%}")
        errors, length = errors + wrong, length + len(expected)
    print(f"  {'all':<24}{errors / length:7.1%}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, required=True, help="where the outputs go")
    parser.add_argument("--checker")
    parser.add_argument("--readers", nargs="*", default=READERS)
    arguments = parser.parse_args()
    files = sorted(arguments.folder.iterdir())
    truths = [file for file in files if file.suffix in TRUTH_SUFFIXES]
    inputs = (
        arguments.folder / "pdfs" if arguments.checker else [x for x in files if x not in truths]
    )

    alone = {name: {"readers": [name], "checks.enabled": False} for name in arguments.readers}
    for name, settings in ({"ladder": {}} | alone).items():
        tables, exported = arguments.keep / name, arguments.keep / f"{name}-markdown"
        summary = nougat_ray.convert(inputs, tables, **settings)
        export_markdown(Output(tables), exported)
        print(f"{name}: pages {summary.pages}", flush=True)
        if arguments.checker:
            subprocess.run([arguments.checker, arguments.folder, exported], check=True)
        else:
            print_error_rates(truths, exported)


if __name__ == "__main__":
    main()

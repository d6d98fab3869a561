"""Pages accepted, and pages right, by our splitting and by the Nougat paper's.

python -m benchmarks.splitting [FOLDER] [--papers N] [--first-seed N]

FOLDER holds real papers: each PDF beside a JATS file or a LaTeX source of the same name.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import nougat_splitting
from benchmarks.page_ends import end_errors, has_its_inserts
from benchmarks.typeset import TruePage, typeset
from nougat_ray.corpus.papers import jats, jats_xml, latexml, latexml_html, splitting
from nougat_ray.corpus.papers.manuscript import Manuscript
from nougat_ray.corpus.papers.printed import read_sheets
from nougat_ray.corpus.records import PageMarkup

METHODS = {
    "ours": splitting.split,
    "Nougat, as released": nougat_splitting.split,
    "Nougat, as printed": partial(nougat_splitting.split, as_printed=True),
}
SLACK_WORDS = 3
LATEXML_SECONDS = 300


def real_papers(folder: Path) -> Iterator[tuple[Manuscript, Path]]:
    for pdf in sorted(folder.rglob("*.pdf")):
        for suffix in (".nxml", ".xml", "", ".gz", ".tar.gz", ".tar", ".tex"):
            if (source := pdf.with_name(pdf.stem + suffix)).exists():
                if suffix.endswith("xml"):
                    yield jats.read(jats_xml.parse(source)), pdf
                else:
                    yield latexml_html.read(latexml.to_html(source, LATEXML_SECONDS)), pdf
                break


def tally(
    totals: dict[str, Counter], manuscript: Manuscript, pdf: Path, truth: dict[int, TruePage]
) -> None:
    sheets = read_sheets(pdf)
    for name, split in METHODS.items():
        started = time.process_time()
        records = list(split(manuscript, sheets))
        accepted = [record for record in records if isinstance(record, PageMarkup)]
        total = totals[name]
        total.update(seconds=time.process_time() - started)
        total.update(pages=len(records), accepted=len(accepted))
        for record in accepted if truth else ():
            errors = end_errors(record.markup, truth[record.page])
            is_right = max(errors) <= SLACK_WORDS
            total["right"] += is_right
            total["whole"] += is_right and has_its_inserts(record.markup, truth[record.page])


def report(title: str, totals: dict[str, Counter], is_scored: bool) -> None:
    print(title)
    for name, total in totals.items():
        pages, accepted = total["pages"], total["accepted"]
        line = f"  {name:<20} accepted {accepted}/{pages} ({accepted / pages:.1%})"
        if is_scored and accepted:
            line += f", right at both ends {total['right'] / accepted:.1%}"
            line += f", and with the right floats and notes {total['whole'] / accepted:.1%}"
        print(f"{line}; {1000 * total['seconds'] / pages:.0f} ms of CPU a page")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--papers", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=1000, help="those below were tuned on")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.papers)
    by_columns = [defaultdict(Counter), defaultdict(Counter)]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        folders = [Path(scratch, str(seed)) for seed in seeds]
        truths = list(map(typeset, seeds, folders))
        htmls = pool.map(lambda path: latexml.to_html(path / "source", LATEXML_SECONDS), folders)
        for seed, folder, html, truth in zip(seeds, folders, list(htmls), truths, strict=True):
            tally(by_columns[seed % 2], latexml_html.read(html), folder / "paper.pdf", truth)
    report("One column", by_columns[0], is_scored=True)
    report("Two columns", by_columns[1], is_scored=True)
    if seeds:
        both = {name: by_columns[0][name] + by_columns[1][name] for name in METHODS}
        report("All generated papers", both, is_scored=True)
    if arguments.folder:
        totals = defaultdict(Counter)
        for manuscript, pdf in real_papers(arguments.folder):
            tally(totals, manuscript, pdf, {})
        report("Real papers", totals, is_scored=False)


if __name__ == "__main__":
    main()

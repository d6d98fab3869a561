"""Compile samples together, and cut each one's image out of the PDF."""

import re
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import pymupdf

from nougat_ray.corpus.programs import DeadlineError, run_confined
from nougat_ray.corpus.records import Pair, Rejection
from nougat_ray.corpus.synth.composing import Sample
from nougat_ray.corpus.synth.config import FONTS
from nougat_ray.corpus.synth.preamble import document
from nougat_ray.errors import RunError

BORDER = 10  # Pixels of paper around a crop's ink.

_SECONDS, _SECONDS_A_SAMPLE = 60, 0.5
_COMMAND = ("pdflatex", "-interaction=batchmode", "samples.tex")
_ERROR = re.compile(r"^! ?(.*)", re.MULTILINE)
_FLAWS = {
    "a character is missing from the font": re.compile(r"^Missing character: .*", re.MULTILINE),
    "a line overflows": re.compile(r"^Overfull \\hbox \(.*?\)", re.MULTILINE),
}
_KEPT = re.compile(r"^@kept ([0-9]+)$", re.MULTILINE)

_Outcomes = dict[int, Pair | Rejection]


def print_samples(samples: list[Sample], dpi: int) -> list[Pair | Rejection]:
    by_package: defaultdict[str, dict[int, Sample]] = defaultdict(dict)
    for index, sample in enumerate(samples):
        by_package[FONTS[sample.layout.font][0]][index] = sample
    outcomes: _Outcomes = {}
    runs = list(by_package.values())
    while runs:
        decided, again = _run(runs.pop(), dpi)
        outcomes |= decided
        runs += filter(None, again)
    return [outcomes[index] for index in range(len(samples))]


def _run(samples: dict[int, Sample], dpi: int) -> tuple[_Outcomes, list[dict[int, Sample]]]:
    """Decide what one run can, and return the groups that need another.

    An error may leave TeX in any state, so nothing after the first one is believed.
    """
    entries = list(samples.items())
    with tempfile.TemporaryDirectory(prefix="nougat-ray-synth-") as scratch:
        folder = Path(scratch)
        (folder / "samples.tex").write_text(document(list(samples.values())), "ascii")
        try:
            logs = _compile(folder, len(samples))
        except DeadlineError as error:
            return _halve(entries, str(error))
        failed = [at for at, log in enumerate(logs) if _ERROR.search(log) or "\n@end" not in log]
        good = min(failed, default=len(entries))
        if not (pdf := folder / "samples.pdf").exists() or good >= len(logs) < len(entries):
            return _halve(entries, _first_error("".join(logs)))
        with pymupdf.open(pdf) as pages:
            outcomes = {
                index: _outcome(sample, logs[at], pages[at], dpi)
                for at, (index, sample) in enumerate(entries[:good])
            }
    if not failed:
        return outcomes, []
    outcomes[entries[good][0]] = Rejection(1, "does not compile", _first_error(logs[good]))
    suspects = [dict([entries[at]]) for at in failed[1:]]
    others = {
        index: sample
        for at, (index, sample) in enumerate(entries)
        if at > good and at not in failed
    }
    return outcomes, [*suspects, others]


def _compile(folder: Path, count: int) -> list[str]:
    """Return each sample's part of the log."""
    printed = run_confined(_COMMAND, folder, _SECONDS + _SECONDS_A_SAMPLE * count).stdout
    log = folder / "samples.log"
    opening, *logs = (log.read_text("latin-1") if log.exists() else printed).split("\n@begin")
    if not logs or _ERROR.search(opening):
        cause = _first_error(opening)
        raise RunError(f"pdflatex cannot start ({cause}): run scripts/install-tex.sh.")
    return logs


def _first_error(log: str) -> str:
    error = _ERROR.search(log)
    return error[1] if error else log.strip().rpartition("\n")[2]


def _halve(
    entries: list[tuple[int, Sample]], cause: str
) -> tuple[_Outcomes, list[dict[int, Sample]]]:
    if len(entries) == 1:
        return {entries[0][0]: Rejection(1, "does not compile", cause)}, []
    half = len(entries) // 2
    return {}, [dict(entries[:half]), dict(entries[half:])]


def _outcome(sample: Sample, log: str, page: pymupdf.Page, dpi: int) -> Pair | Rejection:
    for reason, pattern in _FLAWS.items():
        if flaw := pattern.search(log):
            return Rejection(1, reason, flaw[0])
    kept = [sample.blocks[int(index)] for index in _KEPT.findall(log)]
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(dpi / 72, dpi / 72), colorspace=pymupdf.csGRAY)
    pixels = np.frombuffer(pixmap.samples_mv, np.uint8).reshape(pixmap.height, pixmap.width)
    rows, columns = (np.flatnonzero(pixels.min(axis) < 255) for axis in (1, 0))
    if not kept or not rows.size:
        return Rejection(1, "nothing fits")
    top, bottom, left, right = rows[0], rows[-1] + 1, columns[0], columns[-1] + 1
    if min(top, left, pixmap.height - bottom, pixmap.width - right) < 1:
        return Rejection(1, "a line overflows", "there is ink at the edge")
    if not sample.layout.paper:
        pixels = np.pad(pixels[top:bottom, left:right], BORDER, constant_values=255)
    markup = "\n\n".join(block.markup for block in sorted(kept, key=lambda block: block.is_float))
    return Pair(1, cv2.imencode(".png", pixels)[1].tobytes(), markup, split=sample.split)

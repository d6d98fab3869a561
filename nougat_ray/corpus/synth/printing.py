"""Compile samples together, and cut each one's image out of the PDF."""

import re
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pymupdf

from nougat_ray.corpus.programs import INSTALL, DeadlineError, run_confined
from nougat_ray.corpus.records import Pair, Rejection
from nougat_ray.corpus.synth.composing import Sample
from nougat_ray.corpus.synth.config import FONTS
from nougat_ray.corpus.synth.preamble import document
from nougat_ray.errors import RunError

BORDER = 10  # Pixels of paper around a crop's ink.

_SECONDS, _SECONDS_A_SAMPLE = 60, 0.5
_COMMAND = ("pdflatex", "-interaction=batchmode", "samples.tex")
_ERROR = re.compile(r"^! ?(.*)", re.MULTILINE)
_FLAW = re.compile(r"^(?:Missing character|Overfull \\hbox)", re.MULTILINE)


def print_samples(samples: list[Sample], dpi: int) -> list[Pair | Rejection]:
    press = _Press(samples, dpi)
    while press.runs:
        if run := press.runs.pop():
            press.run(run)
    return [press.outcomes[index] for index in range(len(samples))]


class _Press:
    def __init__(self, samples: list[Sample], dpi: int) -> None:
        self.samples, self.dpi = list(samples), dpi
        self.outcomes: dict[int, Pair | Rejection] = {}
        by_package = defaultdict(list)
        for index, sample in enumerate(samples):
            by_package[FONTS[sample.layout.font][0]].append(index)
        self.runs = list(by_package.values())

    def run(self, indices: list[int]) -> None:
        """Decide what one run can, and plan runs for the rest.

        An error may leave TeX in any state, so nothing after the first one is believed.
        """
        try:
            logs, pdf = _compile([self.samples[index] for index in indices])
        except DeadlineError as error:
            return self._halve(indices, str(error))
        failed = [at for at, log in enumerate(logs) if _ERROR.search(log) or "\n@end" not in log]
        if not pdf or (len(logs) < len(indices) and not failed):
            return self._halve(indices, _cause("".join(logs)))
        first = min(failed, default=len(indices))
        with pymupdf.open(stream=pdf) as pages:
            again = [
                index
                for at, index in enumerate(indices[:first])
                if not self._decide(index, logs[at], pages[at])
            ]
        if failed:
            self._reject(indices[first], _cause(logs[first]))
        again += [indices[at] for at in range(first, len(indices)) if at not in failed]
        self.runs += [again, *([indices[at]] for at in failed[1:])]
        return None

    def _halve(self, indices: list[int], cause: str) -> None:
        if half := len(indices) // 2:
            self.runs += [indices[:half], indices[half:]]
        else:
            self._reject(indices[0], cause)

    def _reject(self, index: int, cause: str) -> None:
        self.outcomes[index] = Rejection(1, "does not compile", cause)

    def _decide(self, index: int, log: str, page: pymupdf.Page) -> bool:
        """A sample with a line that overflows, or lacks a glyph, goes again without that block."""
        sample = self.samples[index]
        blocks = list(zip(sample.blocks, log.split("\n@block")[1:], strict=True))
        if any("\n@kept" in part and _FLAW.search(part) for _, part in blocks):
            sound = [block for block, part in blocks if not _FLAW.search(part)]
            self.samples[index] = replace(sample, blocks=sound)
            return False
        shown = replace(sample, blocks=[block for block, part in blocks if "\n@kept" in part])
        self.outcomes[index] = _pair(shown, page, self.dpi)
        return True


def _compile(samples: list[Sample]) -> tuple[list[str], bytes]:
    """Return each sample's part of the log, and the PDF, which a fatal error leaves empty."""
    with tempfile.TemporaryDirectory(prefix="nougat-ray-synth-") as scratch:
        folder = Path(scratch)
        (folder / "samples.tex").write_text(document(samples), "ascii")
        ended = run_confined(_COMMAND, folder, _SECONDS + _SECONDS_A_SAMPLE * len(samples))
        log, pdf = (
            path.read_bytes() if path.exists() else b""
            for path in (folder / "samples.log", folder / "samples.pdf")
        )
    opening, *logs = (log.decode("latin-1") or ended.stdout).split("\n@begin")
    if not logs or _ERROR.search(opening):
        raise RunError(f"pdflatex cannot start ({_cause(opening)}): {INSTALL}.")
    return logs, pdf if pdf.rstrip().endswith(b"%%EOF") else b""


def _cause(log: str) -> str:
    error = _ERROR.search(log)
    return error[1] if error else log.strip().rpartition("\n")[2]


def _pair(sample: Sample, page: pymupdf.Page, dpi: int) -> Pair | Rejection:
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(dpi / 72, dpi / 72), colorspace=pymupdf.csGRAY)
    pixels = np.frombuffer(pixmap.samples_mv, np.uint8).reshape(pixmap.height, pixmap.width)
    rows, columns = (np.flatnonzero(pixels.min(axis) < 255) for axis in (1, 0))
    if not rows.size:
        return Rejection(1, "nothing fits")
    top, bottom, left, right = rows[0], rows[-1] + 1, columns[0], columns[-1] + 1
    if min(top, left, pixmap.height - bottom, pixmap.width - right) < 1:
        return Rejection(1, "ink at the edge")
    if not sample.layout.paper:
        pixels = np.pad(pixels[top:bottom, left:right], BORDER, constant_values=255)
    blocks = sorted(sample.blocks, key=lambda block: block.is_float)
    markup = "\n\n".join(block.markup for block in blocks)
    return Pair(1, cv2.imencode(".png", pixels)[1].tobytes(), markup, split=sample.split)

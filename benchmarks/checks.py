"""Count how many good, faulty and damaged readings the page checks flag.

python -m benchmarks.checks FOLDER [--ocr PAGES] [--verbose]     see docs/checks.md for its layout
"""

import argparse
import json
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pymupdf
from PIL import Image

from benchmarks import damage
from nougat_ray.imaging.ink import measure_ink
from nougat_ray.readers.checks import Evidence, judge
from nougat_ray.readers.tesseract import recognize
from nougat_ray.sources.text_layer import extract_text

PIXELS, OCR_PIXELS = 1584, 2048


@dataclass(frozen=True, slots=True)
class Labelled:
    path: Path
    source: str
    page: int
    label: str
    markdown: str
    is_scan: bool = False


def render(page: pymupdf.Page, pixels: int) -> Image.Image:
    scale = pixels / max(page.rect.width, page.rect.height)
    return page.get_pixmap(matrix=pymupdf.Matrix(scale, scale)).pil_image()


def gather(
    reading: Labelled, runs_ocr: bool, ink_times: list[float]
) -> Iterator[tuple[str, Evidence]]:
    """The page's evidence in each setting that applies to it."""
    with pymupdf.open(reading.path.parent / reading.source) as document:
        page = document[reading.page - 1]
        layer, image = extract_text(page), render(page, PIXELS)
        started = time.thread_time()
        ink = measure_ink(image)
        ink_times.append(time.thread_time() - started)
        if layer:
            yield (
                "text layer",
                Evidence(layer, "ocr-layer" if reading.is_scan else "text-layer", ink),
            )
        yield "ink, scans" if reading.is_scan else "ink, layer withheld", Evidence(ink=ink)
        if runs_ocr:
            cache = reading.path.with_suffix(".ocr.txt")
            if not cache.exists():
                cache.write_text(recognize(render(page, OCR_PIXELS), ["eng"]), "utf-8")
            yield "OCR", Evidence(cache.read_text("utf-8"), "ocr", ink)


def versions(reading: Labelled, readings: list[Labelled]) -> Iterator[tuple[str, str]]:
    yield reading.label, reading.markdown
    if reading.label == "good":
        rng = random.Random(reading.path.name)
        others = [
            each for each in readings if each.label == "good" and each.source != reading.source
        ]
        prose = " ".join(each.markdown for each in rng.choices(others, k=5)).split()
        foreign = [f"{word} " for word in prose if word.isalpha()]
        for name, spoil in damage.DAMAGES.items():
            yield name, "".join(spoil(damage.split(reading.markdown), foreign, rng))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ocr", type=int, default=0, help="pages to OCR, scans first")
    parser.add_argument("--verbose", action="store_true", help="list the wrong verdicts")
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.glob("*.json"))
    readings = [Labelled(path, **json.loads(path.read_bytes())) for path in paths]
    if len({each.source for each in readings if each.label == "good"}) < 2:
        parser.error(f"{arguments.folder} needs good readings of two documents or more")
    readings.sort(key=lambda each: (not each.is_scan, random.Random(each.path.name).random()))

    flagged: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
    times: dict[str, list[float]] = {"measure_ink": [], "judge": []}
    for index, reading in enumerate(readings):
        for setting, evidence in gather(reading, index < arguments.ocr, times["measure_ink"]):
            for name, markdown in versions(reading, readings):
                started = time.thread_time()
                flags = judge(markdown, evidence).flags
                if name == "good" and evidence.witness:
                    times["judge"].append(time.thread_time() - started)
                is_flagged = "looped" in flags if name == "real loop" else bool(flags)
                flagged[name, setting].append(is_flagged)
                if arguments.verbose and is_flagged == (name == "good"):
                    print(f"{setting}: {name}: {reading.path.stem}", *flags)

    settings = ["text layer", "OCR", "ink, scans", "ink, layer withheld"]
    print("| Flagged |", " | ".join(settings), "|\n|" + " --- |" * (len(settings) + 1))
    for name in ["good", *damage.DAMAGES, "faulty", "real loop"]:
        counts = (flagged[name, setting] for setting in settings)
        print(f"| {name} |", " | ".join(f"{sum(each)}/{len(each)}" for each in counts), "|")
    for name, seconds in times.items():
        if seconds:
            median, most = 1000 * statistics.median(seconds), 1000 * max(seconds)
            print(f"{name}: median {median:.1f} ms of CPU, at most {most:.1f}")


if __name__ == "__main__":
    main()

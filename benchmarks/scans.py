"""How often turns and skew are recovered, how often an upright page is harmed, and the cost.

python benchmarks/scans.py FOLDER... [--pages N] [--ocr]

The folders hold PDFs and images of upright, single pages.
"""

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

import pymupdf
from PIL import Image, ImageOps

from nougat_ray.imaging.survey import Survey, survey
from nougat_ray.readers.tesseract import best_turn

SIZE = 1700
SUFFIXES = {".pdf", ".jpg", ".jpeg", ".png", ".tif", ".tiff", ".jp2"}


def pages(folders: list[Path], most: int) -> Iterator[tuple[str, Image.Image]]:
    for path in sorted(path for folder in folders for path in folder.rglob("*")):
        if path.suffix.lower() not in SUFFIXES:
            continue
        with pymupdf.open(path) as document:
            count = 0 if document.needs_pass else len(document)
            for number in range(0, count, max(1, -(-count // most))):
                page = document[number]
                scale = SIZE / max(page.rect.width, page.rect.height)
                pixmap = page.get_pixmap(matrix=pymupdf.Matrix(scale, scale))
                yield f"{path.name} p{number + 1}", pixmap.pil_image()


def settle(image: Image.Image, uses_ocr: bool) -> Survey:
    found = survey(image)
    if uses_ocr and found.is_unsure_of_turn:
        return survey(image, best_turn(image, ["eng"]))
    return found


def try_page(page: Image.Image, uses_ocr: bool, rng: random.Random) -> Iterator[tuple[str, bool]]:
    upright = settle(page, uses_ocr)
    yield "upright page not turned", upright.turn == 0
    yield "upright page not split", not upright.halves
    for turn in (90, 180, 270):
        found = settle(page.rotate(-turn, expand=True), uses_ocr)
        yield "turn recovered", found.turn == turn
        yield "turn recovered or left alone", found.turn in (0, turn)
    angle = rng.choice((-1, 1)) * rng.uniform(1.5, 10)
    paper = page.resize((1, 1), Image.Resampling.BOX).getpixel((0, 0))
    skewed = page.rotate(-angle, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)
    # A page's own skew of under half a degree is not reported, and so counts as error here.
    yield "skew recovered to 0.6 degrees", abs(survey(skewed).skew - upright.skew - angle) < 0.6
    bordered = ImageOps.expand(page, tuple(rng.randint(20, 120) for _ in range(4)), (12, 12, 12))
    yield "border removed", survey(bordered).outline is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--pages", type=int, default=4, help="the most from each document")
    parser.add_argument("--ocr", action="store_true", help="settle doubtful turns with Tesseract")
    arguments = parser.parse_args()
    rng, costs = random.Random(0), []
    outcomes: defaultdict[str, list[bool]] = defaultdict(list)
    for name, page in pages(arguments.folders, arguments.pages):
        start = time.process_time()
        found = survey(page)
        costs.append(1000 * (time.process_time() - start))
        if found.is_blank:
            print(f"{name}: blank")
            continue
        outcomes["upright page settled without OCR"].append(not found.is_unsure_of_turn)
        results = list(try_page(page, arguments.ocr, rng))
        for trial, has_passed in results:
            outcomes[trial].append(has_passed)
        if misses := [trial for trial, has_passed in results if not has_passed]:
            print(f"{name}: missed {', '.join(dict.fromkeys(misses))}")
    for trial, passes in outcomes.items():
        print(f"{trial:36}{sum(passes):4} of {len(passes)}")
    slow = quantiles(costs, n=10)[-1]
    print(f"CPU ms a page: median {median(costs):.1f}, 90th percentile {slow:.1f}")


if __name__ == "__main__":
    main()

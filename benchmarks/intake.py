"""CPU milliseconds a page for all that is not a model: python -m benchmarks.intake FOLDER

Rendering is set apart, and each page's reading is its own text layer or OCR.
"""

import argparse
import statistics
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from nougat_ray.imaging.prepare import GraniteRecipe, NougatRecipe
from nougat_ray.markup import markdown, plain
from nougat_ray.readers import tesseract
from nougat_ray.readers.checks import Evidence, judge
from nougat_ray.readers.intake import Intake
from nougat_ray.readers.mending import mend
from nougat_ray.records import Document, Page
from nougat_ray.sources.listing import list_sources
from nougat_ray.sources.opening import fetch, open_book

PAGES_OF_EACH = 8


class TimedLeaf:
    def __init__(self, leaf):
        self.leaf, self.seconds = leaf, 0.0

    def __getattr__(self, name):
        return getattr(self.leaf, name)

    def render(self, pixels):
        seconds, image = timed(self.leaf.render, pixels)
        self.seconds += seconds
        return image


def timed(function, *arguments):
    started = time.process_time()
    result = function(*arguments)
    return time.process_time() - started, result


def measure(book, number, page):
    costs = {}
    opening, leaf = timed(lambda: TimedLeaf(book.leaf(number)))
    seconds, page = timed(Intake(), leaf, page)
    if page.fixes or page.is_blank:
        return None, {}
    costs["open and render"] = opening + leaf.seconds
    costs["survey and ink"] = seconds - leaf.seconds
    text = page.text_layer
    if not text:
        costs["OCR witness"], text = timed(
            tesseract.recognize, leaf.render(tesseract.BEST_SIZE), ["eng"]
        )
    blocks = plain.parse(text)
    evidence = Evidence(text, "ocr" if leaf.is_scan else "text-layer", page.ink)
    costs["check"], _ = timed(judge, markdown.serialize(blocks), evidence)
    if not leaf.is_scan:
        costs["check"] += timed(mend, blocks, text)[0]
    costs["survey, ink and check (target 30)"] = costs["survey and ink"] + costs["check"]
    for name, recipe in {"Nougat": NougatRecipe(), "granite-docling": GraniteRecipe()}.items():
        image = leaf.render(recipe.render_pixels(leaf.longest_side))
        costs[f"resample for {name}"], _ = timed(recipe.prepare, image)
    return "scans" if leaf.is_scan else "born-digital", costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    found = defaultdict(lambda: defaultdict(list))
    for source in list_sources([str(folder) for folder in parser.parse_args().folders]):
        with fetch(source) as fetched, closing(open_book(fetched, ())) as book:
            for number in range(1, min(book.page_count, PAGES_OF_EACH) + 1):
                kind, costs = measure(book, number, Page(Document(source), number))
                for name, seconds in costs.items():
                    found[kind][name].append(1000 * seconds)
    for kind, costs in found.items():
        print(f"{kind}: median, slowest")
        for name, times in costs.items():
            print(f"  {name:<36}{statistics.median(times):7.1f}{max(times):8.1f} (n={len(times)})")


if __name__ == "__main__":
    main()

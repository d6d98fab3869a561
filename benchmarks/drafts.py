"""Replay Nougat's real output through the engine, with drafts from each page's text layer.

python -m benchmarks.drafts FOLDER TOKENIZER_JSON           tokens a step; FOLDER has x.pdf, x.mmd
python -m benchmarks.drafts FOLDER TOKENIZER_JSON --time 8  seconds too, in Nougat-small's shape
"""

import argparse
import random
import re
import time
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import tokenizers
import torch
from rapidfuzz.distance import Indel

from benchmarks import shapes
from benchmarks.scripted import Hollow, Scripted
from nougat_ray.config import SLOTS
from nougat_ray.engine import hardware
from nougat_ray.engine.engine import Engine
from nougat_ray.engine.sequence import Request
from nougat_ray.models.nougat import Nougat
from nougat_ray.records import Tiles
from nougat_ray.sources.pdf import PdfBook

MOST_PAGES = 40  # Of each document.


def pages_of(pdf):
    """Each page's text layer and its part of the output, cut where their words agree."""
    book, output = PdfBook(pdf, ()), pdf.with_suffix(".mmd").read_text()
    layers = [book.leaf(number + 1).text_layer for number in range(book.page_count)]
    words = list(re.finditer(r"\w+", output))
    layer_words = [re.findall(r"\w+", layer) for layer in layers]
    blocks = Indel.opcodes([w for page in layer_words for w in page], [w[0] for w in words])
    agreed = [each for each in blocks.as_matching_blocks() if each.size > 2]
    cuts = [0]
    for first in accumulate(map(len, layer_words[:-1])):
        block = next((each for each in agreed if each.a + each.size > first), None)
        cuts.append(words[block.b + max(0, first - block.a)].start() if block else len(output))
    parts = [output[start:end].strip() for start, end in pairwise([*cuts, len(output)])]
    pages = [(layer, part) for layer, part in zip(layers, parts, strict=True) if len(part) > 200]
    return random.Random(0).sample(pages, min(len(pages), MOST_PAGES))


def is_prose(text):
    """Under a tenth of it is formulas, tables or code."""
    marked = re.findall(r"\\\(.*?\\\)|\\\[.*?\\\]|\\begin\{tabular.*?\\end\{tabular", text, re.S)
    return sum(map(len, marked)) < len(text) / 10


def replay(model, tiles, pages, slots, **options):
    """Seconds a page, tokens a step, and rows run for each token kept."""
    model = Scripted(model)
    engine = Engine(model, memory=2**33, max_slots=slots, stops_loops=False, **options)
    requests = [Request(model.page(tiles, output), draft=layer) for layer, output in pages]
    started = time.perf_counter()
    results = engine.run(requests)
    seconds = time.perf_counter() - started
    if [result.tokens for result in results] != [output for _, output in pages]:
        raise SystemExit("The engine did not write the script.")
    tokens = sum(len(output) + 1 for _, output in pages)
    return seconds / len(pages), tokens / model.page_steps, model.rows / tokens


def count_steps(pages, slots):
    # The tokens are numbered anew, as a whole vocabulary of logits would take most of the time.
    used = sorted({token for page in pages for tokens in page for token in tokens})
    number = {token: index for index, token in enumerate(used, Hollow.end_token + 1)}
    pages = [[[number[token] for token in tokens] for tokens in page] for page in pages]
    return replay(Hollow(len(used) + 3), Tiles(np.zeros(1)), pages, slots)[1:]


def time_drafts(pages, garbled, slots):
    cpu = torch.device("cpu")
    model = Nougat(shapes.random_nougat().to(hardware.fastest_dtype(cpu, "nougat")))
    tiles = shapes.random_tiles(0)
    hardware.keep_freed_memory()
    replay(model, tiles, [(layer, output[:50]) for layer, output in pages], slots)
    plain, *_ = replay(model, tiles, pages, slots, drafts=False)
    print(f"{len(pages)} pages in {slots} slots, no drafts: {plain:.2f} s a page", flush=True)
    for name, layers in {
        "its own": [x for x, _ in pages],
        "no": [[]] * len(pages),
        "a garbled": garbled,
    }.items():
        drafted = [(layer, output) for layer, (_, output) in zip(layers, pages, strict=True)]
        seconds, *_ = replay(model, tiles, drafted, slots)
        print(f"  with {name} layer: {seconds:.2f} s a page, {plain / seconds:.2f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("tokenizer")
    parser.add_argument("--time", type=int, nargs="+", default=[], metavar="SLOTS")
    arguments = parser.parse_args()
    tokenizer = tokenizers.Tokenizer.from_file(arguments.tokenizer)
    tokenizer.no_padding()
    tokenizer.no_truncation()

    def encode(text):
        return tokenizer.encode(text, add_special_tokens=False).ids[:3500]

    texts = []
    for pdf in sorted(arguments.folder.glob("*.pdf")):
        pages = pages_of(pdf)
        texts += pages
        for kind, chosen in {"prose": [x for x in pages if is_prose(x[1])], "all": pages}.items():
            for slots in (1, SLOTS["cpu"]):
                per_step, rows = count_steps([[*map(encode, page)] for page in chosen], slots)
                print(
                    f"{pdf.stem}, {kind} ({len(chosen)} pages), {slots} slots: {per_step:.2f} "
                    f"tokens a step (target 2.5 for prose), {rows:.2f} rows a token",
                    flush=True,
                )
    for slots in arguments.time:
        sample = random.Random(0).sample(texts, max(4, slots))
        garbled = [encode("".join(chr(ord(c) ^ 1) for c in layer)) for layer, _ in sample]
        time_drafts([[*map(encode, page)] for page in sample], garbled, slots)


if __name__ == "__main__":
    main()

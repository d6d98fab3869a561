"""Time the engine beside transformers in one run, after checking that they give the same tokens.

python -m benchmarks.engine nougat-small                    random weights, 1,400 tokens a page
python -m benchmarks.engine nougat-base --mixed             300 to 2,800 tokens a page
python -m benchmarks.engine granite-docling --pdfs FOLDER   real weights on real pages
"""

import argparse
import copy
import random
import resource
import time
from pathlib import Path

import torch
import transformers

from benchmarks import shapes
from benchmarks.baseline import generate
from nougat_ray.config import SLOTS
from nougat_ray.engine import hardware
from nougat_ray.engine.engine import Engine
from nougat_ray.engine.sequence import Request
from nougat_ray.imaging.prepare import GraniteRecipe, NougatRecipe
from nougat_ray.models import loading
from nougat_ray.models.granite import Granite
from nougat_ray.models.nougat import Nougat

MIXED_LENGTHS = [300, 700, 1000, 1200, 1400, 1700, 2100, 2800]
BASELINES = {
    "cpu": ["bfloat16:4", "bfloat16:8", "bfloat16:16", "float32:4"],
    "cuda": ["bfloat16:64", "bfloat16:128", "bfloat16:256"],
}
TARGETS = {"nougat-small": 3, "granite-docling": 2}


class Workload:
    """A model's weights, pages for it, and each page's token limit."""

    def __init__(self, arguments, device):
        self.device, self.prompts, self.drafts = device, None, None
        count = arguments.pages or (1024 if device.type == "cuda" else 8 if arguments.pdfs else 32)
        lengths = MIXED_LENGTHS if arguments.mixed else [arguments.tokens]
        self.lengths = (lengths * count)[:count]
        random.Random(0).shuffle(self.lengths)
        if arguments.pdfs:
            self._read_real(arguments.pdfs, count)
            return
        if arguments.model == "granite-docling":
            (self.weights, self.prompts), recipe = shapes.random_granite(), GraniteRecipe()
        else:
            self.weights, recipe = shapes.random_nougat(arguments.model), NougatRecipe()
        self.pages = ([recipe.prepare(shapes.random_page(i)) for i in range(8)] * count)[:count]

    def _read_real(self, folder, count):
        from nougat_ray.readers.catalog import PUBLISHED
        from nougat_ray.readers.checkpoints import pin_on_hub
        from nougat_ray.sources.pdf import PdfBook

        checkpoint = pin_on_hub(PUBLISHED["granite-docling"])
        self.weights = loading.load_reference(checkpoint.fetch(), torch.bfloat16)
        processor = loading.load_granite_processor(checkpoint.fetch())
        self.prompts = loading.granite_prompts(processor)
        books = [PdfBook(path, ()) for path in sorted(folder.rglob("*.pdf"))]
        places = [(book, n + 1) for book in books for n in range(book.page_count)]
        leaves = [book.leaf(number) for book, number in random.Random(0).sample(places, count)]
        recipe = checkpoint.recipe
        self.pages = [
            recipe.prepare(x.render(recipe.render_pixels(x.longest_side))) for x in leaves
        ]
        self.drafts = [processor.tokenizer.encode(leaf.text_layer) for leaf in leaves]

    def reference(self, dtype):
        weights = copy.deepcopy(self.weights).to(self.device)
        for parameter in weights.parameters():  # As when loading: rotary buffers stay float32.
            parameter.data = parameter.data.to(dtype)
        return weights

    def engine(self, reference, slots, max_tokens=None):
        model = Granite(reference, self.prompts) if self.prompts else Nougat(reference)
        memory = hardware.default_cache_bytes(self.device)
        return Engine(
            model, memory=memory, max_slots=slots, max_tokens=max_tokens, stops_loops=False
        )


def check_parity(workload):
    reference = workload.reference(torch.float32)
    lengths = [200, 30, 140] if workload.device.type == "cuda" else [24]
    pages = workload.pages[: len(lengths)]
    results = workload.engine(reference, 2, 200).run(map(Request, pages, lengths))
    for page, length, result in zip(pages, lengths, results, strict=True):
        if [result.tokens] != generate(reference, [page], length, workload.prompts):
            raise SystemExit("The engine's tokens differ from transformers' in float32.")
    print(f"parity in float32: the same {sum(lengths)} tokens as transformers")


def time_engine(engine, workload, drafts):
    requests = list(map(Request, workload.pages, workload.lengths, drafts))
    engine.run(Request(page, 8) for page in workload.pages[: engine.prefill_batch])
    seconds, results = timed(lambda: engine.run(requests))
    label = f"engine, {engine.num_slots} slots{', drafts' if drafts[0] else ''}"
    return report(label, seconds, [result.tokens for result in results])


def time_transformers(workload, setting, num_pages):
    # cuDNN's attention plans anew for each length, which a growing cache would pay at every step.
    torch.backends.cuda.enable_cudnn_sdp(False)
    dtype, batch = setting.split(":")
    reference, batch = workload.reference(getattr(torch, dtype)), int(batch)
    generate(reference, workload.pages[:1], 4, workload.prompts)
    seconds, outputs = 0.0, []
    for first in range(0, max(batch, num_pages), batch):
        pages, lengths = (x[first : first + batch] for x in (workload.pages, workload.lengths))
        took, rows = timed(generate, reference, pages, max(lengths), workload.prompts)
        seconds += took
        outputs += [row[:length] for row, length in zip(rows, lengths, strict=True)]
    return report(f"transformers, {dtype}, batch {batch}", seconds, outputs)


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)  # Both sides return Python lists, so a GPU has finished.
    return time.perf_counter() - started, result


def report(label, seconds, outputs):
    pages, tokens = len(outputs), sum(map(len, outputs))
    print(
        f"{label:<36}{pages / seconds:8.3f} pages/s{seconds / pages:9.3f} s a page  "
        f"({pages} pages of {tokens // pages} tokens)",
        flush=True,
    )
    return pages / seconds


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model", choices=[*shapes.NOUGAT_DECODERS, "granite-docling"])
    parser.add_argument("--pdfs", type=Path, help="read a sample of this folder's pages")
    parser.add_argument("--pages", type=int)
    parser.add_argument("--tokens", type=int, default=1400, help="the limit for each page")
    parser.add_argument("--mixed", action="store_true")
    parser.add_argument("--baselines", nargs="*", metavar="DTYPE:BATCH")
    arguments = parser.parse_args()
    if arguments.pdfs and arguments.model != "granite-docling":
        parser.error("--pdfs goes with granite-docling")

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.backends.cudnn.allow_tf32 = False
    transformers.logging.set_verbosity_error()
    hardware.keep_freed_memory()  # It helps transformers too.
    workload = Workload(arguments, device)
    name = (
        torch.cuda.get_device_name()
        if device.type == "cuda"
        else f"{torch.get_num_threads()} threads"
    )
    versions = f"torch {torch.__version__}, transformers {transformers.__version__}"
    print(f"{arguments.model} on {name}, {versions}")
    check_parity(workload)

    engine = workload.engine(workload.reference(hardware.fastest_dtype(device)), SLOTS[device.type])
    ours = time_engine(engine, workload, [None] * len(workload.pages))
    if workload.drafts:
        time_engine(engine, workload, workload.drafts)
    del engine
    torch.cuda.empty_cache()
    # Real pages differ, so both sides read them all. Of made-up ones, a batch is enough.
    num_pages = len(workload.pages) if arguments.pdfs else 1
    settings = BASELINES[device.type] if arguments.baselines is None else arguments.baselines
    if theirs := [time_transformers(workload, setting, num_pages) for setting in settings]:
        target = f" (target {TARGETS[arguments.model]}x)" if arguments.model in TARGETS else ""
        print(f"engine over transformers at its best: {ours / max(theirs):.1f}x{target}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")


if __name__ == "__main__":
    main()

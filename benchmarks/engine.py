"""Time the engine beside its peers in one run, after checking its tokens against transformers'.

python -m benchmarks.engine nougat-small                    random weights, 1,400 tokens a page
python -m benchmarks.engine nougat-base --mixed             300 to 2,800 tokens a page
python -m benchmarks.engine granite-docling --pdfs FOLDER   real weights on real pages
"""

import argparse
import random
import resource
import time
from pathlib import Path

import torch
import transformers

from benchmarks import shapes
from benchmarks.baseline import generate
from benchmarks.scripted import Scripted
from benchmarks.workloads import MIXED_LENGTHS, RealWorkload, Workload
from nougat_ray.config import SLOTS
from nougat_ray.engine import hardware
from nougat_ray.engine.cache import BLOCK
from nougat_ray.engine.sequence import Request

BASELINES = {
    "cpu": ["bfloat16:2", "bfloat16:4", "bfloat16:8", "bfloat16:16", "float32:4"],
    "cuda": ["bfloat16:64", "bfloat16:128", "bfloat16:256"],
}
LAYER_ERRORS = 0.2  # With this share of wrong tokens, a made-up layer drafts as real ones do.


def check_parity(workload):
    lengths = [200, 30, 140] if workload.device.type == "cuda" else [24]
    pages, reference = workload.pages[: len(lengths)], workload.reference(torch.float32)
    expected = [
        generate(reference, [page], length, workload.prompts)[0]
        for page, length in zip(pages, lengths, strict=True)
    ]
    engine = workload.engine(workload.model(torch.float32), 2, max_tokens=200)
    for drafts in ([[]] * len(pages), expected):
        if [each.tokens for each in engine.run(map(Request, pages, lengths, drafts))] != expected:
            raise SystemExit("The engine's tokens differ from transformers' in float32.")
    print(f"parity in float32, with and without drafts: the same {sum(lengths)} tokens")


def time_engine(workload, slots):
    """Without drafts."""
    model = workload.model(workload.dtype)
    engine = workload.engine(model, slots, drafts=False)
    rate, outputs = _time(engine, map(Request, workload.pages, workload.lengths), "no drafts")
    fixed = model.slot_bytes(0)
    per_position = (model.slot_bytes(BLOCK) - fixed) / BLOCK
    read = 0
    for page, tokens in zip(workload.pages, outputs, strict=True):
        prompt = len(workload.prompts[page.rows, page.columns]) if workload.prompts else 1
        read += len(tokens) * (fixed + per_position * (prompt + len(tokens) / 2))
    reached, limit = read / len(outputs) * rate / 1e9, memory_bandwidth(workload.device) / 1e9
    print(f"  cache reads: {reached:,.0f} GB/s, {reached / limit:.0%} of the {limit:,.0f} measured")
    return rate


def time_drafts(workload, slots):
    model = workload.model(workload.dtype)
    if workload.drafts:
        requests = map(Request, workload.pages, workload.lengths, workload.drafts)
        return _time(workload.engine(model, slots), requests, "drafts")
    # Random weights follow no text, so they are made to.
    model, chance = Scripted(model), random.Random(0)
    engine = workload.engine(model, slots)
    for label, errors in {"a made-up layer": LAYER_ERRORS, "a garbled layer": 1}.items():
        requests = []
        for page, length in zip(workload.pages, workload.lengths, strict=True):
            script = chance.choices(range(4, 50_000), k=length)
            layer = [token + (chance.random() < errors) for token in script]
            requests.append(Request(model.page(page, script), length, layer))
        _time(engine, requests, label)
    return None


def _time(engine, requests, label):
    requests = list(requests)
    engine.run(Request(each.page, 8) for each in requests[: engine.prefill_batch])
    seconds, results = timed(engine.run, requests)
    outputs = [result.tokens for result in results]
    return report(f"engine, {engine.num_slots} slots, {label}", seconds, map(len, outputs)), outputs


class StepClock:
    """As `generate`'s streamer: the seconds until the prompt is given, and then each token."""

    def __init__(self):
        self.started, self.seconds = time.perf_counter(), []

    def put(self, tokens):
        self.seconds.append(time.perf_counter() - self.started)

    def end(self):
        pass


def time_transformers(workload, setting):
    # cuDNN's attention plans anew for each length, which a growing cache would pay at every step.
    torch.backends.cuda.enable_cudnn_sdp(False)
    dtype, batch = setting.split(":")
    reference, batch = workload.reference(getattr(torch, dtype)), int(batch)
    generate(reference, workload.pages[:1], 4, workload.prompts)
    batches = [slice(first, first + batch) for first in range(0, len(workload.pages), batch)]
    if workload.drafts:
        seconds, tokens = 0.0, []
        for pages in (workload.pages[each] for each in batches):
            took, rows = timed(generate, reference, pages, max(workload.lengths), workload.prompts)
            seconds += took
            tokens += map(len, rows)
    else:
        # A batch of made-up pages costs what its longest does, so one timed run prices them all.
        clock, tokens = StepClock(), workload.lengths[: len(workload.pages) // batch * batch]
        generate(reference, workload.pages[:batch], max(tokens), workload.prompts, streamer=clock)
        seconds = sum(clock.seconds[max(tokens[each])] for each in batches if tokens[each])
    torch.cuda.empty_cache()
    return report(f"transformers, {dtype}, batch {batch}", seconds, tokens)


def memory_bandwidth(device):
    """Bytes a second of the fastest of some plain sums."""
    data = torch.ones(2**30 if device.type == "cuda" else 2**27, device=device)
    return data.nbytes / min(timed(lambda: data.sum().item())[0] for _ in range(8))


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)  # All sides return Python values, so a GPU has finished.
    return time.perf_counter() - started, result


def report(label, seconds, lengths):
    lengths = list(lengths)
    pages = len(lengths)
    print(
        f"{label:<38}{pages / seconds:8.3f} pages/s{seconds / pages:9.3f} s a page  "
        f"({pages} pages of {sum(lengths) // pages} tokens)",
        flush=True,
    )
    return pages / seconds


def target(arguments, device):
    if device.type == "cuda":
        return 5
    return 4 if arguments.model == "granite-docling" else 7 if arguments.mixed else 4.5


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model", choices=[*shapes.NOUGAT_DECODERS, "granite-docling"])
    parser.add_argument("--pdfs", type=Path, help="read a sample of this folder's pages")
    parser.add_argument("--pages", type=int)
    parser.add_argument("--tokens", type=int, default=1400, help="the limit for each page")
    parser.add_argument("--mixed", action="store_true")
    parser.add_argument("--drafts", action="store_true", help="time drafts too")
    parser.add_argument("--baselines", nargs="*", metavar="DTYPE:BATCH")
    parser.add_argument("--llama-cpp", type=Path, help="its source folder, with llama-server built")
    parser.add_argument("--llama-slots", type=int, nargs="+", default=[4, 8])
    arguments = parser.parse_args()
    if arguments.pdfs and arguments.model != "granite-docling":
        parser.error("--pdfs goes with granite-docling")
    if arguments.llama_cpp and not arguments.pdfs:
        parser.error("--llama-cpp goes with --pdfs")
    return arguments


def main():
    arguments = parse_arguments()
    is_gpu = torch.cuda.is_available()
    device = torch.device("cuda" if is_gpu else "cpu")
    torch.backends.cudnn.allow_tf32 = False
    transformers.logging.set_verbosity_error()
    hardware.keep_freed_memory()  # It helps transformers too.
    count = arguments.pages or (2048 if is_gpu else 8 if arguments.pdfs else 32)
    shape = arguments.model, device, MIXED_LENGTHS if arguments.mixed else [arguments.tokens], count
    workload = RealWorkload(arguments.pdfs, *shape) if arguments.pdfs else Workload(*shape)
    name = torch.cuda.get_device_name() if is_gpu else f"{torch.get_num_threads()} threads"
    versions = f"torch {torch.__version__}, transformers {transformers.__version__}"
    print(f"{arguments.model} on {name}, {versions}")
    check_parity(workload)

    ours = time_engine(workload, SLOTS[device.type])
    if arguments.drafts:
        time_drafts(workload, SLOTS[device.type])
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")
    settings = BASELINES[device.type] if arguments.baselines is None else arguments.baselines
    if theirs := [time_transformers(workload, setting) for setting in settings]:
        ratio = f"{ours / max(theirs):.1f}x (target {target(arguments, device)}x)"
        print(f"no drafts, over transformers at its best: {ratio}", flush=True)
    if arguments.llama_cpp:
        from benchmarks.llama_cpp import read_pages

        runs = read_pages(arguments.llama_cpp, workload, arguments.llama_slots)
        theirs = [report(f"llama.cpp, bfloat16, {slots} slots", *run) for slots, run in runs]
        print(f"no drafts, over llama.cpp at its best: {ours / max(theirs):.1f}x (target 2x)")


if __name__ == "__main__":
    main()

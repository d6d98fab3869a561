"""Synthetic samples a second, against one TeX run a sample: python -m benchmarks.synth FOLDER

Each file or folder in FOLDER that holds LaTeX is a source. Both sides run on one core, and both
compose, compile, render, crop and encode.
"""

import argparse
import os
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from unittest import mock

from nougat_ray.corpus.config import CorpusConfig
from nougat_ray.corpus.records import Rejection
from nougat_ray.corpus.synth import (
    SynthConfig,
    built_in_items,
    extract_items,
    make_samples,
    printing,
)
from nougat_ray.errors import UnreadableError
from nougat_ray.settings import load_config, read_file

TINY = Path(__file__).parents[1] / "conf/corpus/tiny.yaml"


def timed(make):
    """The samples, and samples a second by the clock and by CPU time."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    samples = dict(make())
    seconds = time.perf_counter() - wall, sum(os.times()[:4]) - cpu
    return samples, *(len(samples) / each for each in seconds)


def run_bare(command, folder, seconds):
    """The baseline is spared the cost of confinement."""
    return subprocess.run(command, cwd=folder, timeout=seconds, capture_output=True, text=True)


def one_run_each(items, numbers, config):
    with mock.patch.object(printing, "run_confined", run_bare):
        for number in numbers:
            yield from make_samples(items, 0, range(number, number + 1), config)


def compare(name, items, config, count):
    ours, rate, cpu_rate = timed(lambda: make_samples(items, 0, range(count), config))
    alone, baseline, cpu_baseline = timed(lambda: one_run_each(items, range(count // 20), config))
    again = dict(make_samples(items[::-1], 0, range(count - 1, -1, -1), config))
    is_same = again == ours and alone.items() <= ours.items()
    reasons = Counter(each.reason for each in ours.values() if isinstance(each, Rejection))
    print(
        f"{name}: {rate:.0f} samples/s, one run each {baseline:.1f}: {rate / baseline:.1f}x "
        f"({cpu_rate / cpu_baseline:.1f}x by CPU time); {1 - reasons.total() / count:.1%} accepted"
        f"{f' {dict(reasons)}' if reasons else ''}; the same bytes again and alone: {is_same}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=1500, help="a twentieth are also made alone")
    arguments = parser.parse_args()
    found = []
    paths = sorted(arguments.folder.iterdir())
    for source in [arguments.folder] if any(path.suffix == ".tex" for path in paths) else paths:
        with suppress(UnreadableError):
            found += extract_items(source)
    print(f"items: {dict(Counter(item.kind for item in found))}")
    if not found:
        parser.error(f"there is no LaTeX source in {arguments.folder}")
    tiny = load_config(CorpusConfig, read_file(str(TINY))).synth
    compare("sources", found, SynthConfig(), arguments.count)
    compare("built-in", built_in_items(), SynthConfig(), arguments.count)
    compare("tiny", built_in_items(), tiny, arguments.count)


if __name__ == "__main__":
    main()

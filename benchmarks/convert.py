"""Time `convert`, from its start to its exit, beside the engine alone with all its slots full.

python -m benchmarks.convert FOLDER    Nougat-small's shape with random weights, on FOLDER's PDFs

Random weights write nothing that could pass a check or follow a draft, so both are off.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch

from benchmarks import shapes
from benchmarks.engine import report, timed
from benchmarks.workloads import Workload
from nougat_ray.config import SLOTS
from nougat_ray.engine import hardware
from nougat_ray.engine.sequence import Request
from nougat_ray.tables import Output
from nougat_ray.tables.table import query

TOKENS = 1400


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    with tempfile.TemporaryDirectory() as scratch:
        model = shapes.save_checkpoint(shapes.random_nougat(), Path(scratch, "model"))
        output = Path(scratch, "output")
        settings = [
            f"readers=[{model}]",
            f"engine.max_tokens={TOKENS}",
            "engine.drafts=false",
            "checks.enabled=false",
        ]
        command = [sys.executable, "-m", "nougat_ray", "convert", arguments.folder, "-o", output]
        seconds, _ = timed(partial(subprocess.run, [*command, *settings], check=True))
        rows = query("SELECT tokens FROM pages", pages=Output(output).pages.load())
        lengths = [row["tokens"] for row in rows]
    ours = report("convert", seconds, lengths)

    hardware.keep_freed_memory()
    workload = Workload("nougat-small", device, [TOKENS], SLOTS[device.type])
    engine = workload.engine(workload.model(workload.dtype), SLOTS[device.type], drafts=False)
    seconds, results = timed(engine.run, map(Request, workload.pages, workload.lengths))
    alone = report("the engine alone", seconds, (len(result.tokens) for result in results))
    print(f"convert reaches {ours / alone:.0%} of the engine's rate (target 90%)")


if __name__ == "__main__":
    main()

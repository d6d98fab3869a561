"""The rate and peak memory of a job, beside those of one a tenth of its size.

python -m benchmarks.scale FOLDER [PAGES]
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import testbed
from benchmarks.testbed import BUCKET, Cluster
from nougat_ray.tables import Output, summarize

START_UP_PAGES = 40
LOOK_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Measured:
    seconds: float
    peak_bytes: int  # The driver and every process of every node, shared memory counted once.
    driver_peak_bytes: int
    cpu_seconds: Counter[str]


def measure(cluster: Cluster, pages: int, log: Path) -> Measured:
    library, output = f"{BUCKET}/in-{pages}", f"{BUCKET}/out-{pages}"
    testbed.write_library(library, pages)
    started, peak, driver_peak = time.monotonic(), 0, 0
    before = {process: _cpu_seconds(process) for process in cluster.processes()}
    spent: dict[psutil.Process, tuple[str, float]] = {}
    with log.open("a") as file:
        job = cluster.convert(library, "-o", output, "readers=[text-layer]", log=file)
    while psutil.wait_procs([job], LOOK_SECONDS)[1]:
        sizes = {}
        for process in [job, *cluster.processes()]:
            with suppress(psutil.NoSuchProcess):
                sizes[process] = process.memory_full_info().pss
                role = "driver" if process is job else _role(" ".join(process.cmdline()))
                spent[process] = role, _cpu_seconds(process) - before.get(process, 0)
        peak, driver_peak = max(peak, sum(sizes.values())), max(driver_peak, sizes.get(job, 0))
    seconds = time.monotonic() - started
    if job.returncode or sum(summarize(Output(output)).pages.values()) != pages:
        raise SystemExit(f"The job did not read its {pages:,} pages: see {log}.")
    cpu_seconds = Counter[str]()
    for role, used in spent.values():
        cpu_seconds.update({role: used})
    return Measured(seconds, peak, driver_peak, cpu_seconds)


def _cpu_seconds(process: psutil.Process) -> float:
    with suppress(psutil.NoSuchProcess):
        return sum(process.cpu_times()[:2])
    return 0


def _role(title: str) -> str:
    roles = {"Rasterizer": "rasterizers", "ModelActor": "model actors", "spawn_main": "renderers"}
    return next((role for mark, role in roles.items() if mark in title), "Ray")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the server's data and the jobs' log")
    parser.add_argument("pages", type=int, nargs="?", default=100_000)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    sizes, log = (arguments.pages // 10, arguments.pages), arguments.folder / "jobs.log"
    cpus = max(1, (os.cpu_count() or 1) // 2)
    testbed.use_only_test_keys()
    with (
        tempfile.TemporaryDirectory(dir=arguments.folder.resolve()) as data,
        testbed.seaweed(Path(data)) as endpoint,
    ):
        os.environ["AWS_ENDPOINT_URL"] = endpoint
        with testbed.ray_cluster(cpus, cpus) as cluster:
            # Start-up is left out of the rates, or it would flatter the larger job.
            empty, small, large = (measure(cluster, n, log) for n in (START_UP_PAGES, *sizes))
    print(f"start-up: {empty.seconds:.0f} s")
    rates = []
    for pages, found in zip(sizes, (small, large), strict=True):
        rates.append((pages - START_UP_PAGES) / (found.seconds - empty.seconds))
        costs = (found.cpu_seconds - empty.cpu_seconds).most_common()
        print(
            f"{pages:>9,} pages: {found.seconds:.0f} s, {rates[-1]:.1f} pages/s, peak "
            f"{found.peak_bytes / 2**20:,.0f} MiB (driver {found.driver_peak_bytes / 2**20:,.0f});"
            " CPU ms a page:",
            ", ".join(f"{role} {1000 * seconds / pages:.2f}" for role, seconds in costs),
        )
    print(f"rate: {rates[1] / rates[0]:.2f} times; peak memory: ", end="")
    print(f"{large.peak_bytes / small.peak_bytes:.2f} times")


if __name__ == "__main__":
    main()

"""Time and memory of turning a listing into documents: python -m benchmarks.listing OBJECTS

S3 is left out: the listing is made up. Each shape is run at a tenth of the size and in full.
"""

import argparse
import hashlib
import multiprocessing
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from unittest.mock import patch

from nougat_ray.sources.listing import list_sources
from nougat_ray.storage import File

ROOT = "s3://an-archive/collections/scans"
SHAPES = {
    "PDFs in one folder": lambda n: f"report-{n:08}.pdf",
    "a folder for each PDF": lambda n: f"{n // 1000:04}/item{n:08}/item{n:08}.pdf",
    "books of images and ALTO": lambda n: (
        f"book{n // 600:05}/{('alto', 'jp2')[n % 600 // 300]}/p{n % 300:04}."
        + ("xml", "jp2")[n % 600 // 300]
    ),
}


def listing(shape: str, count: int) -> Iterator[File]:
    for name in map(SHAPES[shape], range(count)):
        yield File(f"{ROOT}/{name}", name, f"1234567-{hashlib.md5(name.encode()).hexdigest()}")


def measure(shape: str, count: int) -> tuple[int, float, float]:
    """Documents, CPU seconds, and MiB of peak memory."""
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    with (
        patch("nougat_ray.storage.list_files", lambda uri: listing(shape, count)),
        patch("nougat_ray.storage.look_up", lambda uri: File(uri, "", error="no such object")),
    ):
        documents = len(list_sources([ROOT]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return documents, time.process_time() - start, (peak - before) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", type=int)
    count = parser.parse_args().objects
    spawn = multiprocessing.get_context("spawn")
    for shape in SHAPES:
        with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
            small, full = pool.map(measure, [shape] * 2, [count // 10, count])
        print(
            f"{shape}: {full[0]:,} documents, {full[1]:.1f} s, {full[2]:.0f} MiB;"
            f" {full[1] / small[1]:.1f} times the time of a tenth"
        )


if __name__ == "__main__":
    main()

"""Kill drivers, actors and nodes, break S3, and compare the tables with an undisturbed run's.

python -m benchmarks.faults FOLDER [FAULTS] [--pages N] [--seed N]
"""

import argparse
import os
import random
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from typing import IO

from benchmarks import testbed
from benchmarks.proxy import Fault, Proxy, Rule, is_commit, no_fault, proxy_to
from benchmarks.testbed import BUCKET, Cluster, kill, wait_until
from nougat_ray import storage
from nougat_ray.tables import Output
from nougat_ray.tables.table import Row, query

KINDS = (
    *("driver", "driver between commits", "driver by SIGTERM", "rasterizer", "model actor", "node"),
    *("503 SlowDown", "500", "cut connections", "lost answer to a commit", "outage"),
)
SETTINGS = ("readers=[text-layer]", "pipeline.commit_seconds=0.5")
NODE_CPUS = 1
FINISHED = 3  # The library holds a corrupt file.


class Ordeal:
    """Runs one command until it has finished, doing harm each time that it has made progress."""

    def __init__(
        self, cluster: Cluster, proxy: Proxy, library: str, chance: random.Random, log: IO[str]
    ) -> None:
        self.cluster, self.proxy, self.library = cluster, proxy, library
        self.chance, self.log = chance, log
        self.exits = Counter[int]()

    def run(self, output: str, kinds: list[str]) -> None:
        """Takes from `kinds` the faults that really struck a running job."""
        words = self.library, "-o", output, *SETTINGS
        for _ in range(2 * len(kinds) + 1):
            self.job = self.cluster.convert(*words, log=self.log)
            try:
                while self._progresses():
                    if kinds and self._strike(kinds[0]):
                        del kinds[0]
            except BaseException:
                kill(self.job)
                raise
            self.exits[code := int(self.job.wait())] += 1
            if code == FINISHED:
                return
        raise RuntimeError(f"The job keeps ending with {code}: see {self.log.name}.")

    def _progresses(self) -> bool:
        before = self.proxy.page_commits
        wait_until(lambda: self.proxy.page_commits > before or self._has_ended())
        return not self._has_ended()

    def _has_ended(self) -> bool:
        return not testbed.is_alive(self.job)

    def _strike(self, kind: str) -> bool:
        time.sleep(self.chance.uniform(0, 0.5))  # Any moment in the round of commits.
        if self._has_ended() or not self.cluster.actors("ModelActor"):
            return False
        match kind:
            case "driver" | "driver by SIGTERM":
                (self.job.kill if kind == "driver" else self.job.terminate)()
                wait_until(self._has_ended)
                return True
            case "driver between commits":
                return self._break_s3(self._kill_before_documents, times=1)
            case "rasterizer" | "model actor":
                actors = self.cluster.actors(kind.title().replace(" ", ""))
                kill(*self.chance.sample(actors, min(1, len(actors))))
                return bool(actors)
            case "node":
                self.cluster.kill_node(self.chance.randrange(len(self.cluster.workers)))
                self.cluster.add_node(NODE_CPUS)
                return True
            case "lost answer to a commit":
                return self._break_s3(lambda *request: "lost" if is_commit(*request) else None, 1)
            case "outage":
                return self._break_s3(lambda *_: "down", 1, seconds=self.chance.uniform(2, 6))
        faults: dict[str, Fault] = {"503 SlowDown": "slow_down", "500": "error"}
        dice = random.Random(self.chance.random())  # Requests are not as repeatable as the plan.
        return self._break_s3(partial(_sometimes, faults.get(kind, "cut"), dice), times=10)

    def _kill_before_documents(self, method: str, path: str) -> Fault | None:
        if not is_commit(method, path, "/documents"):
            return None
        kill(self.job)
        wait_until(self._has_ended)
        return "down"

    def _break_s3(self, rule: Rule, times: int, seconds: float = 0) -> bool:
        before, self.proxy.rule = self.proxy.faults, rule
        wait_until(lambda: self.proxy.faults >= before + times or self._has_ended())
        time.sleep(seconds)
        self.proxy.rule = no_fault
        return self.proxy.faults > before


def _sometimes(fault: Fault, dice: random.Random, method: str, path: str) -> Fault | None:
    return fault if dice.random() < 0.4 else None


def contents(location: str) -> list[list[Row]]:
    """Every row of `documents` and `pages`, without run ids and times."""
    output = Output(location)
    documents = "SELECT * EXCEPT (run_id, converted_at) FROM t ORDER BY doc_id"
    pages = "SELECT * FROM t ORDER BY doc_id, page"
    return [
        list(query(documents, t=output.documents.load())),
        [row | {"run_id": "", "converted_at": ""} for row in query(pages, t=output.pages.load())],
    ]


def write_library(location: str, pages: int, seed: int) -> None:
    """A quarter of it is one book, and one file is corrupt."""
    book = testbed.prose_pdf(pages // 4, random.Random(seed))
    storage.write_file(f"{location}/book.pdf", book)
    storage.write_file(f"{location}/corrupt.pdf", b"%PDF-1.4 and no more")
    testbed.write_library(location, pages - pages // 4, seed)


def compare(ordeal: Ordeal, location: str, kinds: Sequence[str]) -> list[bool]:
    """For each output that it took to use up the faults, whether it equals the undisturbed one."""
    ordeal.run(f"{location}/undisturbed", [])
    expected, left, verdicts = contents(f"{location}/undisturbed"), list(kinds), []
    for number in count():
        ordeal.run(f"{location}/{number}", left)
        verdicts.append(contents(f"{location}/{number}") == expected)
        if not left:
            return verdicts
        if number > 2 * len(kinds):
            break
    raise RuntimeError("The jobs end before a fault can strike: give them more pages.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the server's data and the jobs' log")
    parser.add_argument("faults", type=int, nargs="?", default=55)
    parser.add_argument("--pages", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    chance, started = random.Random(arguments.seed), time.monotonic()
    kinds = list(islice(cycle(KINDS), arguments.faults))
    chance.shuffle(kinds)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    testbed.use_only_test_keys()
    with (
        tempfile.TemporaryDirectory(dir=arguments.folder.resolve()) as data,
        testbed.seaweed(Path(data)) as endpoint,
        proxy_to(endpoint) as proxy,
        (arguments.folder / "jobs.log").open("w") as log,
    ):
        os.environ["AWS_ENDPOINT_URL"] = proxy.endpoint
        write_library(f"{BUCKET}/in", arguments.pages, arguments.seed)
        with testbed.ray_cluster(NODE_CPUS, NODE_CPUS) as cluster:
            ordeal = Ordeal(cluster, proxy, f"{BUCKET}/in", chance, log)
            verdicts = compare(ordeal, f"{BUCKET}/out", kinds)
    for kind, number in Counter(kinds).most_common():
        print(f"{number:4} {kind}")
    print(f"{len(kinds)} faults in {time.monotonic() - started:.0f} s")
    print(f"{proxy.faults} requests broken; runs by exit code: {dict(ordeal.exits)}")
    print(f"{sum(verdicts)} of {len(verdicts)} outputs equal the undisturbed one")
    raise SystemExit(not all(verdicts))


if __name__ == "__main__":
    main()

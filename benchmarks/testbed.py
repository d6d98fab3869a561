"""A real S3 server, a Ray cluster of several nodes and a library of PDFs, all on this machine."""

import json
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from unittest.mock import patch

import boto3
import psutil
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from ray import cluster_utils
from ray._private import ray_constants

from nougat_ray import storage
from nougat_ray.pipeline.cluster import PRIVATE_ENVIRONMENT

ROOT = Path(__file__).parents[1]
TOOLS = Path(sys.executable).parent
WEED = shutil.which("weed", path=ROOT / ".tools" / "bin") or shutil.which("weed")
BUCKET = "s3://archive"
S3_ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
}
WORDS = """the of and a to in that was with for every vessel harbour ledger clerk winter cargo tide
master county archive coast trade price weather record entry office volume later history"""


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def wait_until(condition: Callable[[], object], seconds: float = 300, pause: float = 0.05) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds:g} s for {condition}.")
        time.sleep(pause)


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def family(process: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def kill(*processes: psutil.Process) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def use_only_test_keys() -> None:
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(S3_ENVIRONMENT)


@contextmanager
def seaweed(folder: Path) -> Iterator[str]:
    """The endpoint of a SeaweedFS server that holds an empty `BUCKET`."""
    if not WEED:
        raise SystemExit("This needs `weed`, from conda-forge's seaweedfs package.")
    keys = {"accessKey": "testing", "secretKey": "testing"}
    actions = ["Admin", "Read", "Write", "List"]
    identity = {"name": "test", "credentials": [keys], "actions": actions}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("s3", "master", "volume", "filer")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 32,
        "s3": "true",
        "s3.ip.bind": "127.0.0.1",
        "s3.port.iceberg": 0,
        "s3.config": folder / "s3.json",
    }
    flags = [f"-{name}={value}" for name, value in (options | ports).items()]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    client = boto3.client("s3", endpoint_url=endpoint, config=Config(retries={"max_attempts": 0}))

    def has_bucket() -> bool:
        with suppress(BotoCoreError, ClientError):
            return bool(client.create_bucket(Bucket=BUCKET.removeprefix("s3://")))
        return False

    with subprocess.Popen([WEED, "server", *flags], cwd=folder, stderr=subprocess.DEVNULL) as weed:
        try:
            wait_until(has_bucket)
            yield endpoint
        finally:
            weed.kill()


class Cluster:
    """A head with no CPUs, and worker nodes. All of them get the present environment."""

    def __init__(self, scratch: Path, has_dashboard: bool) -> None:
        self.scratch, self.workers = scratch, list[Any]()
        self.dashboard_port, self.metrics_port = free_ports(2)
        # A head asks the clouds' metadata services where it is, unless its home holds this file.
        (scratch / "ray_bootstrap_config.yaml").write_text("{}")
        self.environment = os.environ | PRIVATE_ENVIRONMENT
        self.environment |= {
            "HOME": str(scratch),
            "TMPDIR": str(scratch),
            "RAY_TMPDIR": str(scratch),  # Also keeps other programs from finding the cluster.
            "PATH": f"{TOOLS}:{os.defpath}",
            "RAY_health_check_period_ms": "500",  # A dead node is missed in seconds.
            "RAY_memory_monitor_refresh_ms": "0",  # The machine's other work is not ours to kill.
        }
        self.nodes = cluster_utils.Cluster()
        self.head = self._start(
            num_cpus=0,
            include_dashboard=has_dashboard,
            dashboard_port=self.dashboard_port,
            metrics_export_port=self.metrics_port,
        )

    def add_node(self, cpus: int, gpus: int = 0) -> None:
        self.workers.append(self._start(num_cpus=cpus, num_gpus=gpus))

    def kill_node(self, index: int) -> None:
        node = self.workers.pop(index)
        kill(*_processes_of(node))
        self.nodes.remove_node(node, allow_graceful=False)

    def close(self) -> None:
        kill(*self.processes())
        with self._as_private():
            self.nodes.shutdown()

    def processes(self) -> list[psutil.Process]:
        return [process for node in (self.head, *self.workers) for process in _processes_of(node)]

    def actors(self, kind: str) -> list[psutil.Process]:
        found = []
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                title = " ".join(process.cmdline())
                found += [process] * (title.startswith("ray::MapWorker") and kind in title)
        return found

    def convert(self, *words: object, log: IO[str] | int = subprocess.PIPE) -> psutil.Popen:
        return psutil.Popen(
            [sys.executable, ROOT / "jobs/convert.py", *map(str, words)],
            env=self.environment | {"RAY_ADDRESS": self.nodes.address},
            stdout=log,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def _start(self, **options: Any) -> Any:
        [port] = free_ports(1)  # The agent's fixed default would collide between the nodes.
        with self._as_private():
            return self.nodes.add_node(
                object_store_memory=2**28, dashboard_agent_listen_port=port, **options
            )

    @contextmanager
    def _as_private(self) -> Iterator[None]:
        with (
            patch.dict(os.environ, self.environment),
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            patch("ray._private.utils.set_sigterm_handler"),
        ):
            yield


def _processes_of(node: Any) -> list[psutil.Process]:
    started = (info.process for infos in node.all_processes.values() for info in infos)
    running = [psutil.Process(each.pid) for each in started if each.poll() is None]
    return [process for each in running for process in family(each)]


@contextmanager
def ray_cluster(*cpus: int, has_dashboard: bool = False) -> Iterator[Cluster]:
    # Not in the caller's folder: the paths of sockets must be short.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
        cluster = Cluster(Path(scratch), has_dashboard)
        try:
            for count in cpus:
                cluster.add_node(count)
            yield cluster
        finally:
            cluster.close()


def write_library(location: str, pages: int, seed: int = 0) -> None:
    """Documents of 1 to 200 pages of prose, with this many pages in all."""
    chance = random.Random(seed)
    while pages:
        length = min(pages, chance.choice([1, 2, 8, 20, 50, 200]))
        storage.write_file(f"{location}/{pages:07}.pdf", prose_pdf(length, chance))
        pages -= length


def prose_pdf(pages: int, chance: random.Random) -> bytes:
    """Written directly, since a PDF library would take minutes over 100,000 pages."""
    kids = " ".join(f"{3 + 2 * page} 0 R" for page in range(pages))
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Times-Roman>>>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {pages}/Kids[{kids}]/MediaBox[0 0 420 595]{font}>>".encode(),
    ]
    words = WORDS.split()
    for page in range(pages):
        lines = "".join(f"({' '.join(chance.choices(words, k=11))})'" for _ in range(34))
        text = zlib.compress(f"BT/F 10 Tf 14 TL 50 550 Td {lines} ET".encode())
        objects += [
            b"<</Type/Page/Parent 2 0 R/Contents %d 0 R>>" % (4 + 2 * page),
            b"<</Length %d/Filter/FlateDecode>>stream\n%b\nendstream" % (len(text), text),
        ]
    pdf, index = bytearray(b"%PDF-1.4\n"), bytearray(b"0000000000 65535 f \n")
    for number, content in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(pdf)
        pdf += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    size = len(objects) + 1
    end = b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (size, len(pdf))
    return bytes(pdf + b"xref\n0 %d\n" % size + index + end)

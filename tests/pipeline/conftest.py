import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from nougat_ray.tables import Output
from nougat_ray.tables.table import query

ROOT = Path(__file__).parents[2]


@pytest.fixture
def command():
    def run(*arguments):
        words = [sys.executable, "-m", "nougat_ray", *map(str, arguments)]
        return subprocess.run(words, capture_output=True, text=True)

    return run


@pytest.fixture
def rows():
    def read(location, table):
        order = {"pages": "name, page", "documents": "name", "runs": "started_at"}[table]
        snapshot = getattr(Output(location), table).load()
        return list(query(f"SELECT * FROM t ORDER BY {order}", t=snapshot))

    return read


@pytest.fixture
def free_ports():
    def find(count):
        listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        ports = [listener.getsockname()[1] for listener in listeners]
        for listener in listeners:
            listener.close()
        return ports

    return find


@pytest.fixture
def real_bucket(request, tmp_path, monkeypatch, free_ports):
    """A bucket on SeaweedFS, or on moto's server where that is not installed."""
    weed = shutil.which("weed", path=ROOT / ".tools" / "bin") or shutil.which("weed")
    if not weed:
        yield request.getfixturevalue("s3_bucket")
        return
    keys = {"accessKey": "testing", "secretKey": "testing"}
    identity = {
        "name": "test",
        "credentials": [keys],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = {
        "dir": tmp_path,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 32,
        "s3": "true",
        "s3.ip.bind": "127.0.0.1",
        "s3.port.iceberg": 0,
        "s3.config": tmp_path / "s3.json",
    }
    flags = [f"-{name}={value}" for name, value in (options | ports).items()]
    server = subprocess.Popen([weed, "server", *flags], cwd=tmp_path, stderr=subprocess.DEVNULL)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3.port']}")
    client = boto3.client("s3", config=Config(retries={"max_attempts": 0}))
    try:
        for _ in range(240):
            with suppress(BotoCoreError, ClientError):
                client.create_bucket(Bucket="archive")
                break
            time.sleep(0.25)
        yield "s3://archive"
    finally:
        server.kill()
        server.wait()

import subprocess
import sys
from contextlib import ExitStack

import boto3
import pytest

from benchmarks import testbed
from benchmarks.proxy import no_fault, proxy_to
from nougat_ray.tables import Output
from nougat_ray.tables.table import query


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


@pytest.fixture(scope="session")
def s3_proxy(request, tmp_path_factory):
    """In front of SeaweedFS, or of moto's server where that is not installed."""
    with ExitStack() as stack:
        if testbed.WEED:
            endpoint = stack.enter_context(testbed.seaweed(tmp_path_factory.mktemp("weed")))
        else:
            endpoint = request.getfixturevalue("s3_endpoint")
            boto3.client("s3", endpoint_url=endpoint).create_bucket(Bucket="archive")
        yield stack.enter_context(proxy_to(endpoint))


@pytest.fixture
def real_bucket(s3_proxy, tmp_path, monkeypatch):
    """An empty prefix behind the proxy."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_proxy.endpoint)
    yield f"{testbed.BUCKET}/{tmp_path.name}"
    s3_proxy.rule = no_fault


@pytest.fixture
def hold_all_but_one(s3_proxy):
    """Keeps a job busy: S3 gives the first PDF that is asked for, and throttles the others."""

    def rule(method, path):
        asked.extend([path] * (method == "GET" and path.endswith(".pdf")))
        return "slow_down" if path in asked and path != asked[0] else None

    asked = []
    s3_proxy.rule = rule


@pytest.fixture
def spawned():
    """Call it with a process to have that killed when the test ends, however it ends."""
    with ExitStack() as stack:

        def watch(process):
            stack.enter_context(process)
            stack.callback(lambda: testbed.kill(*testbed.family(process)))
            return process

        yield watch

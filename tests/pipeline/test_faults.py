"""Jobs on one cluster of several nodes, while things break."""

import re
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from random import Random
from unittest.mock import patch

import pytest

from benchmarks import faults, testbed
from benchmarks.proxy import no_fault
from benchmarks.testbed import ROOT, is_alive, kill, prose_pdf, wait_until
from nougat_ray import storage
from tests.checkpoints import save_checkpoint, tiny_nougat
from tests.documents import PARAGRAPH, text_pdf


@pytest.fixture(scope="module")
def cluster(s3_proxy):
    with (
        patch.dict("os.environ", AWS_ENDPOINT_URL=s3_proxy.endpoint),
        testbed.ray_cluster(1, 1, has_dashboard=True) as started,
    ):
        yield started


@pytest.fixture
def start(cluster, spawned, tmp_path):
    """Start a job. Its `said()` is what it has printed so far."""

    def convert(*words):
        path = tmp_path / f"{len(list(tmp_path.glob('*.log')))}.log"
        with path.open("w") as log:
            job = spawned(cluster.convert(*words, log=log))
        job.said = path.read_text
        return job

    return convert


def test_a_submitted_job_joins_its_cluster_and_a_failed_one_says_so(cluster, tmp_path, rows):
    (tmp_path / "a.pdf").write_bytes(text_pdf(PARAGRAPH))
    (tmp_path / "keys.yaml").write_text("passwords: [hunter2]")

    def submit(*words):
        address = f"--address=http://127.0.0.1:{cluster.dashboard_port}"
        command = [testbed.TOOLS / "ray", "job", "submit", address, "--working-dir=.", "--"]
        command += ["python", "jobs/convert.py", *words, "readers=text-layer"]
        for _ in range(6):  # The head may be up before the agent that takes jobs.
            run = subprocess.run(
                command, env=cluster.environment, cwd=ROOT, capture_output=True, text=True
            )
            if "No available agent" not in run.stderr:
                break
        return run

    run = submit(tmp_path / "a.pdf", "-o", tmp_path / "out", "--config", tmp_path / "keys.yaml")
    assert run.returncode == 0, run.stdout + run.stderr
    assert rows(tmp_path / "out", "documents")[0]["markdown"] == PARAGRAPH
    logs = cluster.scratch / "ray/session_latest/logs"
    assert any(logs.glob("ray-data/*")), "it used this cluster"
    assert not any(b"hunter2" in path.read_bytes() for path in logs.rglob("*") if path.is_file())

    failed = submit(tmp_path / "a.pdf", "-o", tmp_path / "a.pdf")
    assert failed.returncode and "exit code 2" in failed.stdout + failed.stderr


def test_a_job_for_gpus_waits_for_them(start, tmp_path, rows):
    model = save_checkpoint(tiny_nougat(), tmp_path / "model")
    words = ROOT / "examples/pendulum.pdf", "-o", tmp_path / "out", f"readers=[{model}]"
    job = start(*words, "engine.device=cuda")
    wait_until(lambda: "waiting for a node with a GPU" in job.said() or not is_alive(job))
    job.terminate()
    assert job.wait() == 130, job.said()
    assert rows(tmp_path / "out", "pages") == []


def test_a_document_that_kills_its_actor_is_given_up_and_the_rest_are_read(
    cluster, start, real_bucket, s3_proxy, tmp_path, rows
):
    for name in ("a", "poison", "z"):
        storage.write_file(f"{real_bucket}/{name}.pdf", text_pdf(PARAGRAPH))

    def poison(method, path):
        if path.endswith("poison.pdf"):
            kill(*cluster.actors("Rasterizer"))
            return "down"
        return None

    s3_proxy.rule = poison
    job = start(real_bucket, "-o", tmp_path / "out", "readers=text-layer", "pipeline.rasterizers=1")
    assert job.wait() == 1 and "'poison.pdf': the process" in job.said(), job.said()
    documents = rows(tmp_path / "out", "documents")
    assert [(row["name"], row["status"]) for row in documents] == [("a.pdf", "ok"), ("z.pdf", "ok")]


def test_two_jobs_on_one_output_follow_a_growing_cluster_and_publish_metrics(
    cluster, start, real_bucket, s3_proxy, hold_all_but_one, tmp_path, rows
):
    for name in "ab":
        storage.write_file(f"{real_bucket}/{name}.pdf", prose_pdf(400, Random(name)))
    jobs = [start(real_bucket, "-o", tmp_path / "out", "readers=text-layer") for _ in range(2)]

    def has_metrics():
        token = {"Authorization": f"Bearer {cluster.environment['RAY_AUTH_TOKEN']}"}
        with closing(HTTPConnection("127.0.0.1", cluster.metrics_port)) as agent:
            agent.request("GET", "/metrics", headers=token)
            text = agent.getresponse().read().decode()
        return re.search(r'^ray_nougat_pages_total{.*reader="text-layer".*status="ok"', text, re.M)

    def have_said(text):
        return all(text in job.said() or not is_alive(job) for job in jobs)

    wait_until(lambda: have_said("on 2 CPUs"))
    wait_until(has_metrics, pause=1)
    cluster.add_node(1)
    wait_until(lambda: have_said("The cluster has changed: on 3 CPUs"))
    s3_proxy.rule = no_fault
    assert [job.wait() for job in jobs] == [0, 0], [job.said() for job in jobs]
    assert [page["page"] for page in rows(tmp_path / "out", "pages")] == [*range(1, 401)] * 2
    assert len(rows(tmp_path / "out", "documents")) == 2


def test_kills_and_s3_faults_leave_the_tables_of_an_undisturbed_run(
    cluster, real_bucket, s3_proxy, tmp_path
):
    faults.write_library(f"{real_bucket}/in", 2000, seed=0)
    kinds = ["model actor", "cut connections", "node", "lost answer to a commit"]
    with (tmp_path / "jobs.log").open("w") as log:
        ordeal = faults.Ordeal(cluster, s3_proxy, f"{real_bucket}/in", Random(0), log)
        assert all(faults.compare(ordeal, real_bucket, [*kinds, "driver between commits"]))

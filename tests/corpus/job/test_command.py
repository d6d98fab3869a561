"""The job as a user runs it, on Ray."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from deltalake import DeltaTable
from moto.s3.models import S3Backend

from nougat_ray.corpus.store import Corpus
from nougat_ray.tables.table import query
from tests.corpus.job.inputs import prose, save, scanned

JOB = Path(__file__).parents[3] / "jobs" / "corpus.py"


def test_a_killed_build_resumes_with_no_duplicates(s3_bucket, tmp_path, monkeypatch):
    for number in range(6):
        save(s3_bucket, scanned(f"klpb000{number}", prose(number), prose(number + 10)))
    save(s3_bucket, {"klpb0009.pdf": b"no PDF", "klpb0009.json": b"{}"})
    fetched, gate, get_object = set(), threading.Event(), S3Backend.get_object

    def stalling(backend, bucket, key, *arguments, **options):
        """The fourth scan does not arrive until the gate opens."""
        if key.endswith(".pdf"):
            fetched.add(key)
            if len(fetched) > 3:
                gate.wait()
        return get_object(backend, bucket, key, *arguments, **options)

    monkeypatch.setattr(S3Backend, "get_object", stalling)
    corpus = Corpus(tmp_path / "corpus")
    corpus.create()

    def finished():
        rows = query("SELECT DISTINCT doc_id FROM t", t=corpus.ledger.load())
        return {f"{row['doc_id']}.pdf" for row in rows}

    words = ["idl", s3_bucket, "-o", corpus.location, "pixels=300", "commit_seconds=0.1"]
    build = psutil.Popen([sys.executable, "-m", "nougat_ray", "corpus", *words, "workers=1"])
    try:
        while len(finished()) < 3 or len(fetched) < 4:
            assert build.poll() is None
            time.sleep(0.2)
    finally:
        processes = [build, *build.children(recursive=True)] if build.poll() is None else []
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        build.wait()
        gate.set()
    before = finished()
    fetched.clear()

    resumed = subprocess.run([sys.executable, JOB, *words], capture_output=True, text=True)
    assert resumed.returncode == 0, resumed.stderr
    assert len(before) == 3 and len(fetched) == 4 and not before & fetched
    assert "Pages seen  12" in resumed.stdout and "1 unreadable" in resumed.stdout
    pairs = list(query("SELECT * FROM t", t=DeltaTable(corpus.location)))
    assert sorted((row["doc_id"], row["page"], row["markup"]) for row in pairs) == [
        (f"klpb000{number}", page, prose(number + 10 * (page - 1)))
        for number in range(6)
        for page in (1, 2)
    ]

"""Signals to a job that runs its own private Ray."""

import os
import pty
import re
import signal
import sys
import termios
import threading
from contextlib import suppress
from random import Random

import psutil
import pytest

from benchmarks.testbed import ROOT, family, is_alive, prose_pdf, wait_until
from nougat_ray import storage
from nougat_ray.pipeline import signals

PAGES = 70


class Terminal:
    """What a job shows its user."""

    def __init__(self):
        self.ours, self.theirs = pty.openpty()
        termios.tcsetwinsize(self.ours, (24, 200))
        self.text = ""
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self):
        with suppress(OSError):
            while chunk := os.read(self.ours, 4096):
                self.text += chunk.decode(errors="replace")

    def close(self):
        os.close(self.theirs)
        self.reader.join()
        os.close(self.ours)


def ctrl_c_twice(job):
    os.killpg(job.pid, signal.SIGINT)
    os.killpg(job.pid, signal.SIGINT)


@pytest.mark.parametrize(
    ("stop", "code"),
    [
        (ctrl_c_twice, 130),
        (lambda job: os.killpg(job.pid, signal.SIGTERM), 130),
        (psutil.Popen.kill, -signal.SIGKILL),
    ],
    ids=["Ctrl-C", "SIGTERM", "SIGKILL"],
)
def test_a_stopped_run_commits_and_leaves_no_process(
    stop, code, real_bucket, hold_all_but_one, spawned, tmp_path, rows
):
    for name in "ab":
        storage.write_file(f"{real_bucket}/{name}.pdf", prose_pdf(PAGES, Random(0)))
    settings = "readers=text-layer", "pipeline.rasterizers=1", "pipeline.commit_seconds=9999"
    terminal = Terminal()
    job = psutil.Popen(
        [sys.executable, ROOT / "jobs/convert.py", real_bucket, "-o", tmp_path, *settings],
        stderr=terminal.theirs,
        start_new_session=True,
        # A shell has its background jobs, such as these tests, ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    spawned(job)
    wait_until(lambda: f" {PAGES}/" in terminal.text or not is_alive(job))
    processes, addresses = family(job), []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            addresses += [each.laddr.ip for each in process.net_connections()]
    assert addresses and all(re.search(r"127\.0\.0\.1|^::1$", each) for each in addresses)

    stop(job)
    assert job.wait() == code, terminal.text[-2000:]
    wait_until(lambda: not any(map(is_alive, processes)))
    terminal.close()
    assert "Traceback" not in terminal.text
    if code == 130:
        assert len(rows(tmp_path, "pages")) == PAGES
        assert len(rows(tmp_path, "documents")) == 1
        assert rows(tmp_path, "runs")[0]["state"] == "interrupted"


def test_a_signal_waits_for_the_shield_and_a_second_is_passed_over():
    steps, before = [], signal.getsignal(signal.SIGTERM)
    with pytest.raises(KeyboardInterrupt), signals.interruptible():
        try:
            with signals.shielded():
                signal.raise_signal(signal.SIGTERM)
                steps.append("committed")
            steps.append("went on")
        finally:
            signal.raise_signal(signal.SIGTERM)
            steps.append("cleaned up")
    assert steps == ["committed", "cleaned up"] and signal.getsignal(signal.SIGTERM) == before

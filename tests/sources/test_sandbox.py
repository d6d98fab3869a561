import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from nougat_ray.errors import RunError, UnreadableError
from nougat_ray.sources.sandbox import MEMORY_BYTES, Sandbox


@pytest.fixture
def sandbox():
    sandbox = Sandbox(seconds=120)
    yield sandbox
    sandbox.close()


def child_of(sandbox):
    [pid] = sandbox.stream(map, eval, ["__import__('os').getpid()"])
    return pid


def test_one_child_serves_many_calls_and_is_replaced_after_an_exception(sandbox):
    first = child_of(sandbox)
    assert child_of(sandbox) == first != os.getpid()
    items = sandbox.stream(map, int, ["1", "x"])
    assert next(items) == 1
    with pytest.raises(UnreadableError, match="ValueError"):
        next(items)
    assert child_of(sandbox) != first


def test_a_crash_costs_one_call(sandbox):
    first = child_of(sandbox)
    with pytest.raises(UnreadableError, match="crashed"):
        list(sandbox.stream(map, signal.raise_signal, [signal.SIGKILL]))
    assert child_of(sandbox) != first


def test_a_hang_is_cut_short_and_its_child_ended(sandbox):
    first = child_of(sandbox)
    sandbox.seconds = 0.2
    with pytest.raises(UnreadableError, match=r"more than 0\.2 s"):
        list(sandbox.stream(map, time.sleep, [60]))
    with pytest.raises(ProcessLookupError):
        os.kill(first, 0)


def test_an_abandoned_stream_leaves_nothing_for_the_next(sandbox):
    items = sandbox.stream(range, 100)
    assert next(items) == 0
    items.close()
    assert list(sandbox.stream(range, 2)) == [0, 1]


def die_once(marker, how):
    if not marker.exists():
        marker.touch()
        signal.raise_signal(how)
    return "done"


def test_only_a_kill_from_outside_gets_another_try(sandbox, tmp_path):
    assert sandbox.call(die_once, tmp_path / "killed", signal.SIGTERM) == "done"
    with pytest.raises(UnreadableError, match="crashed"):
        sandbox.call(die_once, tmp_path / "crashed", signal.SIGSEGV)


def test_memory_is_capped(sandbox):
    with pytest.raises(UnreadableError, match="more memory than the limit of 6 GiB"):
        sandbox.call(eval, f"len(bytes({MEMORY_BYTES}))")
    assert sandbox.call(eval, "len(bytes(1 << 30))") == 1 << 30


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_not_blamed_on_the_input(sandbox):
    with pytest.raises(RunError, match="no space left"):
        sandbox.call(Path("/dev/full").write_bytes, b"page")


@pytest.mark.skipif(sys.platform != "linux", reason="SIGIO is fatal on Linux only")
def test_a_hung_child_outlives_the_thread_that_began_it_but_not_a_killed_parent():
    script = """if True:
        import threading
        from nougat_ray.sources.sandbox import Sandbox
        sandbox = Sandbox(600)
        thread = threading.Thread(target=sandbox.call, args=[int])
        thread.start()
        thread.join()
        print(sandbox.child.pid, flush=True)
        hold_the_gil = "import os; print(os.getpid(), flush=True); sum(range(10**11))"
        sandbox.call(exec, hold_the_gil)
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        started, hung = parent.stdout.readline(), parent.stdout.readline()
        parent.kill()
        try:
            parent.communicate(timeout=120)  # The output ends when its last writer has gone.
        except subprocess.TimeoutExpired:
            os.kill(int(hung), signal.SIGKILL)
            raise
    assert int(started) == int(hung)

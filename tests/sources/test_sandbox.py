import os
import signal
import time

import pytest

from nougat_ray.errors import UnreadableError
from nougat_ray.sources.sandbox import Sandbox


@pytest.fixture
def sandbox():
    sandbox = Sandbox(seconds=10)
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

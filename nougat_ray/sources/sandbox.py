"""Run generators in a child process, so that a crash, a hang or a bomb in C code costs one item."""

import errno
import fcntl
import multiprocessing
import os
import resource
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from nougat_ray.errors import RunError, UnreadableError
from nougat_ray.sources.limits import GiB, in_words
from nougat_ray.storage import scratch_error

T = TypeVar("T")

START_SECONDS = 300
MEMORY_BYTES = 6 * GiB  # Room for two copies of the largest image that is allowed.
MOST_KILLS = 3  # In a row. Beyond that it is the input that draws the out-of-memory killer.

_FROM_OUTSIDE = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT)


class HangError(UnreadableError):
    """The item did not come within the deadline."""


class KilledError(UnreadableError):
    """Another process ended the child, which need be no fault of the input."""


class Sandbox:
    """One child, reused until it fails. Each item has `seconds` to arrive."""

    def __init__(self, seconds: float, memory: int = MEMORY_BYTES) -> None:
        self.seconds, self.memory = seconds, memory
        self.child: multiprocessing.process.BaseProcess | None = None

    def call(self, function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> T:
        """The function's result, with the errors of `stream`."""
        results = self.stream(_result_of, function, arguments, seconds=seconds)
        result = next(results)
        with suppress(UnreadableError):  # It has come, whatever now befalls the child.
            next(results, None)
        return result

    def stream(
        self, function: Callable[..., Iterator[T]], *arguments: Any, seconds: float | None = None
    ) -> Iterator[T]:
        """Yield the function's items. A crash, a hang or an exception is an UnreadableError.

        If the child is killed from outside before an item comes, the function starts again.
        """
        is_idle = False
        try:
            message = self._first_message(function, arguments, seconds or self.seconds)
            while message[0] == "item":
                yield message[1]
                message = self._receive(seconds or self.seconds)
            is_idle = message[0] != "fault"  # A C library may be left unusable.
        finally:
            if not is_idle:
                self.close()
        if message[0] != "end":
            raise (RunError if message[0] == "fatal" else UnreadableError)(message[1])

    def close(self) -> None:
        if self.child is not None:
            self.child.kill()
            self.child.join()
            self.pipe.close()
            self.child = None

    def _first_message(
        self, function: Callable[..., Iterator[Any]], arguments: tuple[Any, ...], seconds: float
    ) -> tuple[str, Any]:
        has_started = False
        for _ in range(MOST_KILLS):
            if has_started := self._begin(function, arguments):
                with suppress(KilledError):
                    return self._receive(seconds)
            self.close()
        if not has_started:
            raise RunError("The renderer's process did not start.")
        raise UnreadableError("the renderer crashed: it was killed, perhaps for want of memory")

    def _begin(self, function: Callable[..., Iterator[Any]], arguments: tuple[Any, ...]) -> bool:
        if self.child is None or not self.child.is_alive():
            context = multiprocessing.get_context("spawn")  # Ray's threads do not survive a fork.
            self.pipe, theirs = context.Pipe()
            child = context.Process(target=_serve, args=(theirs, self.memory), daemon=True)
            child.start()
            self.child = child
            theirs.close()
        # Starting and importing are not the document's time, and their faults are not its faults.
        with suppress(EOFError, OSError):
            self.pipe.send((function, arguments))
            return self.pipe.poll(START_SECONDS) and self.pipe.recv()
        return False

    def _receive(self, seconds: float) -> tuple[str, Any]:
        if not self.pipe.poll(seconds):
            raise HangError(f"the renderer took more than {seconds:g} s")
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            assert self.child
            self.child.join(seconds)
            # Where SIGCHLD is ignored, nothing tells why the child ended.
            was_killed = self.child.exitcode in (*_FROM_OUTSIDE, None)
            raise (KilledError if was_killed else UnreadableError)("the renderer crashed") from None


def _result_of(function: Callable[..., T], arguments: tuple[Any, ...]) -> Iterator[T]:
    yield function(*arguments)


def _serve(pipe: Connection, memory: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C must not look like a bad document.
    _die_with_parent()
    # The heap and private mappings. A cap on all addresses would count libraries and mapped files.
    limits = [memory, *resource.getrlimit(resource.RLIMIT_DATA)]
    cap = min(limit for limit in limits if limit != resource.RLIM_INFINITY)
    resource.setrlimit(resource.RLIMIT_DATA, (cap, limits[-1]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Crashes must not fill the disk.
    with suppress(EOFError, ConnectionError):  # The parent has gone.
        while True:
            function, arguments = pipe.recv()
            pipe.send(True)
            try:
                for item in function(*arguments):
                    pipe.send(("item", item))
                pipe.send(("end", None))
            except Exception as error:
                pipe.send(_report(error, cap))


def _report(error: Exception, memory: int) -> tuple[str, str]:
    if isinstance(error, UnreadableError):
        return "error", str(error)
    if isinstance(error, RunError):
        return "fatal", str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "fatal", str(scratch_error(error, "the temporary folder"))
    if isinstance(error, MemoryError):
        return "fault", f"it needs more memory than the limit of {in_words(memory)}"
    return "fault", f"the renderer failed: {type(error).__name__}: {error}"


def _die_with_parent() -> None:
    """The kernel sends SIGIO when the parent's end of the pipe closes, and on Linux that is fatal.

    A watching thread would starve while C code holds the GIL, and PR_SET_PDEATHSIG would fire as
    soon as the thread that started this process ended.
    """
    parent = multiprocessing.parent_process()
    assert parent
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGIO])
    fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    if not parent.is_alive():
        raise SystemExit

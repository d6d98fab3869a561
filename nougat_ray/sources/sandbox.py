"""Run generators in a child process, so that a crash or a hang in C code costs one item."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from nougat_ray.errors import RunError, UnreadableError

T = TypeVar("T")

START_SECONDS = 300


class Sandbox:
    """One child, reused until it fails. Each item has `seconds` to arrive."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.child: multiprocessing.process.BaseProcess | None = None

    def stream(self, function: Callable[..., Iterator[T]], *arguments: Any) -> Iterator[T]:
        """Yield the function's items. A crash, a hang or an exception is an UnreadableError."""
        is_idle = False
        try:
            self._begin(function, arguments)
            while (message := self._receive())[0] == "item":
                yield message[1]
            is_idle = message[0] != "fault"  # A C library may be left unusable.
        finally:
            if not is_idle:
                self.close()
        if message[0] != "end":
            raise UnreadableError(message[1])

    def close(self) -> None:
        if self.child is not None:
            self.child.kill()
            self.child.join()
            self.pipe.close()
            self.child = None

    def _begin(self, function: Callable[..., Iterator[Any]], arguments: tuple[Any, ...]) -> None:
        if self.child is None or not self.child.is_alive():
            context = multiprocessing.get_context("spawn")  # Ray's threads do not survive a fork.
            self.pipe, theirs = context.Pipe()
            self.child = context.Process(target=_serve, args=(theirs,), daemon=True)
            self.child.start()
            theirs.close()
        # Starting and importing are not the document's time, and their faults are not its faults.
        with suppress(EOFError, OSError):
            self.pipe.send((function, arguments))
            if self.pipe.poll(START_SECONDS):
                return self.pipe.recv()
        raise RunError("The renderer's process did not start.")

    def _receive(self) -> tuple[str, Any]:
        if not self.pipe.poll(self.seconds):
            raise UnreadableError(f"the renderer took more than {self.seconds:g} s")
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            raise UnreadableError("the renderer crashed") from None


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C must not look like a bad document.
    with suppress(EOFError, ConnectionError):  # The parent has gone.
        while True:
            function, arguments = pipe.recv()
            pipe.send(None)
            try:
                for item in function(*arguments):
                    pipe.send(("item", item))
                pipe.send(("end", None))
            except UnreadableError as error:
                pipe.send(("error", str(error)))
            except Exception as error:
                pipe.send(("fault", f"the renderer failed: {type(error).__name__}: {error}"))

"""Ctrl-C and SIGTERM as one KeyboardInterrupt, raised only where it is safe to stop."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM)
LAST_WARNING = 3  # This many signals end the process at once. The tables survive that too.


class _Interrupts(threading.local):
    """Signals reach only the main thread, so no other thread is ever interrupted."""

    received = 0
    shields = 0
    is_pending = False

    def __call__(self, *_: object) -> None:
        self.received += 1
        if self.received == LAST_WARNING:
            os._exit(130)
        self.is_pending |= self.received == 1
        if not self.shields:
            raise_if_interrupted()


_interrupts = _Interrupts()


@contextmanager
def interruptible() -> Iterator[None]:
    """The first signal interrupts. A second does not cut short the cleaning up."""
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    is_main = threading.current_thread() is threading.main_thread()
    if _interrupts in handlers.values() or not is_main:
        yield
        return
    _interrupts.received = 0
    handlers = {n: h for n, h in handlers.items() if h not in (signal.SIG_IGN, None)}
    for number in handlers:
        signal.signal(number, _interrupts)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def shielded() -> Iterator[None]:
    """A signal takes effect at `raise_if_interrupted`, or when the context ends."""
    with interruptible():
        _interrupts.shields += 1
        try:
            yield
        finally:
            _interrupts.shields -= 1
            if not _interrupts.shields:
                raise_if_interrupted()


def is_interrupted() -> bool:
    return _interrupts.is_pending


def raise_if_interrupted() -> None:
    if _interrupts.is_pending:
        _interrupts.is_pending = False
        raise KeyboardInterrupt

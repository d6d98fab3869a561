"""The one thread that owns the device and steps whichever engines have pages."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from nougat_ray.engine.engine import Engine
from nougat_ray.engine.sequence import Decoded, Request, Sequence

T = TypeVar("T")


class EngineThread:
    """Other threads hand it work at any time; it takes that up between two steps."""

    def __init__(self) -> None:
        self._inbox: queue.SimpleQueue[tuple[Future[Any], Callable[[], None]]] = queue.SimpleQueue()
        self._engines: list[Engine] = []
        self._futures: dict[Sequence, Future[Decoded]] = {}
        threading.Thread(target=self._run, name="engine", daemon=True).start()

    def call(self, function: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._inbox.put((future, lambda: future.set_result(function())))
        return future

    def decode(self, engine: Engine, request: Request) -> Future[Decoded]:
        future: Future[Decoded] = Future()

        def add() -> None:
            self._futures[engine.add(request)] = future
            if engine not in self._engines:
                self._engines.append(engine)

        self._inbox.put((future, add))
        return future

    def _run(self) -> None:
        try:
            while True:
                self._take_work()
                for engine in self._engines:
                    for sequence, result in engine.step():
                        self._futures.pop(sequence).set_result(result)
        except Exception as error:
            # After a failed step the device's state is unknown, so nothing more may be read on it.
            for future in self._futures.values():
                future.set_exception(error)
            while True:
                future, _ = self._inbox.get()
                if future.set_running_or_notify_cancel():
                    future.set_exception(error)

    def _take_work(self) -> None:
        while not self._futures or not self._inbox.empty():
            future, action = self._inbox.get()
            if future.set_running_or_notify_cancel():
                try:
                    action()
                except Exception as error:
                    future.set_exception(error)

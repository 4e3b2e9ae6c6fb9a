"""Other processes for the sandbox's heavy work, started when first wanted."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from sqengine.research.crews import process_pool, workers_lost

R = TypeVar("R")


class Workers:
    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._lock = threading.Lock()
        self._pool: ProcessPoolExecutor | None = None

    @contextmanager
    def pool(self) -> Iterator[ProcessPoolExecutor]:
        """A pool that has lost a worker takes no more work, so the next caller gets a new one."""
        with self._lock:
            pool = self._pool = self._pool or process_pool(self._niceness)
        try:
            yield pool
        except BrokenExecutor as error:
            with self._lock:
                self._pool = None if self._pool is pool else self._pool
            raise workers_lost() from error

    def run(self, work: Callable[..., R], *arguments: object) -> R:
        with self.pool() as pool:
            return pool.submit(work, *arguments).result()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)

"""Worker processes that start the same from any folder."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_SAFE_PATH = "PYTHONSAFEPATH"
_changing_environment = threading.Lock()


class SafePool(ProcessPoolExecutor):
    """A worker begins as `python -c`, which would take a trader's own signal.py or random.py for Python's."""

    def __init__(self, size: int, initializer: Callable[[], None]) -> None:
        with _safe_path():  # this starts the process that tracks the pool's locks
            super().__init__(size, get_context("spawn"), initializer)

    def submit(self, work: Callable[P, R], /, *arguments: P.args, **options: P.kwargs) -> Future[R]:
        with _safe_path():
            return super().submit(work, *arguments, **options)


@contextmanager
def _safe_path() -> Iterator[None]:
    """Only for the moment, since the user's own programs may need their folder."""
    with _changing_environment:
        was_set = _SAFE_PATH in os.environ
        os.environ.setdefault(_SAFE_PATH, "1")
        try:
            yield
        finally:
            if not was_set:
                del os.environ[_SAFE_PATH]

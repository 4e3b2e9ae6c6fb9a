"""Where a sweep's trials run, and how its bars get there."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqengine.research.trials import Job, Parcel
from sqengine.spawning import SafePool
from sqfeeds.errors import Unavailable

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Crew(NamedTuple):
    executor: Executor
    size: int
    ship: Callable[[Job], AbstractContextManager[Parcel]]


def crew_of(executor: Executor) -> Crew:
    """Workers of an unknown kind may be anywhere, so they get the bars with each batch."""
    size = getattr(executor, "_max_workers", CORES)
    return Crew(executor, size, _through_a_file if isinstance(executor, ProcessPoolExecutor) else _by_hand)


@contextmanager
def local_crew(*, processes: bool = False) -> Iterator[Crew]:
    """Threads start at once and share the bars. They run the compiled kernel side by side, but not Python."""
    executor = process_pool() if processes else ThreadPoolExecutor(CORES, "sweep")
    try:
        yield crew_of(executor)
    except BrokenExecutor as error:
        raise workers_lost() from error
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def workers_lost() -> Unavailable:
    message = "A worker's process ended early, perhaps for lack of memory. Try again with fewer bars."
    return Unavailable(message, "backtest_failed")


def process_pool(niceness: int = 0) -> ProcessPoolExecutor:
    return SafePool(CORES, partial(_serve_parent, niceness))


def _serve_parent(niceness: int) -> None:
    """Leave ctrl+c to the parent, and end with it even if it is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    if hasattr(os, "nice"):
        os.nice(niceness)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _by_hand(job: Job) -> AbstractContextManager[Parcel]:
    return nullcontext(partial(_same, job))


def _same(job: Job) -> Job:
    return job


@contextmanager
def _through_a_file(job: Job) -> Iterator[Parcel]:
    with TemporaryDirectory(prefix="sqtui-sweep-") as folder:
        path = Path(folder) / "job"
        with path.open("wb") as file:
            pickle.dump(job, file, pickle.HIGHEST_PROTOCOL)
        yield partial(_read, path)


@lru_cache(maxsize=2)
def _read(path: Path) -> Job:
    with path.open("rb") as file:
        job: Job = pickle.load(file)
    return job

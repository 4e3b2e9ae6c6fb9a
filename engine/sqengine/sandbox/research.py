"""Backtests, run in other processes so that they never stall live books."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

from sqengine.feeding.history import History, fetch_history, run_history
from sqengine.feeding.inline import bars_of
from sqengine.sandbox.sources import Sources
from sqengine.strategy.document import Strategy
from sqengine.strategy.findings import checked
from sqengine.wire import replies
from sqengine.wire.requests import BacktestRequest
from sqfeeds.clock import Clock
from sqfeeds.errors import Unavailable
from sqfeeds.times import size_ms

R = TypeVar("R")


class Research:
    def __init__(self, sources: Sources, clock: Clock) -> None:
        self._sources = sources
        self._clock = clock
        self._lock = threading.Lock()
        self._pool: ProcessPoolExecutor | None = None

    def backtest(self, request: BacktestRequest) -> replies.Backtest:
        strategy = checked(Strategy, request.strategy, under="/strategy")
        if request.bars:
            bars = bars_of(request.bars, size_ms(request.bar_size) if request.bar_size else None)
            source, history = "request", History(bars, [], whole_volume=True)
        else:
            feeder = self._sources.feeder(request.data_source)
            source, history = feeder.source, fetch_history(feeder.feed, strategy, request, self._clock.now_ms())
        return self.elsewhere(run_history, request.model_copy(update={"bars": None}), history, source)

    def elsewhere(self, work: Callable[..., R], *arguments: object) -> R:
        with self._lock:
            pool = self._pool = self._pool or _new_pool()
        try:
            return pool.submit(work, *arguments).result()
        except BrokenExecutor as error:
            with self._lock:
                self._pool = None if self._pool is pool else self._pool
            message = "The backtest's process ended early, perhaps for lack of memory. Try again with fewer bars."
            raise Unavailable(message, "backtest_failed") from error

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
            for worker in multiprocessing.active_children():
                worker.terminate()


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(os.cpu_count(), multiprocessing.get_context("spawn"), initializer=_end_with_parent)


def _end_with_parent() -> None:
    """A killed sandbox cannot shut its pool down, so each worker watches for that."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

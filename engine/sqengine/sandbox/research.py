"""Backtests and sweeps, run in other processes so that they never stall live books."""

import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import partial

from sqengine.books.shelf import Shelf
from sqengine.feeding.history import fetch_history
from sqengine.feeding.inline import bars_of
from sqengine.kernel import jit
from sqengine.research.crews import crew_of
from sqengine.research.grid import Grid
from sqengine.research.history import History, Needs, given_history, run_history
from sqengine.research.sweep import Progress, Sweeper, job_on_bars, job_on_source, not_begun
from sqengine.research.trials import Job
from sqengine.sandbox.access import Caller
from sqengine.sandbox.peeking import refuse_peeking
from sqengine.sandbox.sources import Sources
from sqengine.sandbox.sweeps import Sweeps
from sqengine.sandbox.workers import Workers
from sqengine.strategy.document import Strategy
from sqengine.strategy.findings import checked
from sqengine.strategy.library import Library
from sqengine.strategy.setup import Setup
from sqengine.trading.trader import Trader
from sqengine.wire import replies
from sqengine.wire.requests import BacktestRequest, HistoryRequest, Trial
from sqengine.wire.research import Sweep
from sqengine.wire.sweep_requests import SweepRequest
from sqengine.wire.words import SYNTHETIC
from sqfeeds.clock import Clock
from sqfeeds.errors import Unavailable
from sqfeeds.synthetic import synthetic_bars
from sqfeeds.times import DAY_MS, LAST_MS, MINUTE_MS, size_ms

# A sweep keeps every core busy, and delays orders unless it gets only the time that nothing else wants.
# Someone is waiting for a backtest, which that would starve on a busy machine.
SWEEP_NICENESS = 19
_NICENESS = 5

_REQUEST = "request"


class Research:
    def __init__(self, shelf: Shelf, sources: Sources, library: Library, clock: Clock) -> None:
        self._shelf = shelf
        self._library = library
        self._sources = sources
        self._clock = clock
        self._workers, self._sweep_workers = Workers(_NICENESS), Workers(SWEEP_NICENESS)
        self._compiling = False
        self.sweeps = Sweeps()

    def backtest(self, caller: Caller, request: BacktestRequest) -> replies.Backtest:
        strategy = checked(
            Strategy, self._library.document(request.strategy, request.symbol, request.capital), under="/strategy"
        )
        if not request.bars:
            return self._on_history(caller, strategy, request)
        return self._workers.run(run_history, strategy, request.costs, _sent_history(request), _REQUEST)

    def backtest_history(self, caller: Caller, request: HistoryRequest) -> replies.Backtest:
        """Run on a vendor's history. Unlike `backtest`, it never turns to the synthetic series unasked."""
        document = self._library.document(request.strategy, request.symbol, request.capital)
        document = document | ({"timeframe": request.timeframe} if request.timeframe else {})
        strategy = checked(Strategy, document, under="/strategy")
        if request.data_source != SYNTHETIC:
            self._sources.must_be_live()
        return self._on_history(caller, strategy, request)

    def start_sweep(self, caller: Caller, request: SweepRequest) -> Sweep:
        """Return at once. This process only hands out batches, and even the strategies are built elsewhere."""
        caller.must_trade()
        grid = Grid(self._library.basis(request), request)
        first = Needs.of(self._workers.run(grid.first_strategy))
        if request.bars:
            prepare = partial(job_on_bars, request, grid, first, _sent_history(request))
        else:
            prepare = partial(self._fetched_job, request, grid, *self._fetcher(caller, first.symbol, request))

        def work(progress: Progress, cancel: threading.Event) -> Sweep:
            job = prepare()
            progress(not_begun(request, jit.COMPILING if jit.would_compile(job.bars_in_all) else ""))
            with self._sweep_workers.pool() as pool:
                return Sweeper(request, job, crew_of(pool), progress, cancel).run()

        return self.sweeps.start(caller, not_begun(request, "Getting the bars."), work)

    def _fetched_job(self, request: SweepRequest, grid: Grid, fetch: Callable[[Needs], History], source: str) -> Job:
        return job_on_source(request, grid, self._workers.run(grid.needs), fetch, source)

    def _on_history(self, caller: Caller, strategy: Strategy, request: Trial) -> replies.Backtest:
        fetch, provider = self._fetcher(caller, strategy.symbol, request)
        return self._workers.run(run_history, strategy, request.costs, fetch(Needs.of(strategy)), provider)

    def _fetcher(self, caller: Caller, symbol: str, request: Trial) -> tuple[Callable[[Needs], History], str]:
        refuse_peeking(self._shelf, caller, symbol)
        feeder = self._sources.feeder(request.data_source, symbol, "history")
        return partial(
            fetch_history, feeder.past.own.cached, window=request, now_ms=self._clock.now_ms()
        ), feeder.provider

    def compile_kernel(self) -> None:
        """Have another process compile the kernel, once, without waiting for it."""
        if not self._compiling:
            self._compiling = True
            with suppress(Unavailable), self._workers.pool() as pool:
                pool.submit(_compile_kernel)

    def close(self) -> None:
        self.sweeps.cancel_all()
        self._workers.close()
        self._sweep_workers.close()
        for worker in multiprocessing.active_children():
            worker.terminate()


def _sent_history(request: BacktestRequest) -> History:
    bars = bars_of(request.bars or [], size_ms(request.bar_size) if request.bar_size else None)
    return given_history(bars, request, _REQUEST)


def _compile_kernel() -> None:
    with jit.running(compiled=True):
        trader = Trader(Setup(symbol="BTC-USD", capital=Decimal(1)), None, MINUTE_MS)
        trader.advance(synthetic_bars("BTC-USD", MINUTE_MS, LAST_MS - 2 * DAY_MS, LAST_MS - DAY_MS))

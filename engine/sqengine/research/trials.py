"""What a sweep's workers do: run trials side by side, a block of bars at a time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sqengine.analysis.curves import Curve, last_of_each_day
from sqengine.analysis.metrics import measure
from sqengine.kernel import jit
from sqengine.kernel.indicators.market import Market
from sqengine.research.backtest import admit, trader_for, warm
from sqengine.research.grid import Grid
from sqengine.research.history import History, Needs
from sqengine.strategy.document import Strategy
from sqengine.trading.signals import Lookout
from sqengine.trading.trader import Trader
from sqengine.wire.replies import Metrics
from sqengine.wire.research import Report, Settings, Skipped
from sqfeeds.bars import Bars, Ints
from sqfeeds.calendars import Calendar, Sessions
from sqfeeds.errors import Invalid
from sqfeeds.times import LAST_MS, size_ms

# Longer than a backtest's, since threads must take turns for the Python between blocks.
BLOCK_BARS = 140_000


class Job(NamedTuple):
    """All that a worker needs besides the settings. It reaches each worker once."""

    grid: Grid
    histories: Sequence[tuple[Needs | None, History]]  # None for bars that were given, and so serve every trial
    source: str
    calendar: Calendar
    splits_ms: Sequence[int]  # where each fold of a walk-forward starts
    bars_in_all: int

    def history(self, strategy: Strategy) -> History:
        market = Calendar.of(strategy.symbol, strategy.extended_hours), size_ms(strategy.timeframe)
        return next(each for needs, each in self.histories if not needs or (needs.calendar, needs.period_ms) == market)

    def span(self, settings: Settings) -> dict[str, int]:
        """Return how many bars a trial has if it does not halt, and the time of the last."""
        strategy = self.grid.strategy(settings)
        bars = self.history(strategy).bars
        times = admit(trader_for(strategy, bars, whole_volume=True), bars).time_ms
        return {"bars": len(times), "last_ms": int(times[-1])}


Parcel = Callable[[], Job]


class Ran(NamedTuple):
    settings: Settings
    metrics: list[Metrics]  # as they stood at each split, and at the end


class _Trial(NamedTuple):
    settings: Settings
    strategy: Strategy
    trader: Trader


class _SharedLookout(Lookout):
    """For traders that take each block in turn: an indicator is worked out once, for whichever asks first."""

    _latest: tuple[Bars, tuple[Market, Ints]] | None = None

    def look(self, bars: Bars, bar_ms: int, sessions: Sessions) -> tuple[Market, Ints]:
        if self._latest is None or self._latest[0] is not bars:
            market, slots = super().look(bars, bar_ms, sessions)
            # Freeing so many at once hands them back to the system, and getting them again cost more than filling them.
            market.spare = self._latest[1][0].columns if self._latest else {}
            self._latest = bars, (market, slots)
        return self._latest[1]


def run_batch(parcel: Parcel, batch: Sequence[Settings]) -> list[Ran | Skipped]:
    job = parcel()
    jit.plan_for(job.bars_in_all)
    outcomes: list[Ran | Skipped] = []
    alike: defaultdict[object, list[_Trial]] = defaultdict(list)
    for settings in batch:
        try:
            strategy = job.grid.strategy(settings)
            history = job.history(strategy)
            trader = trader_for(strategy, history.bars, history.origin.whole_volume)
            alike[id(history), trader.calendar, trader.period_ms].append(_Trial(settings, strategy, trader))
        except Invalid as refusal:
            outcomes.append(Skipped(settings=settings, reason=refusal.message))
    for trials in alike.values():
        try:
            outcomes += _run_together(trials, job.history(trials[0].strategy), job.splits_ms)
        except Invalid as refusal:
            outcomes += [Skipped(settings=each.settings, reason=refusal.message) for each in trials]
    return outcomes


def run_alone(parcel: Parcel, settings: Settings, from_ms: int = 0, to_ms: int = LAST_MS) -> Report:
    job = parcel()
    jit.plan_for(job.bars_in_all)
    strategy = job.grid.strategy(settings)
    history = job.history(strategy)
    return history.credited(history.backtest(strategy, None, from_ms, to_ms).report(job.source))


def _run_together(trials: Sequence[_Trial], history: History, splits_ms: Sequence[int]) -> list[Ran]:
    """Each block stays in the processor's cache while the trials take it, and only each day's equity is kept."""
    first = trials[0].trader
    bars, shared = admit(first, history.bars), _SharedLookout(first.calendar, first.period_ms)
    for _, strategy, trader in trials:
        if warmup := history.warmup(strategy):
            warm(trader, warmup, int(bars.time_ms[0]))
        else:
            trader.signals.lookout = shared
    day_ends = last_of_each_day(bars.time_ms, first.calendar, LAST_MS)
    times, closes = bars.time_ms[day_ends], bars.close[day_ends]
    equities = np.zeros((len(trials), len(day_ends)), np.int64)
    outcomes = [Ran(each.settings, []) for each in trials]
    for begin, end in pairwise([0, *map(bars.index_at, splits_ms), len(bars)]):
        for start in range(begin, end, BLOCK_BARS):
            block = bars[start : min(start + BLOCK_BARS, end)]
            days = slice(*day_ends.searchsorted([start, start + len(block)]))
            rows = day_ends[days] - start
            for place, (trial, daily) in enumerate(zip(trials, equities, strict=True)):
                # A halt cuts this short, and `measure` reads nothing after a halt.
                if len(equity := trial.trader.skim(block, trials[place - 1].trader)):
                    daily[days] = equity.take(rows, mode="clip")
        for trial, daily, outcome in zip(trials, equities, outcomes, strict=True):
            outcome.metrics.append(measure(trial.trader, Curve(times, daily, closes)))
    return outcomes

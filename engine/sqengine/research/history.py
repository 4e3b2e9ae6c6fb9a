"""The bars that a backtest runs on, with those before them that its indicators warm on."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from sqengine.research.backtest import BacktestResult, backtest
from sqengine.strategy.document import Strategy
from sqengine.strategy.forms import Costs
from sqengine.trading.rulebook import compile_rules
from sqengine.wire.replies import Backtest
from sqengine.wire.requests import Window
from sqengine.wire.research import Report
from sqfeeds.bars import Bars
from sqfeeds.calendars import Calendar
from sqfeeds.errors import Invalid
from sqfeeds.feed import Origin
from sqfeeds.spikes import without_spikes
from sqfeeds.times import LAST_MS, iso, size_ms

R = TypeVar("R", bound=Backtest)


class Needs(NamedTuple):
    """What a strategy asks of a source's history."""

    symbol: str
    calendar: Calendar
    period_ms: int
    warmup_periods: int

    @classmethod
    def of(cls, strategy: Strategy) -> "Needs":
        calendar, period_ms = Calendar.of(strategy.symbol, strategy.extended_hours), size_ms(strategy.timeframe)
        return cls(strategy.symbol, calendar, period_ms, compile_rules(strategy).warmup_periods(period_ms))


class History(NamedTuple):
    bars: Bars
    origin: Origin
    notes: list[str]
    earlier: Bars | None = None  # at least as many as any strategy that runs on it needs

    def warmup(self, strategy: Strategy) -> list[Bars]:
        if self.earlier is None:
            return []
        _, calendar, period_ms, periods = Needs.of(strategy)
        start_ms = calendar.bar_open(int(self.bars.time_ms[0]), period_ms)
        return [last_periods(self.earlier, calendar, period_ms, periods, start_ms)]

    def backtest(
        self, strategy: Strategy, costs: Costs | None, from_ms: int = 0, to_ms: int = LAST_MS
    ) -> BacktestResult:
        """Run on the bars between two times. All before them are warm-up."""
        warmup = [*self.warmup(strategy), self.bars.between(0, from_ms)]
        bars = self.bars.between(from_ms, to_ms)
        return backtest(strategy, bars, costs=costs, warmup=warmup, whole_volume=self.origin.whole_volume)

    def credited(self, reply: R) -> R:
        if reply.data:
            reply.data.feed, reply.data.notes = self.origin.name, [*self.notes, *reply.data.notes]
        return reply


def last_periods(bars: Bars, calendar: Calendar, period_ms: int, periods: int, end_ms: int) -> Bars:
    recent = bars.between(calendar.bars_back(end_ms, period_ms, periods), end_ms)
    return without_spikes(recent[-periods * (period_ms // (bars.size_ms or period_ms)) :])


def given_history(bars: Bars, request: Window, name: str, notes: Sequence[str] = ()) -> History:
    """Return the request's window of bars that the caller has supplied."""
    window = bars.between(request.from_ or 0, LAST_MS if request.to is None else request.to)
    if len(bars) and not len(window):
        held = f"{iso(bars.time_ms[0])} to {iso(bars.time_ms[-1])}"
        raise Invalid(f"The bars run from {held}, so none lies between those dates. Change them.", "no_bars")
    return History(window, Origin(name, whole_volume=True), list(notes))


def run_history(strategy: Strategy, costs: Costs | None, history: History, source: str) -> Backtest:
    return history.credited(history.backtest(strategy, costs).reply(source))


def report_history(strategy: Strategy, costs: Costs | None, history: History, source: str) -> Report:
    return history.credited(history.backtest(strategy, costs).report(source))

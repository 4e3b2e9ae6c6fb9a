"""A strategy run over bars, on the same kernel as live books."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqengine.analysis.curves import Curve
from sqengine.analysis.metrics import measure
from sqengine.analysis.reports import report_of
from sqengine.kernel.codes import Kind
from sqengine.strategy.document import Strategy
from sqengine.strategy.english import render_english
from sqengine.strategy.findings import checked
from sqengine.strategy.forms import Costs
from sqengine.strategy.lints import ladder_against_price
from sqengine.strategy.setup import Setup
from sqengine.trading.events import trades_in
from sqengine.trading.trader import Outcome, Trader
from sqengine.wire import replies
from sqengine.wire.research import Report
from sqfeeds.bars import Bars
from sqfeeds.errors import Invalid
from sqfeeds.fixed import to_decimal
from sqfeeds.times import iso, size_ms, size_name

CURVE_POINTS = 1_000


@dataclass(frozen=True, repr=False)
class BacktestResult:
    strategy: Strategy
    metrics: replies.Metrics
    curve: Curve
    _trader: Trader
    _outcome: Outcome
    _ignored_bars: int
    _warmup: list[Bars]
    _bars: Bars

    @cached_property
    def events(self) -> list[replies.Event]:
        """Everything that happened, oldest first. The bars themselves are left out."""
        return [replies.Event(seq=seq, **event) for seq, event in enumerate(self._decoded(), 1)]

    @cached_property
    def trades(self) -> list[replies.Trade]:
        return [replies.Trade(**trade) for recorded in self._outcome.recorded for trade in trades_in(recorded)]

    @cached_property
    def english(self) -> str:
        return render_english(self.strategy)

    def reply(self, source: str) -> replies.Backtest:
        times, trader = self.curve.time_ms, self._trader
        data = replies.BacktestData(
            source=source,
            symbol=self.strategy.symbol,
            bar_size=size_name(trader.bar_ms),
            bars=len(times),
            first_ms=int(times[0]),
            last_ms=int(times[-1]),
            warmup_bars=sum(map(len, self._warmup)),
            ignored_bars=self._ignored_bars,
            notes=self._notes(),
        )
        equity = self.curve.points(CURVE_POINTS, trader.capital, trader.desk.tally.first_open)
        return replies.Backtest(
            metrics=self.metrics, trades=self.trades, equity=equity, english=self.english, data=data
        )

    def report(self, source: str = "Python") -> Report:
        """Return the result with its daily equity and its stamp, for `sqtui.write_report`."""
        data = [*self._warmup, self._bars]
        return report_of(self.reply(source), self.strategy.name, self.strategy, self._trader, self.curve, data)

    def _decoded(self, only: Kind | None = None) -> list[dict[str, Any]]:
        return [event for recorded in self._outcome.recorded for event in self._trader.decoder.events(recorded, only)]

    def _notes(self) -> list[str]:
        notes = [
            f"{iso(event['time_ms'])[:10]} opened at {event['open']} after a close of {event['previous_close']}. "
            "If that was a split, use split-adjusted bars."
            for event in self._decoded(Kind.POSSIBLE_SPLIT)
        ]
        warnings = ladder_against_price(self.strategy, to_decimal(self._trader.desk.tally.first_open))
        notes += [f"{warning.message[0].upper()}{warning.message[1:]}." for warning in warnings]
        if rejections := self._decoded(Kind.REJECTION):
            notes.append(f"Entries refused: {len(rejections):,}. The first: {rejections[0]['message']}")
        needed, seen = self._trader.rulebook.bars_needed, self._trader.account.decisions
        if seen < needed:
            notes.append(
                f"The indicators need {needed} {self.strategy.timeframe} bars and got {seen}. Use more history."
            )
        return notes


def backtest(
    strategy: Mapping[str, Any] | Strategy,
    bars: Bars,
    *,
    costs: Mapping[str, Any] | Costs | None = None,
    warmup: Sequence[Bars] = (),
    whole_volume: bool = True,
) -> BacktestResult:
    """Run a strategy document over bars, leaving its last position open.

    `costs` overrides the document's. `warmup` is earlier history, oldest first, that only the indicators see.
    `whole_volume` says whether the bars' volume is the whole market's, so that fills can be judged against it.
    """
    document = with_costs(checked(Strategy, dict(strategy) if isinstance(strategy, Mapping) else strategy), costs)
    trader = trader_for(document, must_be_bars(bars), whole_volume)
    admitted = admit(trader, bars)
    warmed = warm(trader, warmup, int(admitted.time_ms[0]))
    outcome = trader.advance(admitted)
    curve = Curve(outcome.bars.time_ms, outcome.equity, outcome.bars.close)
    metrics = measure(trader, curve)
    return BacktestResult(document, metrics, curve, trader, outcome, len(bars) - len(admitted), warmed, admitted)


def must_be_bars(bars: object) -> Bars:
    if not isinstance(bars, Bars):
        raise Invalid("Pass the bars as Bars: see read_bars, Bars.from_frame and Bars.from_arrays.", "bad_bars")
    return bars


def with_costs(strategy: Strategy, costs: Mapping[str, Any] | Costs | None) -> Strategy:
    return strategy.model_copy(update={"costs": checked(Costs, costs).over(strategy.costs)}) if costs else strategy


def trader_for(strategy: Strategy, bars: Bars, whole_volume: bool) -> Trader:
    bar_ms = bars.size_ms or size_ms(strategy.timeframe)
    return Trader(Setup.of(strategy), strategy, bar_ms, whole_volume=whole_volume, ends_on_halt=True)


def admit(trader: Trader, bars: Bars) -> Bars:
    admitted = trader.calendar.admit(bars, trader.bar_ms)
    if not len(admitted):
        raise Invalid(
            f"None of the {len(bars):,} bars lies in {trader.setup.symbol}'s market hours. "
            "Check the symbol, the dates and the time zone.",
            "no_bars",
        )
    return admitted


def warm(trader: Trader, warmup: Sequence[Bars], start_ms: int) -> list[Bars]:
    """Warm on the bars that close by the start, which cannot leak it, and on no stretch of time twice."""
    used, covered_ms = [], 0
    for history in warmup:
        bar_ms = history.size_ms or trader.bar_ms
        bars = trader.calendar.admit(history, bar_ms).between(covered_ms, start_ms - bar_ms + 1)
        if len(bars):
            trader.warm(bars)
            used.append(bars)
            covered_ms = int(bars.time_ms[-1]) + bar_ms
    return used

"""Choosing settings on the past alone, and trading them on what came next."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from sqengine.analysis.curves import last_of_each_day
from sqengine.analysis.metrics import sharpe
from sqengine.wire.replies import EquityPoint
from sqengine.wire.research import Fold, Report, WalkForward
from sqfeeds.bars import Bars, Floats
from sqfeeds.calendars import Calendar
from sqfeeds.errors import Invalid
from sqfeeds.times import DAY_MS, LAST_MS

_LEAST_DAYS = 5


def split_times(bars: Bars, calendar: Calendar, folds: int) -> list[int]:
    """Cut the trading days into equal parts, one more than the folds, and return where each but the first starts."""
    if not folds:
        return []
    times = calendar.admit(bars, bars.size_ms or DAY_MS).time_ms
    days = times[last_of_each_day(times, calendar, LAST_MS)]
    if len(days) < (needed := _LEAST_DAYS * (folds + 1)):
        message = f"A walk-forward of {folds} needs {needed} trading days, and the bars hold {len(days)}."
        raise Invalid(f"{message} Use more bars, or fewer folds.", "too_few_bars")
    firsts = (days[len(days) * fold // (folds + 1)] for fold in range(1, folds + 1))
    return [calendar.day_of(time_ms) * DAY_MS + calendar.day_shift_ms for time_ms in firsts]


def returns_of(report: Report, column: str = "equity") -> Floats:
    levels = np.array([report.metrics.starting_capital, *(getattr(day, column) for day in report.daily)], np.float64)
    solvent = levels[:-1] > 0
    returns: Floats = np.diff(levels)[solvent] / levels[:-1][solvent]
    return returns


def joined(folds: Sequence[Fold], reports: Sequence[Report], bars: Bars, calendar: Calendar) -> WalkForward:
    """Compound the folds, each of which began flat and with the same capital."""
    equity: list[EquityPoint] = []
    bars = calendar.admit(bars, bars.size_ms or DAY_MS)
    grown, first_open = Decimal(1), int(bars.open[bars.index_at(folds[0].from_ms)])
    for fold, report in zip(folds, reports, strict=True):
        held = Decimal(int(bars.open[bars.index_at(fold.from_ms)])) / first_open
        equity += [
            EquityPoint(
                time_ms=each.time_ms,
                equity=round(each.equity * grown, 2),
                buy_and_hold=round((each.buy_and_hold or 0) * held, 2),
            )
            for each in report.equity
        ]
        grown *= max(1 + Decimal(report.metrics.return_pct or 0) / 100, Decimal(0))
    return WalkForward(
        folds=folds,
        return_pct=100 * (grown - 1),
        buy_and_hold_pct=100 * (int(bars.close[-1]) / first_open - 1),
        sharpe=sharpe(np.concatenate([returns_of(report) for report in reports]), calendar.days_a_year),
        equity=equity,
    )

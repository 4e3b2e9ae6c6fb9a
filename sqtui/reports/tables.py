"""The report's CSVs. Money keeps every digit, and times are UTC."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import accumulate, pairwise
from typing import NamedTuple

from sqengine.wire.replies import Metrics
from sqengine.wire.research import Report, Sweep
from sqfeeds.times import iso

Table = tuple[Sequence[str], Iterable[Iterable[object]]]

_TRADE_FIELDS = ("lot_id", "side", "qty", "entry_price", "exit_price", "pnl", "return_pct", "risk", "exit_reason")
_METRICS = [name for name in Metrics.model_fields if name not in ("halt", "flags", "flag_counts")]


class Month(NamedTuple):
    year: int
    month: int
    return_pct: float | None
    buy_and_hold_pct: float | None


def months(report: Report) -> list[Month]:
    capital = report.metrics.starting_capital or Decimal(0)
    ends = {(each.day.year, each.day.month): (each.equity, each.buy_and_hold) for each in report.daily}
    return [
        Month(*month, *map(_change_pct, before, after))
        for month, (before, after) in zip(ends, pairwise([(capital, capital), *ends.values()]), strict=True)
    ]


def drawdowns_pct(report: Report, equities: Sequence[Decimal]) -> list[float]:
    _, *peaks = accumulate(equities, max, initial=report.metrics.starting_capital or Decimal(0))
    return [abs(_change_pct(peak, equity) or 0.0) for peak, equity in zip(peaks, equities, strict=True)]


def _change_pct(before: Decimal, after: Decimal) -> float | None:
    return float(100 * (after - before) / before) if before > 0 else None


def _trades(report: Report) -> Table:
    return ["entry_time", "exit_time", *_TRADE_FIELDS, "flags"], (
        [iso(each.entry_time_ms), iso(each.exit_time_ms), *_fields(each, _TRADE_FIELDS), " ".join(each.flags)]
        for each in report.trades
    )


def _equity(report: Report) -> Table:
    falls = drawdowns_pct(report, [each.equity for each in report.daily])
    rows = ([each.day, each.equity, each.buy_and_hold, fall] for each, fall in zip(report.daily, falls, strict=True))
    return ["date", "equity", "buy_and_hold", "drawdown_pct"], rows


def _trials(sweep: Sweep) -> Table:
    return ["rank", *sweep.vary, *_METRICS], (
        [rank, *each.settings.values(), *_fields(each.metrics, _METRICS)] for rank, each in enumerate(sweep.trials, 1)
    )


def _folds(sweep: Sweep) -> Table | None:
    if not sweep.walk_forward:
        return None
    return ["from", "to", "sample", *sweep.vary, *_METRICS], (
        [iso(fold.from_ms), iso(fold.to_ms), sample, *fold.settings.values(), *_fields(metrics, _METRICS)]
        for fold in sweep.walk_forward.folds
        for sample, metrics in (("in", fold.in_sample), ("out", fold.out_of_sample))
    )


def _fields(model: object, names: Iterable[str]) -> list[object]:
    return [getattr(model, name) for name in names]


TABLES: dict[str, Callable[[Report], Table | None]] = {
    "trades.csv": _trades,
    "equity.csv": _equity,
    "months.csv": lambda report: (Month._fields, months(report)),
}
SWEEP_TABLES: dict[str, Callable[[Sweep], Table | None]] = {"trials.csv": _trials, "folds.csv": _folds}

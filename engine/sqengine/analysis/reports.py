"""What makes a result a report: its equity by the day, and the hashes of all that decided it."""

import json
from collections.abc import Iterable
from datetime import date, timedelta
from hashlib import sha256
from typing import Any

from sqengine.analysis.curves import Curve
from sqengine.strategy.document import Strategy
from sqengine.trading.trader import Trader
from sqengine.version import __version__
from sqengine.wire.replies import Backtest
from sqengine.wire.research import Day, Report, Stamp
from sqfeeds.bars import Bars
from sqfeeds.fixed import plain

_FIRST_DAY = date(1970, 1, 1)


def report_of(
    result: Backtest, name: str, strategy: Strategy | None, trader: Trader, curve: Curve, data: Iterable[Bars]
) -> Report:
    """`data` is every bar that the trader saw, its warm-up first."""
    tally, calendar, costs = trader.desk.tally, trader.calendar, trader.setup.full_costs()
    daily = curve.daily(calendar, tally.last_ms)
    days = [
        Day(
            day=_FIRST_DAY + timedelta(calendar.day_of(each.time_ms)),
            equity=each.equity,
            buy_and_hold=each.buy_and_hold,
        )
        for each in daily.points(len(daily.time_ms), trader.capital, tally.first_open)
    ]
    # The name and the costs are left out, so that this hash tells whether the decisions are the same.
    rules = strategy and strategy.model_dump(mode="json", exclude_none=True, exclude={"name", "costs"})
    stamp = Stamp(
        version=__version__,
        strategy_sha256=_json_hash(rules) if rules else None,
        data_sha256=_bars_hash(data),
        costs_sha256=_json_hash({name: plain(cost) for name, cost in costs._asdict().items()}),
        **costs._asdict(),
    )
    document = strategy.model_dump(mode="json", exclude_none=True, exclude_unset=True) if strategy else None
    return Report.model_construct(**dict(result), name=name, strategy=document, daily=days, stamp=stamp)


def _json_hash(document: dict[str, Any]) -> str:
    return sha256(json.dumps(document, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _bars_hash(data: Iterable[Bars]) -> str:
    digest = sha256()
    for bars in data:
        for column in bars.columns:
            digest.update(column.ravel().data)
    return digest.hexdigest()

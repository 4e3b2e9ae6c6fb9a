"""The kernel's rows, decoded on demand into the events of the journal and the API."""

import math
from collections import defaultdict, namedtuple
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from sqengine.kernel.codes import FILL_FLAGS, NO_RULE, Cause, Intent, Kind, State
from sqengine.kernel.money import HUNDRED_PCT
from sqengine.kernel.state import Row, Trade
from sqengine.strategy.document import triggers_of
from sqengine.strategy.triggers import MarketTrigger
from sqengine.strategy.triggers.position import PositionFigure
from sqengine.trading.encoding import (
    describe_order,
    level_text,
    lot_name,
    order_name,
    position_word,
    rung_terms,
    side_word,
    word,
)
from sqengine.trading.messages import daily_loss_message, halt_message, rejection_figures, rejection_message
from sqengine.trading.rulebook import Rulebook
from sqfeeds.bars import Floats
from sqfeeds.fixed import fixed_text
from sqfeeds.times import MINUTE_MS

Event = dict[str, Any]

# Plain tuples with the records' field names read many times faster than the records.
_RowTuple = namedtuple("_RowTuple", Row.kinds)  # type: ignore[misc]
_TradeTuple = namedtuple("_TradeTuple", Trade.kinds)  # type: ignore[misc]


class Recorded(NamedTuple):
    """What the kernel wrote during one call."""

    rows: np.ndarray[Any, Any]
    trades: np.ndarray[Any, Any]
    signal_values: list[Mapping[str, Floats]]  # as `Readings.shown`, with one value for each signal
    qty_scale: int


class Decoder:
    def __init__(self, symbol: str, rulebook: Rulebook) -> None:
        self._symbol = symbol
        self._rulebook = rulebook

    def events(self, recorded: Recorded, only: Kind | None = None) -> Iterator[Event]:
        closed = _closed_by_row(recorded) if only in (None, Kind.FILL) else {}
        rows, signals = recorded.rows, 0
        places: Sequence[int] = range(len(rows))
        if only is not None:
            places = np.flatnonzero(rows["kind"] == only.value).tolist()
            rows = rows[places]
        for index, row in zip(places, cast(Iterator[Row], map(_RowTuple._make, rows.tolist())), strict=True):
            event: Event = {"kind": word(Kind, row.kind), "time_ms": row.time_ms}
            if row.order_id:
                event["order_id"] = order_name(row.order_id)
            if row.rule != NO_RULE:
                event["rule"] = self._rulebook.rules[row.rule].id
            if row.rung:
                event["rung"] = row.rung
            if row.side:
                event |= {"symbol": self._symbol, "side": side_word(row.side)}
            if row.kind == Kind.SIGNAL:
                event |= self._signal(row, recorded, signals)
                signals += 1
            elif row.kind == Kind.ORDER:
                event |= (
                    rung_terms(row.qty, recorded.qty_scale, row.price, row.lot_id) if row.rung else self._order(row)
                )
            elif row.kind == Kind.FILL:
                event |= _fill(row, closed.get(index, []), recorded.qty_scale)
            else:
                event |= _notice(row)
            yield event

    def _signal(self, row: Row, recorded: Recorded, at: int) -> Event:
        rule = self._rulebook.rules[row.rule]
        values: dict[str, float | None] = {}
        for trigger in triggers_of(rule.when):
            columns: Mapping[str, Floats] = {}
            if isinstance(trigger, MarketTrigger):
                columns = recorded.signal_values[self._rulebook.triggers.index(trigger)]
            elif isinstance(trigger, PositionFigure):
                columns = {trigger.label: recorded.signal_values[-1][trigger.label]}
            values |= {name: None if math.isnan(column[at]) else float(column[at]) for name, column in columns.items()}
        return {
            "action": rule.then.action,
            "reason": rule.then.reason,
            "close": fixed_text(row.price),
            "values": values,
        }

    def _order(self, row: Row) -> Event:
        """Describe an order that the kernel placed. The caller adds the terms of a direct one."""
        template = self._rulebook.program.orders[row.rule] if row.rule != NO_RULE else None
        if template is not None and row.figure != Intent.REDUCE:
            return describe_order(template, None)
        pct = template.size_value if template is not None and template.side == 0 else HUNDRED_PCT
        return {"type": "market", "size": {"type": "position_pct", "value": fixed_text(pct)}, "reduce_only": True}


def trades_in(recorded: Recorded) -> Iterator[Event]:
    """Yield the trades alone, as their fills hold them."""
    closed = _closed_by_row(recorded)
    for row, trades in zip(recorded.rows[list(closed)].tolist(), closed.values(), strict=True):
        yield from _trades(cast(Row, _RowTuple._make(row)), trades, recorded.qty_scale)


def _closed_by_row(recorded: Recorded) -> dict[int, list[Trade]]:
    closed = defaultdict(list)
    for trade in cast(Iterator[Trade], map(_TradeTuple._make, recorded.trades.tolist())):
        closed[trade.row].append(trade)
    return closed


def _flags(row: Row) -> list[str]:
    return [name for name, bit in FILL_FLAGS.items() if row.flags & bit]


def _fill(row: Row, closed: list[Trade], qty_scale: int) -> Event:
    fill = {
        "qty": fixed_text(row.qty, qty_scale),
        "price": fixed_text(row.price),
        "fee": fixed_text(row.fee),
        "flags": _flags(row),
    }
    if not closed:
        return fill | _exits(row)
    pnl = fixed_text(sum(trade.pnl for trade in closed))
    return fill | {"exit_reason": word(Cause, row.cause), "pnl": pnl, "trades": _trades(row, closed, qty_scale)}


def _trades(row: Row, closed: list[Trade], qty_scale: int) -> list[Event]:
    price, reason, flags = fixed_text(row.price), word(Cause, row.cause), _flags(row)
    return [
        {
            "lot_id": lot_name(trade.lot_id),
            "side": position_word(-row.side),
            "qty": fixed_text(trade.qty, qty_scale),
            "entry_time_ms": trade.entry_ms,
            "entry_price": fixed_text(trade.entry_price),
            "exit_time_ms": row.time_ms,
            "exit_price": price,
            "pnl": fixed_text(trade.pnl),
            "return_pct": 100 * trade.pnl * qty_scale / (trade.entry_price * trade.qty),
            "risk": level_text(trade.risk),
            "exit_reason": reason,
            "flags": flags,
        }
        for trade in closed
    ]


def _exits(row: Row) -> Event:
    return {"lot_id": lot_name(row.lot_id), "stop": level_text(row.figure), "target": level_text(row.bound)}


def _notice(row: Row) -> Event:
    cause, figure, bound = Cause(row.cause), row.figure, row.bound
    code = {"code": word(Cause, cause)}
    match Kind(row.kind):
        case Kind.REJECTION:
            return code | {"message": rejection_message(cause, figure, bound)} | rejection_figures(cause, figure, bound)
        case Kind.STATE if row.flags == State.HALTED:
            return code | {
                "state": "halted",
                "message": halt_message(cause, figure, bound),
                "equity": fixed_text(figure),
            }
        case Kind.STATE:
            return code | {"state": word(State, row.flags)} | ({"peak_equity": fixed_text(bound)} if bound else {})
        case Kind.GUARD:
            return code | {"message": daily_loss_message(figure, bound), "equity": fixed_text(figure)}
        case Kind.EXITS:
            return _exits(row)
        case Kind.TRIGGERED:
            return {"price": fixed_text(row.price)}
        case Kind.GAP:
            return {"since_ms": bound, "missing_minutes": figure // MINUTE_MS}
        case Kind.POSSIBLE_SPLIT:
            return {"open": fixed_text(figure), "previous_close": fixed_text(bound)}
    return code

"""A book's account, counted again from its events by the written market rules.

Nothing here calls the kernel, so that a fault in its arithmetic or in a stored tally cannot vouch for itself.
Money, prices and quantities are whole numbers of 0.00000001.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from sqfeeds.calendars import Calendar
from sqfeeds.fixed import ONE, fixed_text, to_fixed
from sqfeeds.times import size_ms

Event = Mapping[str, Any]

_SIDES = {"buy": 1, "sell": -1}
_GREATEST_R = 1e12


class Discrepancy(Exception):
    def __init__(self, seq: int | None, message: str) -> None:
        self.seq, self.message = seq, message


class Mark(NamedTuple):
    seq: int
    time_ms: int
    open: int
    close: int
    equity: int


@dataclass
class Holding:
    side: int
    qty: int
    price: int
    cash: int  # what opening the part that is left added to cash
    entry_ms: int


@dataclass
class Tallies:
    fees: int = 0
    wins: int = 0
    trades: int = 0
    gains: int = 0
    losses: int = 0
    trades_with_risk: int = 0
    total_r: float = 0
    bars: int = 0
    bars_exposed: int = 0
    first_ms: int = 0
    first_open: int = 0
    last_ms: int = 0
    last_close: int = 0
    high_water: int = 0
    max_drawdown: float = 0
    flags: Counter[str] = field(default_factory=Counter)
    day_ends: dict[int, int] = field(default_factory=dict)


class Recount:
    """Give it a book's events in order, then call `close_bar`. It raises at the first that cannot be right."""

    def __init__(self, created: Event) -> None:
        self.symbol: str = created["symbol"]
        self.calendar = Calendar.of(self.symbol, created["extended_hours"])
        self.bar_ms = size_ms(created["bar_size"])
        self.capital = self.cash = self.equity = self.peak = self.day_start_equity = to_fixed(created["capital"])
        self.position = self.bars_seen = 0
        self.state, self.is_halted = "running", False
        self.has_ended = False  # halted or stopped, and flat, so that later bars do not count
        self.lots: dict[str, Holding] = {}
        self.orders: set[str] = set()
        self.tallies = Tallies(high_water=self.capital)
        self._fee_rate = Fraction(math.ceil(Decimal(created["costs"]["fee_bps"]) * ONE / 100), 100 * ONE)
        self._share_step = to_fixed(created.get("qty_step", 1))
        self._price = 0
        self._bar: Mark | None = None
        # A bar is journalled with its closing equity, and then come the fills that led to it.
        self._is_bar_open = False
        self._fills_in_bar: list[int] = []

    def take_bar(self, bar: Mark) -> None:
        self.close_bar()
        if self._bar and bar.time_ms <= self._bar.time_ms:
            raise Discrepancy(bar.seq, "This bar is no later than the one before it.")
        self._bar, self._is_bar_open = bar, True

    def take(self, seq: int, kind: str, time_ms: int, event: Event) -> None:
        is_asked_for = kind == "command" or (kind == "state" and event["code"] == "requested")
        if is_asked_for or kind == "split" or event.get("exit_reason") == "split":
            self.close_bar()
        match kind:
            case "order":
                if event["order_id"] in self.orders:
                    raise Discrepancy(seq, f"{event['order_id']} is placed for the second time.")
                self.orders.add(event["order_id"])
            case "fill":
                self._fill(seq, time_ms, event)
            case "state":
                self._change_state(event)
            case "split":
                self._split(seq, event)
            case "gap":
                self.tallies.flags["data_gaps"] += 1
            case "possible_split":
                self.tallies.flags[kind] += 1

    def close_bar(self) -> None:
        if not (self._is_bar_open and (bar := self._bar)):
            return
        tallies, day = self.tallies, self.calendar.day_of(bar.time_ms)
        if day not in tallies.day_ends:
            self.day_start_equity = self.equity
        self._value_at(bar.close)
        if self.equity != bar.equity:
            figures = f"{fixed_text(self.equity)}, but the bar at event {bar.seq} has {fixed_text(bar.equity)}"
            if self._fills_in_bar:
                others = f", with the {len(self._fills_in_bar) - 1} after it," if self._fills_in_bar[1:] else ""
                raise Discrepancy(self._fills_in_bar[0], f"This fill{others} makes the equity {figures}.")
            raise Discrepancy(bar.seq, f"The equity comes to {figures}.")
        tallies.day_ends[day] = self.equity
        self.peak = max(self.peak, self.equity)
        self._note_drawdown()
        if not self.bars_seen:
            tallies.first_ms, tallies.first_open = bar.time_ms, bar.open
        self.bars_seen += 1
        if not self.has_ended:
            tallies.bars += 1
            tallies.bars_exposed += self.position != 0
            tallies.last_ms, tallies.last_close = bar.time_ms, bar.close
        self._is_bar_open, self._fills_in_bar = False, []
        self._note_ending()

    def _fill(self, seq: int, time_ms: int, fill: Event) -> None:
        side, qty, price = _SIDES[fill["side"]], to_fixed(fill["qty"]), to_fixed(fill["price"])
        if not self._bar or time_ms != self._bar.time_ms:
            raise Discrepancy(seq, "This fill does not have the time of the bar before it.")
        if fill["order_id"] not in self.orders or fill["symbol"] != self.symbol or min(qty, price) <= 0:
            raise Discrepancy(seq, "This fill is of no order that the book placed.")
        is_payout = fill.get("exit_reason") == "split"
        rate = Fraction(0) if is_payout else self._fee_rate
        fee, cash = _fee(rate, price, qty), _cash_flow(rate, side, price, qty)
        _expect(seq, "This fill's fee", fill["fee"], fee)
        if "trades" in fill:
            self._close_lots(seq, time_ms, fill, rate, cash)
        elif fill["lot_id"] in self.lots or side * self.position < 0:
            raise Discrepancy(seq, f"This fill cannot open {fill['lot_id']} beside the lots that are open.")
        else:
            self.lots[fill["lot_id"]] = Holding(side, qty, price, cash, time_ms)
        self.cash += cash
        self.position += side * qty
        self.tallies.fees += fee
        self.tallies.flags.update({"intrabar_ambiguous", "low_liquidity"}.intersection(fill["flags"]))
        if self._is_bar_open:
            self._fills_in_bar.append(seq)
        elif "trades" not in fill:
            raise Discrepancy(seq, "This fill opens a lot after its bar had closed.")
        else:
            self._value_at(self._price)
            if not is_payout:
                self._note_drawdown()
                self._note_ending()

    def _close_lots(self, seq: int, time_ms: int, fill: Event, rate: Fraction, cash: int) -> None:
        side, price, left, total = _SIDES[fill["side"]], to_fixed(fill["price"]), to_fixed(fill["qty"]), 0
        _expect(seq, "This fill's quantity", fill["qty"], sum(to_fixed(trade["qty"]) for trade in fill["trades"]))
        for trade in fill["trades"]:
            name, qty = trade["lot_id"], to_fixed(trade["qty"])
            lot = self.lots.get(name)
            if lot is None or lot.side == side or not 0 < qty <= lot.qty:
                raise Discrepancy(seq, f"This fill closes more of {name} than is open.")
            if (trade["entry_time_ms"], trade["exit_time_ms"]) != (lot.entry_ms, time_ms):
                raise Discrepancy(seq, f"This fill's trade of {name} does not have its fills' times.")
            _expect(seq, f"The entry price of {name}", trade["entry_price"], lot.price)
            _expect(seq, f"The exit price of {name}", trade["exit_price"], price)
            # The last part of a lot, and of a fill, takes what rounding left.
            paid = lot.cash if qty == lot.qty else _cash_flow(rate, lot.side, lot.price, qty)
            received = cash if qty == left else _cash_flow(rate, side, price, qty)
            _expect(seq, f"The result of {name}", trade["pnl"], paid + received)
            self._count_trade(paid + received, to_fixed(trade["risk"] or 0))
            lot.qty, lot.cash = lot.qty - qty, lot.cash - paid
            left, cash, total = left - qty, cash - received, total + paid + received
            if not lot.qty:
                del self.lots[name]
        _expect(seq, "This fill's result", fill["pnl"], total)

    def _count_trade(self, pnl: int, risk: int) -> None:
        tallies = self.tallies
        tallies.trades += 1
        tallies.wins += pnl > 0
        tallies.gains += max(pnl, 0)
        tallies.losses += max(-pnl, 0)
        if risk > 0:
            tallies.trades_with_risk += 1
            tallies.total_r += max(min(pnl / risk, _GREATEST_R), -_GREATEST_R)

    def _change_state(self, event: Event) -> None:
        if self.state == "halted" and event["state"] == "running":
            self.is_halted, self.peak = False, self.equity
        self.state = event["state"]
        self.is_halted |= self.state == "halted"
        if not self._is_bar_open:
            self._note_ending()

    def _split(self, seq: int, event: Event) -> None:
        ratio, tallies, paid = Fraction(event["ratio"].replace(":", "/")), self.tallies, 0

        def restated(price: int) -> int:
            return price and max(round(price / ratio), 1)

        for lot in self.lots.values():
            whole = lot.qty * ratio // self._share_step * self._share_step
            cash = lot.side * int(self._price * (lot.qty - whole / ratio) / ONE)
            lot.qty, lot.price, lot.cash, paid = whole, restated(lot.price), lot.cash + cash, paid + cash
        _expect(seq, "The cash for this split's fractions", event["cash"], paid)
        self.cash += paid
        self.position = sum(lot.side * lot.qty for lot in self.lots.values())
        tallies.first_open, tallies.last_close = restated(tallies.first_open), restated(tallies.last_close)
        self._value_at(restated(self._price))

    def _value_at(self, price: int) -> None:
        self._price, self.equity = price, self.cash + self.position * price // ONE

    def _note_drawdown(self) -> None:
        tallies = self.tallies
        tallies.high_water = max(tallies.high_water, self.equity)
        tallies.max_drawdown = max(tallies.max_drawdown, (tallies.high_water - self.equity) / tallies.high_water)

    def _note_ending(self) -> None:
        self.has_ended = not self.position and self.state in ("halted", "stopped")


def _fee(rate: Fraction, price: int, qty: int) -> int:
    return math.ceil(-(-price * qty // ONE) * rate)


def _cash_flow(rate: Fraction, side: int, price: int, qty: int) -> int:
    """Rounding down is against the trader on either side."""
    return -side * price * qty // ONE - _fee(rate, price, qty)


def _expect(seq: int, what: str, recorded: str, counted: int) -> None:
    if to_fixed(recorded) != counted:
        raise Discrepancy(seq, f"{what} is recorded as {recorded}, but comes to {fixed_text(counted)}.")

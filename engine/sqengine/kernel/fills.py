"""Opening and closing lots: the only code that moves cash."""

from sqengine.kernel.codes import LOW_LIQUIDITY, SIZE_REDUCED, Arrival, Cause, ExitType, Kind
from sqengine.kernel.exits import reaches, set_stop, stop_distance, stop_level, target_level
from sqengine.kernel.jit import compilable
from sqengine.kernel.money import (
    MAX_QTY,
    MAX_VALUE,
    buying_power,
    cash_flow,
    equity_at,
    fee_on,
    held_side,
    slipped,
    step_worth,
    worth,
)
from sqengine.kernel.orders import reject
from sqengine.kernel.recording import record, record_figures
from sqengine.kernel.sizing import affordable, asked_qty, can_shrink, is_risk_size
from sqengine.kernel.state import Candle, Desk, Lot, Order, Row, Rung

_LIQUID_SHARE = 0.1


@compilable
def limit_price(desk: Desk, side: int, limit: int, active_ms: int, mark: int, at_open: bool) -> int:
    """Return a limit order's price. It pays slippage only if it could fill as soon as it met the market."""
    marketable_at_once = at_open and desk.gate.previous_ms < active_ms
    return capped(slipped(desk.terms, side, mark), limit, side) if marketable_at_once else mark


@compilable
def capped(price: int, limit: int, side: int) -> int:
    return limit if reaches(price, limit, side) else price


@compilable
def enter(
    desk: Desk, order: Order, lot: Lot, bar: Candle, mark: int, price: int, closed: int, arrival: Arrival
) -> bool:
    """Open this lot for the order, less the quantity that it has just closed, or record why not."""
    account = desk.account
    stop = stop_level(order.stop_type, order.stop_value, order.atr, order.side, price)
    risk_distance = stop_distance(order.side, price, stop)
    if risk_distance <= 0 and (is_risk_size(order) or order.target_type == ExitType.RR):
        reject(desk, order, Cause.BAD_STOP_DISTANCE, price, stop)
        return False
    asked = asked_qty(desk, order, mark, price, risk_distance) - closed
    qty = _payable_qty(desk, order, asked, mark, price)
    if qty == 0:
        return False
    held = abs(account.position) + qty
    value = worth(account, max(bar.high, price), held, True)
    if held > MAX_QTY or max(value, equity_at(account, mark)) > MAX_VALUE:
        reject(desk, order, Cause.VALUE_LIMIT, value, MAX_VALUE)
        return False

    account.last_lot_id += 1
    lot.id = account.last_lot_id
    lot.order_id = order.id
    lot.rung = order.rung
    lot.side = order.side
    lot.qty = qty
    lot.entry_price = price
    lot.entry_ms = account.now_ms
    lot.arrival = arrival
    lot.decisions_before = account.decisions
    lot.risk_distance = 0
    lot.stop_type = ExitType.NONE
    set_stop(lot, order.stop_type, order.stop_value, order.atr)
    lot.target = target_level(order.target_type, order.target_value, order.atr, order.side, price, risk_distance)

    cash_before = account.cash
    row = _book_fill(desk, order.side, qty, price, bar.volume, Cause.NONE)
    lot.entry_cash = account.cash - cash_before
    row.order_id = order.id
    row.rule = order.rule
    row.rung = order.rung
    row.lot_id = lot.id
    record_figures(row, lot.stop, lot.target)
    if qty < asked:
        row.flags |= SIZE_REDUCED
    return True


@compilable
def close_lots(desk: Desk, first: int, qty: int, price: int, volume: float, reason: Cause) -> Row:
    """Close `qty` in one fill, oldest lot first from index `first`, and record a trade for each lot."""
    terms, account = desk.terms, desk.account
    side, cash_before = held_side(account), account.cash
    row = _book_fill(desk, -side, qty, price, volume, reason)
    exit_cash = account.cash - cash_before
    for index in range(first, account.lot_count):
        lot = desk.lots[index]
        part = min(lot.qty, qty)
        if part == 0:
            continue
        # The last part of a fill takes what rounding left, so trades add up to the cash exactly.
        received = exit_cash if part == qty else cash_flow(terms, account, -side, price, part)
        _close_part(desk, lot, part, received)
        qty -= part
        exit_cash -= received
        if qty == 0:
            break
    return row


@compilable
def close_rung(desk: Desk, rung: Rung, price: int, volume: float, reason: Cause) -> None:
    cash_before = desk.account.cash
    row = _book_fill(desk, -rung.side, rung.qty, price, volume, reason)
    row.order_id = rung.resting_id
    row.rung = rung.rung
    _close_part(desk, rung, rung.qty, desk.account.cash - cash_before)


@compilable
def _close_part(desk: Desk, lot: Lot, part: int, received: int) -> None:
    """Take a part out of a lot, as a trade of the newest fill."""
    account = desk.account
    paid = lot.entry_cash if part == lot.qty else cash_flow(desk.terms, account, lot.side, lot.entry_price, part)
    lot.qty -= part
    lot.entry_cash -= paid
    trade = desk.trades[desk.output.trades]
    desk.output.trades += 1
    trade.row = desk.output.rows - 1
    trade.lot_id = lot.id
    trade.qty = part
    trade.entry_ms = lot.entry_ms
    trade.entry_price = lot.entry_price
    trade.pnl = paid + received
    trade.risk = worth(account, lot.risk_distance, part, True)


@compilable
def _payable_qty(desk: Desk, order: Order, asked: int, mark: int, price: int) -> int:
    """Return what buying power allows of the quantity asked, or 0 after recording a rejection."""
    account = desk.account
    power = buying_power(account, mark)
    qty = min(asked, affordable(desk, power, price))
    least_value = max(equity_at(account, mark), 0) // 10_000 if can_shrink(order) else 0
    value = worth(account, price, qty, False)
    too_small = qty == 0 or value < least_value
    under_one_pct = qty <= (asked - 1) // 100
    if qty < asked and (too_small or under_one_pct or not can_shrink(order)):
        needed = worth(account, price, asked, True) + fee_on(desk.terms, account, price, asked)
        reject(desk, order, Cause.INSUFFICIENT_BUYING_POWER, needed, power)
        return 0
    if too_small:
        reject(desk, order, Cause.TOO_SMALL, value, max(least_value, step_worth(account, price)))
        return 0
    return qty


@compilable
def _book_fill(desk: Desk, side: int, qty: int, price: int, volume: float, reason: Cause) -> Row:
    account = desk.account
    flow, fee = cash_flow(desk.terms, account, side, price, qty), fee_on(desk.terms, account, price, qty)
    account.cash += flow
    account.position += side * qty
    row = record(desk, Kind.FILL, reason)
    row.side = side
    row.qty = qty
    row.price = price
    row.fee = fee
    if desk.terms.whole_volume and volume > 0 and qty > _LIQUID_SHARE * volume * account.qty_scale:
        row.flags = LOW_LIQUIDITY
    return row

"""Which stops, targets and orders a bar fills, and in what order."""

from sqengine.kernel.codes import INTRABAR_AMBIGUOUS, NEVER, Arrival, Cause, Intent, Kind, OrderType
from sqengine.kernel.exits import entered_inside, extreme, reaches
from sqengine.kernel.fills import capped, close_lots, enter, limit_price
from sqengine.kernel.guards import fill_block
from sqengine.kernel.jit import compilable
from sqengine.kernel.money import held_side, loose_position, slipped, step_worth
from sqengine.kernel.orders import cancel_spent_exits, count_entry, first_lot, order_level, reject
from sqengine.kernel.recording import record_order
from sqengine.kernel.rung_fills import (
    fill_rung,
    match_rungs_at_open,
    nearest_rung,
    next_rung,
    open_reaches_a_rung,
    rung_step,
)
from sqengine.kernel.rungs import arm, arming_time, resting_level
from sqengine.kernel.sizing import asked_qty, closing_qty
from sqengine.kernel.state import Candle, Desk, Lot, Order

# What waits at a level. On a tie the lowest rank goes first, and then the oldest.
_NOTHING, _LOT_STOP, _LOT_TARGET, _ORDER, _RUNG = range(5)
_LOT_STOP_RANK, _STOP_ORDER_RANK, _OTHER_RANK = range(3)


@compilable
def match_inside(desk: Desk, bar: Candle) -> None:
    first = _first_move(desk)
    price = bar.open
    for goal, direction in ((extreme(bar, first), first), (extreme(bar, -first), -first), (bar.close, first)):
        _travel(desk, bar, price, goal, direction)
        price = goal
    # The path is a guess, so a stop that it passed before the lot entered may really have come after.
    for index in range(desk.account.lot_count):
        lot = desk.lots[index]
        if lot.qty != 0 and _covers_stop(bar, lot):
            _exit_lot(desk, index, bar, lot.stop, Cause.STOP, True)


@compilable
def match_open(desk: Desk, bar: Candle) -> None:
    for index in range(desk.account.lot_count):
        _exit_if_reached(desk, index, bar, bar.open, bar.open)
    # Beside a ladder the only other orders are from the last close, so its own are the oldest.
    if desk.ladder.armed and open_reaches_a_rung(desk, bar.open):
        match_rungs_at_open(desk, bar)
    for index in range(desk.account.order_count):
        order = desk.orders[index]
        level, direction = order_level(order)
        due = order.type == OrderType.MARKET or reaches(bar.open, level, direction)
        if due and _may_fill(desk, order, bar.open):
            _work_order(desk, order, bar, bar.open, True)
    if arming_time(desk) <= desk.account.now_ms:
        count_entry(desk, desk.account.day)
        arm(desk)
        match_rungs_at_open(desk, bar)


@compilable
def _first_move(desk: Desk) -> int:
    """Return the direction that hurts the position, or else a flat book's oldest resting entry."""
    if desk.account.position != 0:
        return -held_side(desk.account)
    if desk.ladder.armed:
        return -desk.ladder.side
    for index in range(desk.account.order_count):
        order = desk.orders[index]
        if order.id != 0 and order.intent != Intent.REDUCE and order.active_ms <= desk.account.now_ms:
            return -order.side
    return -1


@compilable
def _travel(desk: Desk, bar: Candle, price: int, goal: int, direction: int) -> None:
    """Move price to the goal, filling each level on the way."""
    rung_at = nearest_rung(desk, direction)
    while True:
        rung_at = _rung_ahead(desk, rung_at, price, goal, direction)
        what, index, price = _next_level(desk, bar, price, goal, direction, rung_at)
        if what == _NOTHING:
            return
        if what == _RUNG:
            fill_rung(desk, index, bar, price, False)
            rung_at += rung_step(desk, direction)
        elif what == _ORDER:
            _work_order(desk, desk.orders[index], bar, price, False)
        else:
            stopped = what == _LOT_STOP
            ambiguous = stopped and _is_ambiguous(desk, bar, desk.lots[index])
            _exit_lot(desk, index, bar, price, Cause.STOP if stopped else Cause.TARGET, ambiguous)


@compilable
def _rung_ahead(desk: Desk, index: int, price: int, goal: int, direction: int) -> int:
    """Return the next rung on the way, passing over any that price is beyond already, which was refused there."""
    index = next_rung(desk, index, goal, direction)
    while index >= 0 and not _lies_between(resting_level(desk.rungs[index]), price, goal, direction):
        index = next_rung(desk, index + rung_step(desk, direction), goal, direction)
    return index


@compilable
def _next_level(desk: Desk, bar: Candle, price: int, goal: int, direction: int, rung_at: int) -> tuple[int, int, int]:
    """Return what price meets first on its way to the goal, that thing's index, and its level."""
    nearest = (NEVER, 0, 0)
    found = (_NOTHING, 0, goal)
    if rung_at >= 0:
        rung = desk.rungs[rung_at]
        level = resting_level(rung)
        nearest, found = (abs(level - price), _OTHER_RANK, rung.resting_id), (_RUNG, rung_at, level)
    for index in range(desk.account.lot_count):
        lot = desk.lots[index]
        is_stop = direction != lot.side
        level = lot.stop if is_stop else lot.target
        if lot.qty != 0 and _lies_between(level, price, goal, direction) and (is_stop or _target_live(desk, bar, lot)):
            key = (abs(level - price), _LOT_STOP_RANK if is_stop else _OTHER_RANK, lot.order_id)
            if key < nearest:
                nearest, found = key, (_LOT_STOP if is_stop else _LOT_TARGET, index, level)
    for index in range(desk.account.order_count):
        order = desk.orders[index]
        level, wanted = order_level(order)
        if wanted == direction and _lies_between(level, price, goal, direction):
            key = (abs(level - price), _OTHER_RANK if order.type == OrderType.LIMIT else _STOP_ORDER_RANK, order.id)
            if key < nearest and _may_fill(desk, order, level):
                nearest, found = key, (_ORDER, index, level)
    return found


@compilable
def _lies_between(level: int, price: int, goal: int, direction: int) -> bool:
    return reaches(goal, level, direction) and (level - price) * direction >= 0


@compilable
def _covers_stop(bar: Candle, lot: Lot) -> bool:
    return reaches(extreme(bar, -lot.side), lot.stop, -lot.side)


@compilable
def _target_live(desk: Desk, bar: Candle, lot: Lot) -> bool:
    may_have_come_first = entered_inside(desk, lot) and lot.arrival == Arrival.ON_LIMIT
    return not may_have_come_first and not _covers_stop(bar, lot)


@compilable
def _is_ambiguous(desk: Desk, bar: Candle, lot: Lot) -> bool:
    """Say whether another path through this bar would have spared the lot its stop."""
    if reaches(extreme(bar, lot.side), lot.target, lot.side):
        return True
    return entered_inside(desk, lot) and lot.arrival == Arrival.ON_STOP and not reaches(bar.close, lot.stop, -lot.side)


@compilable
def _may_fill(desk: Desk, order: Order, price: int) -> bool:
    account = desk.account
    if order.id == 0 or order.active_ms > account.now_ms:
        return False
    if account.position * order.side < 0:
        return closing_qty(desk, order, price) <= abs(loose_position(account)) - _qty_entered_inside(desk)
    # A blocked entry keeps waiting for its price, but a market order has no later moment and is rejected.
    unblocked = order.type == OrderType.MARKET or fill_block(desk, account.state, account.day) == Cause.NONE
    return order.intent != Intent.REDUCE and unblocked


@compilable
def _qty_entered_inside(desk: Desk) -> int:
    qty = 0
    for index in range(desk.account.lot_count - 1, -1, -1):
        if not entered_inside(desk, desk.lots[index]):
            break
        qty += desk.lots[index].qty
    return qty


@compilable
def _work_order(desk: Desk, order: Order, bar: Candle, mark: int, at_open: bool) -> None:
    """Fill an order that price has reached, or turn a triggered stop-limit into a limit."""
    if order.type == OrderType.STOP_LIMIT and not reaches(mark, order.limit, -order.side):
        order.type = OrderType.LIMIT
        record_order(desk, Kind.TRIGGERED, Cause.NONE, order).price = mark
        return
    is_limit = order.type == OrderType.LIMIT
    if is_limit:
        price = limit_price(desk, order.side, order.limit, order.active_ms, mark, at_open)
    else:
        price = capped(slipped(desk.terms, order.side, mark), order.limit, order.side)
    arrival = Arrival.AT_OPEN if at_open else Arrival.ON_LIMIT if is_limit else Arrival.ON_STOP
    entered = _trade(desk, order, bar, mark, price, arrival)
    order.id = 0
    if entered:
        _exit_if_reached(desk, desk.account.lot_count - 1, bar, mark, price)
    cancel_spent_exits(desk)


@compilable
def _trade(desk: Desk, order: Order, bar: Candle, mark: int, price: int, arrival: Arrival) -> bool:
    """Close what lies on the other side, then enter if the order goes that far. Say whether a lot was opened."""
    account = desk.account
    closed = 0
    if account.position * order.side < 0:
        closed = closing_qty(desk, order, mark)
        if closed == 0:
            reject(desk, order, Cause.TOO_SMALL, 0, step_worth(account, price))
            return False
        row = close_lots(desk, first_lot(desk, order), closed, price, bar.volume, order.exit_reason)
        row.order_id = order.id
        row.rule = order.rule
        if order.intent == Intent.REVERSE:
            closed = 0
        elif order.intent != Intent.CROSS or asked_qty(desk, order, mark, price, 0) == closed:
            return False
    blocked = fill_block(desk, account.state, account.day)
    if blocked != Cause.NONE:
        reject(desk, order, blocked, 0, 0)
        return False
    was_flat = loose_position(account) == 0
    if not enter(desk, order, desk.lots[account.lot_count], bar, mark, price, closed, arrival):
        return False
    account.lot_count += 1
    account.positions_opened += int(was_flat)
    return True


@compilable
def _exit_if_reached(desk: Desk, index: int, bar: Candle, mark: int, fill_price: int) -> None:
    """Close a lot at the market's price if that, or the price it just filled at, is past its stop or target."""
    lot = desk.lots[index]
    stopped = reaches(mark, lot.stop, -lot.side)
    if lot.qty != 0 and (stopped or reaches(fill_price, lot.target, lot.side)):
        _exit_lot(desk, index, bar, mark, Cause.STOP if stopped else Cause.TARGET, False)


@compilable
def _exit_lot(desk: Desk, index: int, bar: Candle, mark: int, reason: Cause, ambiguous: bool) -> None:
    lot = desk.lots[index]
    price = slipped(desk.terms, -lot.side, mark) if reason == Cause.STOP else mark
    row = close_lots(desk, index, lot.qty, price, bar.volume, reason)
    row.order_id = lot.order_id
    if ambiguous:
        row.flags |= INTRABAR_AMBIGUOUS
    cancel_spent_exits(desk)

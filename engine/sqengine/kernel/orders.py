"""Placing and ending resting orders. The table is in order of age."""

from sqengine.kernel.codes import NEVER, NO_RULE, Cause, ExitType, Intent, Kind, OrderType, SizeType
from sqengine.kernel.jit import compilable
from sqengine.kernel.money import HUNDRED_PCT, held_side, loose_position
from sqengine.kernel.recording import record_figures, record_order
from sqengine.kernel.rungs import disarm
from sqengine.kernel.state import Desk, Order


@compilable
def draft(desk: Desk) -> Order:
    """Return the free slot that the next `place` will take."""
    return desk.orders[desk.account.order_count]


@compilable
def place(desk: Desk, day: int) -> None:
    """Rest the drafted order, counting an entry towards this day's trades."""
    account = desk.account
    order = draft(desk)
    account.order_count += 1
    account.last_order_id += 1
    order.id = account.last_order_id
    if order.intent != Intent.REDUCE:
        count_entry(desk, day)
    record_order(desk, Kind.ORDER, Cause.NONE, order).figure = order.intent


@compilable
def count_entry(desk: Desk, day: int) -> None:
    desk.account.entries_placed = entries_on(desk, day) + 1
    desk.account.entries_day = day


@compilable
def place_close(desk: Desk, rule: int, pct: int, reason: Cause) -> None:
    """Rest a market order for this share of the position, to meet the next bar."""
    order = draft(desk)
    order.rule = rule
    order.rung = order.lot_id = 0
    order.side = -held_side(desk.account)
    order.type = OrderType.MARKET
    order.intent = Intent.REDUCE
    order.exit_reason = reason
    order.size_type = SizeType.POSITION_PCT
    order.size_value = pct
    order.stop_type = order.target_type = ExitType.NONE
    order.limit = order.trigger = order.stop_value = order.target_value = order.size_scale = 0
    order.atr = 0.0
    order.active_ms = desk.account.now_ms + 1
    order.expires_ms = NEVER
    place(desk, desk.account.day)


@compilable
def flatten(desk: Desk, cancel_cause: Cause, exit_reason: Cause) -> None:
    cancel_all(desk, cancel_cause)
    disarm(desk, cancel_cause)
    if desk.account.position != 0:
        place_close(desk, NO_RULE, HUNDRED_PCT, exit_reason)


@compilable
def entries_on(desk: Desk, day: int) -> int:
    return desk.account.entries_placed if desk.account.entries_day == day else 0


@compilable
def resting_entries(desk: Desk) -> int:
    count = 0
    for index in range(desk.account.order_count):
        order = desk.orders[index]
        if order.id != 0 and order.intent != Intent.REDUCE:
            count += 1
    return count


@compilable
def cancel(desk: Desk, order: Order, cause: Cause) -> None:
    record_order(desk, Kind.CANCEL, cause, order)
    order.id = 0


@compilable
def reject(desk: Desk, order: Order, cause: Cause, figure: int, bound: int) -> None:
    record_figures(record_order(desk, Kind.REJECTION, cause, order), figure, bound)


@compilable
def cancel_all(desk: Desk, cause: Cause) -> None:
    for index in range(desk.account.order_count):
        if desk.orders[index].id != 0:
            cancel(desk, desk.orders[index], cause)


@compilable
def expire(desk: Desk, time_ms: int) -> None:
    for index in range(desk.account.order_count):
        order = desk.orders[index]
        if order.id != 0 and order.expires_ms <= time_ms:
            cancel(desk, order, Cause.EXPIRED)
            cancel_spent_exits(desk)


@compilable
def cancel_spent_exits(desk: Desk) -> None:
    """Cancel each reducing order that has no position left, nor an older market entry about to make one."""
    long_ahead = loose_position(desk.account) > 0
    short_ahead = loose_position(desk.account) < 0
    for index in range(desk.account.order_count):
        order = desk.orders[index]
        if order.id == 0:
            continue
        if order.intent == Intent.REDUCE:
            if not (short_ahead if order.side > 0 else long_ahead) or first_lot(desk, order) < 0:
                cancel(desk, order, Cause.FLAT)
        elif order.type == OrderType.MARKET:
            long_ahead = long_ahead or order.side > 0
            short_ahead = short_ahead or order.side < 0


@compilable
def first_lot(desk: Desk, order: Order) -> int:
    """Return the index of the lot that an order closes first, or -1 if it is for one lot and that has gone."""
    if order.lot_id == 0:
        return 0
    for index in range(desk.account.lot_count):
        if desk.lots[index].id == order.lot_id and desk.lots[index].qty != 0:
            return index
    return -1


@compilable
def order_level(order: Order) -> tuple[int, int]:
    """Return the price that a priced order waits for, and whether price rises (1) or falls (-1) to reach it."""
    if order.type == OrderType.LIMIT:
        return order.limit, -order.side
    return order.trigger, order.side

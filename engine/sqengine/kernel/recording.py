"""Writing events, and making sure that there is room for them."""

from sqengine.kernel.codes import NO_RULE, Cause, Kind
from sqengine.kernel.jit import compilable
from sqengine.kernel.state import Desk, Order, Row


@compilable
def record(desk: Desk, kind: Kind, cause: Cause) -> Row:
    """Start an event at the bar in hand, for the caller to fill in."""
    row = desk.rows[desk.output.rows]
    desk.output.rows += 1
    # Whatever happened may have freed a rule to act.
    desk.gate.review_rules = True
    row.kind = kind
    row.cause = cause
    row.time_ms = desk.account.now_ms
    row.rule = NO_RULE
    row.rung = row.order_id = row.lot_id = row.side = row.qty = row.price = row.fee = 0
    row.flags = row.figure = row.bound = 0
    return row


@compilable
def record_order(desk: Desk, kind: Kind, cause: Cause, order: Order) -> Row:
    row = record(desk, kind, cause)
    row.order_id = order.id
    row.rule = order.rule
    row.rung = order.rung
    row.side = order.side
    return row


@compilable
def record_figures(row: Row, figure: int, bound: int) -> None:
    row.figure = figure
    row.bound = bound


@compilable
def room_needed(desk: Desk, rule_count: int) -> tuple[int, int, int, int]:
    """Return how many lots, orders, rows and trades the busiest possible next bar would need."""
    account = desk.account
    # One bar can close two decision bars, and a halt adds an order of its own.
    orders = account.order_count + 2 * rule_count + 3
    lots = account.lot_count + orders
    # A rung can be placed, refused, filled, turned round and cancelled, and its lot then closed with the rest.
    rungs = len(desk.rungs)
    rows = desk.output.rows + 6 * (orders + rungs) + (2 * rule_count + 2) * lots
    return lots + rungs, orders, rows, desk.output.trades + lots + orders + rungs


@compilable
def has_room(desk: Desk, rule_count: int) -> bool:
    lots, orders, rows, trades = room_needed(desk, rule_count)
    return (
        lots <= len(desk.lots) and orders <= len(desk.orders) and rows <= len(desk.rows) and trades <= len(desk.trades)
    )

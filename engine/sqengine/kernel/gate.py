"""The nearest things that could happen, so that the loop enters the matching code only when one may."""

from sqengine.kernel.codes import NEVER, Cause, ExitType, OrderType
from sqengine.kernel.continuity import OUTAGE_MS
from sqengine.kernel.exits import is_trailing, trail_moves_at
from sqengine.kernel.guards import fill_block
from sqengine.kernel.jit import compilable
from sqengine.kernel.money import MAX_VALUE, loose_position
from sqengine.kernel.orders import order_level
from sqengine.kernel.rungs import arming_time
from sqengine.kernel.state import Desk, Gate
from sqfeeds.times import DAY_MS


@compilable
def passes_gate(gate: Gate, time_ms: int, low: int, high: int) -> bool:
    return (time_ms >= gate.due_ms) | (low <= gate.low) | (high >= gate.high)


@compilable
def may_move_a_trail(gate: Gate, time_ms: int, low: int, high: int) -> bool:
    return gate.trails_by_atr or (gate.trailing and passes_gate(gate, time_ms, low, high))


@compilable
def follows_break(gate: Gate, previous_ms: int, time_ms: int) -> bool:
    return (time_ms >= gate.day_end_ms) | (time_ms - previous_ms >= gate.longest_step_ms)


@compilable
def reset_gate(desk: Desk) -> None:
    """Drop closed lots and ended orders from their tables, and set the gate by those that are left."""
    gate = desk.gate
    gate.low = 0
    # Just under `highest_safe_price`, which takes much longer to work out.
    position = float(abs(desk.account.position))
    gate.high = int(min(0.99 * MAX_VALUE * desk.account.qty_scale / position, float(NEVER))) if position else NEVER
    gate.day_end_ms = (desk.account.day + 1) * DAY_MS + desk.terms.day_shift_ms
    gate.due_ms = arming_time(desk)
    gate.longest_step_ms = desk.terms.bar_size_ms + OUTAGE_MS
    _watch_lots(desk)
    _watch_orders(desk)
    if desk.ladder.armed:
        _watch_rungs(desk)


@compilable
def _watch_lots(desk: Desk) -> None:
    account, gate = desk.account, desk.gate
    gate.trailing = gate.trails_by_atr = False
    kept = 0
    cost = 0.0
    for index in range(account.lot_count):
        lot = desk.lots[index]
        if lot.qty == 0:
            continue
        _watch(gate, lot.stop, -lot.side)
        _watch(gate, lot.target, lot.side)
        gate.trailing |= is_trailing(lot)
        gate.trails_by_atr |= lot.stop_type == ExitType.TRAIL_ATR
        if lot.stop_type == ExitType.TRAIL_PCT:
            _watch(gate, trail_moves_at(lot), lot.side)
        cost += float(lot.entry_price) * lot.qty
        if kept != index:
            desk.lots[kept] = lot
        kept += 1
    account.lot_count = kept
    gate.mean_entry = cost / max(abs(loose_position(account)), 1)


@compilable
def _watch_orders(desk: Desk) -> None:
    gate = desk.gate
    kept = 0
    for index in range(desk.account.order_count):
        order = desk.orders[index]
        if order.id == 0:
            continue
        level, direction = order_level(order)
        _watch(gate, level, direction)
        due_ms = order.active_ms if order.type == OrderType.MARKET else NEVER
        gate.due_ms = min(gate.due_ms, due_ms, order.expires_ms - desk.terms.bar_size_ms)
        if kept != index:
            desk.orders[kept] = order
        kept += 1
    desk.account.order_count = kept


@compilable
def _watch_rungs(desk: Desk) -> None:
    ladder = desk.ladder
    _watch(desk.gate, ladder.stop, -ladder.side)
    if ladder.last_held >= 0:
        _watch(desk.gate, desk.rungs[ladder.last_held].exit_level, ladder.side)
    index = ladder.first_empty
    if index < len(desk.rungs) and desk.rungs[index].refused_for != Cause.NONE:
        index = _pass_over_refused(desk, index)
    if index < len(desk.rungs):
        _watch(desk.gate, desk.rungs[index].entry_level, -ladder.side)


@compilable
def _pass_over_refused(desk: Desk, index: int) -> int:
    """Return the first empty rung that price could do more with than have it refused as it was before."""
    account, qty = desk.account, desk.rung_entry.size_value
    obstacle = fill_block(desk, account.state, account.day)
    if obstacle == Cause.NONE and qty == 0:
        obstacle = Cause.TOO_SMALL
    elif obstacle == Cause.NONE:
        # Leaving out the fee and allowing the most slippage errs towards looking at a bar.
        units = qty if desk.ladder.side > 0 else 2.0 * abs(account.position) + 0.9 * qty
        dearest = min(float(account.cash) * account.qty_scale / units * (1 + 1e-9) + 1, float(NEVER))
        if account.last_close <= dearest:
            return index
        obstacle = Cause.INSUFFICIENT_BUYING_POWER
        _watch(desk.gate, int(dearest), -1)
    while index < len(desk.rungs) and (desk.rungs[index].qty != 0 or desk.rungs[index].refused_for == obstacle):
        index += 1
    return index


@compilable
def _watch(gate: Gate, level: int, direction: int) -> None:
    if direction < 0:
        gate.low = max(gate.low, level)
    elif level != 0:
        gate.high = min(gate.high, level)

"""A ladder's rungs. Each rests one limit order: its entry while it is empty, and its exit while it holds a lot.

They are kept apart from other lots and orders, in the order that price reaches their entries. So rules cannot see
them, and the next one to fill is found without a search.
"""

from sqengine.kernel.codes import NEVER, Cause, ExitType, Kind, State
from sqengine.kernel.exits import reaches
from sqengine.kernel.jit import compilable
from sqengine.kernel.recording import record
from sqengine.kernel.state import Desk, Ladder, Rung


@compilable
def arming_time(desk: Desk) -> int:
    """Return when the ladder is due to be placed, or NEVER."""
    ladder = desk.ladder
    is_waiting = len(desk.rungs) > 0 and not ladder.armed and desk.account.state == State.RUNNING
    return ladder.starts_ms if is_waiting else NEVER


@compilable
def arm(desk: Desk) -> None:
    """Rest every entry, to meet the bar in hand."""
    ladder = desk.ladder
    ladder.armed = True
    ladder.first_empty, ladder.last_held = 0, -1
    for index in range(len(desk.rungs)):
        rest(desk, desk.rungs[index], desk.account.now_ms)


@compilable
def rest(desk: Desk, rung: Rung, active_ms: int) -> None:
    desk.account.last_order_id += 1
    rung.resting_id = desk.account.last_order_id
    rung.active_ms = active_ms
    rung.refused_for = Cause.NONE
    _record_resting(desk, Kind.ORDER, Cause.NONE, rung)


@compilable
def disarm(desk: Desk, cause: Cause) -> None:
    """Cancel every rung's order, and make its lot an ordinary one for the book's closing order to take."""
    account = desk.account
    if not desk.ladder.armed:
        return
    desk.ladder.armed = False
    account.ladder_position = 0
    for index in range(len(desk.rungs)):
        rung = desk.rungs[index]
        _record_resting(desk, Kind.CANCEL, cause, rung)
        if rung.qty != 0:
            lot = desk.lots[account.lot_count]
            account.lot_count += 1
            lot.id, lot.order_id, lot.rung, lot.side, lot.qty = rung.id, rung.order_id, rung.rung, rung.side, rung.qty
            lot.entry_price, lot.entry_ms, lot.entry_cash = rung.entry_price, rung.entry_ms, rung.entry_cash
            lot.arrival, lot.decisions_before, lot.stop_type = rung.arrival, rung.decisions_before, ExitType.NONE
            lot.stop = lot.target = lot.stop_value = lot.risk_distance = rung.qty = 0


@compilable
def resting_side(ladder: Ladder, rung: Rung) -> int:
    return -ladder.side if rung.qty != 0 else ladder.side


@compilable
def resting_level(rung: Rung) -> int:
    return rung.exit_level if rung.qty != 0 else rung.entry_level


@compilable
def is_past_stop(ladder: Ladder, close: int) -> bool:
    return ladder.armed and reaches(close, ladder.stop, -ladder.side) and close != ladder.stop


@compilable
def _record_resting(desk: Desk, kind: Kind, cause: Cause, rung: Rung) -> None:
    row = record(desk, kind, cause)
    row.order_id = rung.resting_id
    row.rung = rung.rung
    row.side = resting_side(desk.ladder, rung)
    row.qty = desk.rung_entry.size_value if rung.qty == 0 else rung.qty
    row.price = resting_level(rung)
    row.lot_id = rung.id if rung.qty != 0 else 0

"""Which rungs of a ladder a price reaches, and their fills."""

from sqengine.kernel.codes import Arrival, Cause
from sqengine.kernel.exits import reaches
from sqengine.kernel.fills import close_rung, enter, limit_price
from sqengine.kernel.guards import fill_block
from sqengine.kernel.jit import compilable
from sqengine.kernel.orders import reject
from sqengine.kernel.rungs import rest, resting_level, resting_side
from sqengine.kernel.state import Candle, Desk, Rung


@compilable
def open_reaches_a_rung(desk: Desk, price: int) -> bool:
    ladder = desk.ladder
    return (ladder.last_held >= 0 and reaches(price, desk.rungs[ladder.last_held].exit_level, ladder.side)) or (
        ladder.first_empty < len(desk.rungs)
        and reaches(price, desk.rungs[ladder.first_empty].entry_level, -ladder.side)
    )


@compilable
def match_rungs_at_open(desk: Desk, bar: Candle) -> None:
    """Fill the exits that the open has reached, and then the entries."""
    for direction in (desk.ladder.side, -desk.ladder.side):
        index = next_rung(desk, nearest_rung(desk, direction), bar.open, direction)
        while index >= 0:
            fill_rung(desk, index, bar, bar.open, True)
            index = next_rung(desk, index + rung_step(desk, direction), bar.open, direction)


@compilable
def nearest_rung(desk: Desk, direction: int) -> int:
    """Return the index at which to start looking, for a price that rises (1) or falls (-1)."""
    ladder = desk.ladder
    return -1 if not ladder.armed else ladder.last_held if direction == ladder.side else ladder.first_empty


@compilable
def rung_step(desk: Desk, direction: int) -> int:
    return -direction * desk.ladder.side


@compilable
def next_rung(desk: Desk, index: int, goal: int, direction: int) -> int:
    """Return the first rung from this index on whose order a price that moves to the goal reaches, or -1."""
    leaving = direction == desk.ladder.side
    while 0 <= index < len(desk.rungs):
        rung = desk.rungs[index]
        if not reaches(goal, rung.exit_level if leaving else rung.entry_level, direction):
            break
        if (rung.qty != 0) == leaving and rung.active_ms <= desk.account.now_ms:
            return index
        index += rung_step(desk, direction)
    return -1


@compilable
def fill_rung(desk: Desk, index: int, bar: Candle, mark: int, at_open: bool) -> None:
    """Fill a rung's order, and rest the opposite one until the next bar. A refused entry stays."""
    account, ladder, rungs = desk.account, desk.ladder, desk.rungs
    rung = rungs[index]
    before = account.position
    price = limit_price(desk, resting_side(ladder, rung), resting_level(rung), rung.active_ms, mark, at_open)
    if rung.qty != 0:
        close_rung(desk, rung, price, bar.volume, Cause.RUNG)
        ladder.first_empty = min(ladder.first_empty, index)
        while ladder.last_held >= 0 and rungs[ladder.last_held].qty == 0:
            ladder.last_held -= 1
    elif _enter_rung(desk, rung, bar, mark, price, Arrival.AT_OPEN if at_open else Arrival.ON_LIMIT):
        ladder.last_held = max(ladder.last_held, index)
        while ladder.first_empty < len(rungs) and rungs[ladder.first_empty].qty != 0:
            ladder.first_empty += 1
    else:
        return
    account.ladder_position += account.position - before
    rest(desk, rung, account.now_ms + 1)


@compilable
def _enter_rung(desk: Desk, rung: Rung, bar: Candle, mark: int, price: int, arrival: Arrival) -> bool:
    order = desk.rung_entry
    order.id, order.rung = rung.resting_id, rung.rung
    blocked = fill_block(desk, desk.account.state, desk.account.day)
    if blocked != Cause.NONE:
        reject(desk, order, blocked, 0, 0)
    elif enter(desk, order, rung, bar, mark, price, 0, arrival):
        return True
    # Price can stay past a rung for thousands of bars, so a refusal that repeats the last is taken back.
    cause = desk.rows[desk.output.rows - 1].cause
    if cause == rung.refused_for:
        desk.output.rows -= 1
    rung.refused_for = cause
    return False

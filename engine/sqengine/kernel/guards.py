"""The four guards, the sandbox's own limits, and changes of state."""

from typing import Final

from sqengine.kernel.codes import NEVER, Cause, Kind, State
from sqengine.kernel.fills import close_lots
from sqengine.kernel.jit import compilable
from sqengine.kernel.money import MAX_VALUE, scale, share, slipped
from sqengine.kernel.orders import cancel_spent_exits, entries_on, flatten, resting_entries
from sqengine.kernel.recording import record, record_figures
from sqengine.kernel.rungs import is_past_stop
from sqengine.kernel.state import Desk, Row

MAX_LOTS: Final = 10_000


@compilable
def fill_block(desk: Desk, state: State, day: int) -> Cause:
    """Return what keeps any entry from being placed or filled on this day, or NONE."""
    if state == State.PAUSED:
        return Cause.PAUSED
    if state != State.RUNNING:
        return Cause.HALTED
    return Cause.DAILY_LOSS_LIMIT_PCT if desk.account.blocked_day == day else Cause.NONE


@compilable
def open_positions(desk: Desk, side: int) -> int:
    # Lots on the other side are closed before a reversal enters.
    lots = desk.account.lot_count if desk.account.position * side > 0 else 0
    return resting_entries(desk) + lots + int(desk.ladder.armed)


@compilable
def placing_block(desk: Desk, state: State, side: int, day: int, leaving: int) -> tuple[Cause, int, int]:
    """Return what keeps a new entry from being placed, or NONE, with the count and its limit.

    `leaving` is the number of resting entries that will be cancelled before this one can fill.
    """
    terms = desk.terms
    cause = fill_block(desk, state, day)
    if cause != Cause.NONE:
        return cause, 0, 0
    if 0 < terms.max_trades_per_day <= entries_on(desk, day):
        return Cause.MAX_TRADES_PER_DAY, entries_on(desk, day), terms.max_trades_per_day
    held = open_positions(desk, side) - leaving
    if 0 < terms.max_open_positions <= held:
        return Cause.MAX_OPEN_POSITIONS, held, terms.max_open_positions
    if held + leaving >= MAX_LOTS:
        return Cause.LOT_LIMIT, held, MAX_LOTS
    return Cause.NONE, 0, 0


@compilable
def is_active(desk: Desk) -> bool:
    return desk.account.state == State.RUNNING or desk.account.state == State.PAUSED


@compilable
def check_guards(desk: Desk) -> None:
    account = desk.account
    if not is_active(desk):
        return
    if account.equity <= 0:
        halt(desk, Cause.NO_EQUITY, 0)
    elif account.equity > MAX_VALUE:
        halt(desk, Cause.VALUE_LIMIT, MAX_VALUE)
    elif account.equity <= loss_floor(account.peak, desk.terms.max_drawdown_pct):
        halt(desk, Cause.MAX_DRAWDOWN_PCT, account.peak)
    elif is_past_stop(desk.ladder, account.last_close):
        halt(desk, Cause.LADDER_STOP, desk.ladder.stop)
    elif account.equity <= day_floor(desk):
        account.blocked_day = account.day
        record_figures(record(desk, Kind.GUARD, Cause.DAILY_LOSS_LIMIT_PCT), account.equity, account.day_start_equity)


@compilable
def highest_safe_price(desk: Desk) -> int:
    position = abs(desk.account.position)
    return NEVER if position == 0 else scale(MAX_VALUE, desk.account.qty_scale, position, False)


@compilable
def halt_before_overflow(desk: Desk) -> None:
    """Halt at the last close, since this bar would put the position past what can be counted exactly."""
    if is_active(desk):
        halt(desk, Cause.VALUE_LIMIT, MAX_VALUE)
    close_at_last_close(desk)


@compilable
def close_at_last_close(desk: Desk) -> None:
    """Fill the closing order of a halt or a stop without waiting for a bar."""
    account = desk.account
    # Every older order was cancelled when that one was placed.
    for index in range(account.order_count):
        order = desk.orders[index]
        if order.id != 0 and account.position != 0:
            price = slipped(desk.terms, order.side, account.last_close)
            close_lots(desk, 0, abs(account.position), price, 0.0, order.exit_reason).order_id = order.id
            order.id = 0
    cancel_spent_exits(desk)


@compilable
def halt(desk: Desk, cause: Cause, bound: int) -> None:
    desk.account.halt_cause = cause
    desk.account.halted_ms = desk.account.now_ms
    desk.account.halted_equity = desk.account.equity
    desk.account.halted_bound = bound
    record_figures(change_state(desk, State.HALTED, cause), desk.account.equity, bound)
    flatten(desk, Cause.HALTED, Cause.RULE if cause == Cause.RULE else Cause.GUARD)


@compilable
def change_state(desk: Desk, state: State, cause: Cause) -> Row:
    desk.account.state = state
    row = record(desk, Kind.STATE, cause)
    row.flags = state
    return row


@compilable
def day_floor(desk: Desk) -> int:
    account = desk.account
    return (
        0
        if account.blocked_day == account.day
        else loss_floor(account.day_start_equity, desk.terms.daily_loss_limit_pct)
    )


@compilable
def loss_floor(equity: int, pct: int) -> int:
    """Return what is left of equity after this loss, or 0 where the guard is off."""
    return 0 if pct == 0 or equity <= 0 else equity - share(equity, pct, True)

"""Marking equity at each close.

Each loop does one thing to slices, so that the compiler can vectorise it.
"""

from sqengine.kernel.codes import NEVER
from sqengine.kernel.guards import day_floor, is_active, loss_floor
from sqengine.kernel.jit import compilable
from sqengine.kernel.money import MAX_VALUE, is_modest, modest_worth, signed_worth
from sqengine.kernel.scanning import next_to_pass
from sqengine.kernel.state import Account, Desk, Tally, Tape
from sqfeeds.bars import Ints


@compilable
def mark_bars(desk: Desk, tape: Tape, first: int, last: int) -> tuple[int, bool]:
    """Mark from `first` as far as `last`, a close that trips a guard, or the bar before one that passes the gate.

    Return the last bar marked, and whether its close needs the guards.
    """
    account, tally = desk.account, desk.tally
    end = next_to_pass(desk.gate, tape, first + 1, last + 1)
    count, guarded = _mark_closes(desk, tape.close[first:end], tape.equity[first:end])

    index = first + count - 1
    account.equity = tape.equity[index]
    account.last_close = tape.close[index]
    account.now_ms = tape.time_ms[index]
    account.bars_seen += count
    if not account.settled:
        tally.bars += count
        tally.bars_exposed += count if account.position != 0 else 0
        tally.last_ms, tally.last_close = account.now_ms, account.last_close
    return index, guarded


@compilable
def note_equity(tally: Tally, equity: int) -> None:
    if equity > tally.high_water:
        tally.high_water = tally.trough = equity
    elif equity < tally.trough:
        tally.trough = equity
        tally.max_drawdown = max(tally.max_drawdown, float(tally.high_water - equity) / float(tally.high_water))


@compilable
def _mark_closes(desk: Desk, closes: Ints, equities: Ints) -> tuple[int, bool]:
    """Take in closes up to one that needs the guards. Return how many, and whether there was one."""
    account, tally = desk.account, desk.tally
    least, most, modest = _equity_range(account, closes)
    floor = _floor(desk)
    is_quiet = least > floor and most <= min(account.peak, tally.high_water, MAX_VALUE)
    start = len(closes) - 1 if is_quiet and desk.output.skimming else 0
    _fill_equities(account, closes[start:], equities[start:], modest)
    if is_quiet:
        note_equity(tally, least)
        return len(equities), False
    for offset in range(len(equities)):
        equity = int(equities[offset])
        note_equity(tally, equity)
        if equity > account.peak:
            account.peak = equity
            floor = _floor(desk)
        if equity <= floor or equity > MAX_VALUE:
            return offset + 1, True
    return len(equities), False


@compilable
def _floor(desk: Desk) -> int:
    """Return the highest equity that would trip a guard."""
    if not is_active(desk):
        return -NEVER
    return max(loss_floor(desk.account.peak, desk.terms.max_drawdown_pct), day_floor(desk))


@compilable
def _equity_range(account: Account, closes: Ints) -> tuple[int, int, bool]:
    """Return the least and the most equity at these closes, and whether the position `is_modest` at them all."""
    cash, position, qty_scale = account.cash, account.position, account.qty_scale
    if position == 0:
        return cash, cash, True
    lowest, highest = NEVER, 0
    for offset in range(len(closes)):
        lowest, highest = min(lowest, int(closes[offset])), max(highest, int(closes[offset]))
    modest = is_modest(position, qty_scale, highest)
    if modest:
        ends = modest_worth(position, qty_scale, lowest), modest_worth(position, qty_scale, highest)
    else:
        ends = signed_worth(position, qty_scale, lowest), signed_worth(position, qty_scale, highest)
    return cash + min(ends), cash + max(ends), modest


@compilable
def _fill_equities(account: Account, closes: Ints, equities: Ints, modest: bool) -> None:
    cash, position, qty_scale = account.cash, account.position, account.qty_scale
    if position == 0:
        for offset in range(len(equities)):
            equities[offset] = cash
    elif modest:
        for offset in range(len(equities)):
            equities[offset] = cash + modest_worth(position, qty_scale, int(closes[offset]))
    else:
        for offset in range(len(equities)):
            equities[offset] = cash + signed_worth(position, qty_scale, int(closes[offset]))

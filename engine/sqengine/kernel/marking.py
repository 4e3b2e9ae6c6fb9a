"""Marking equity at each close. Nearly every bar of a long run is spent here and nowhere else."""

from sqengine.kernel.codes import NEVER
from sqengine.kernel.gate import follows_break, passes_gate
from sqengine.kernel.guards import day_floor, is_active, loss_floor
from sqengine.kernel.jit import inlined
from sqengine.kernel.money import MAX_VALUE, equity_at
from sqengine.kernel.prefetching import prefetch
from sqengine.kernel.state import Account, Desk, Gate, Tally, Tape

# Only a bar that trades reads its open and volume, and waiting for them then took a tenth of a long run.
_LOOK_AHEAD = 64


@inlined
def mark_bars(desk: Desk, tape: Tape, first: int, last: int) -> tuple[int, bool]:
    """Mark from `first` as far as `last`, a close that trips a guard, or the bar before one that passes the gate.

    Return the last bar marked, and whether its close needs the guards.
    """
    account, tally = desk.account, desk.tally
    floor_today = day_floor(desk)
    index = first
    while True:
        # Between these two, a close sets no record and trips nothing.
        floor = max(loss_floor(account.peak, desk.terms.max_drawdown_pct), floor_today) if is_active(desk) else -NEVER
        ceiling = min(account.peak, tally.high_water, MAX_VALUE)
        index, ended = _coast(account, desk.gate, tape, index, last, max(tally.trough - 1, floor), ceiling)
        account.equity = tape.equity[index]
        account.peak = max(account.peak, account.equity)
        note_equity(tally, account.equity)
        guarded = account.equity <= floor or account.equity > MAX_VALUE
        if guarded or ended:
            break
        index += 1

    count = index + 1 - first
    account.last_close = tape.close[index]
    account.now_ms = tape.time_ms[index]
    account.bars_seen += count
    if not account.settled:
        tally.bars += count
        tally.bars_exposed += count if account.position != 0 else 0
        tally.last_ms, tally.last_close = account.now_ms, account.last_close
    return index, guarded


@inlined
def note_equity(tally: Tally, equity: int) -> None:
    if equity > tally.high_water:
        tally.high_water = tally.trough = equity
    elif equity < tally.trough:
        tally.trough = equity
        tally.max_drawdown = max(tally.max_drawdown, float(tally.high_water - equity) / float(tally.high_water))


@inlined
def _coast(account: Account, gate: Gate, tape: Tape, first: int, last: int, low: int, high: int) -> tuple[int, bool]:
    """Mark bars while equity stays over `low` and at most `high`. Return the last, and if the run has ended."""
    # Slices let the compiler see that no index is negative, and drop its checks.
    times, lows, highs = tape.time_ms[first : last + 1], tape.low[first : last + 1], tape.high[first : last + 1]
    closes, equities = tape.close[first : last + 1], tape.equity[first : last + 1]
    for offset in range(len(times) - 1):
        equities[offset] = equity = equity_at(account, int(closes[offset]))
        prefetch(tape.open, first + offset + _LOOK_AHEAD)
        prefetch(tape.volume, first + offset + _LOOK_AHEAD)
        next_ms = times[offset + 1]
        if follows_break(gate, times[offset], next_ms) or passes_gate(
            gate, next_ms, lows[offset + 1], highs[offset + 1]
        ):
            return first + offset, True
        if equity <= low or equity > high:
            return first + offset, False
    equities[-1] = equity_at(account, int(closes[-1]))
    return last, True

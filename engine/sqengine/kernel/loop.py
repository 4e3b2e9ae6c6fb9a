"""The account loop: one bar after another, in the order that the market rules give."""

from sqengine.kernel.conditions import FLAT, HOLDING
from sqengine.kernel.continuity import follow_on
from sqengine.kernel.exits import trail_stops
from sqengine.kernel.gate import follows_break, may_move_a_trail, passes_gate, reset_gate
from sqengine.kernel.guards import check_guards, halt_before_overflow, highest_safe_price, is_active
from sqengine.kernel.jit import Pass, compilable
from sqengine.kernel.marking import mark_bars
from sqengine.kernel.matching import match_inside, match_open
from sqengine.kernel.orders import expire
from sqengine.kernel.prefetching import prefetch
from sqengine.kernel.recording import has_room
from sqengine.kernel.rules import Decisions, Program, decide, is_dormant, stance
from sqengine.kernel.rungs import is_past_stop
from sqengine.kernel.state import Account, Candle, Desk, Tape
from sqfeeds.calendars import Sessions

_CHANGES_AHEAD = 4


@Pass
def run_bars(
    desk: Desk, program: Program, tape: Tape, decisions: Decisions, sessions: Sessions, index: int, at: int
) -> tuple[int, int]:
    """Run from fed bar `index` and decision bar `at`, and return where each got to.

    Each turn trades one bar and then only marks those after it, up to the next that could change anything.
    It stops early when the tables need more room, or when a backtest has ended in a halt.
    """
    account, gate = desk.account, desk.gate
    reset_gate(desk)
    gate.review_rules = True
    flat_change = holding_change = 0
    while index < len(tape.time_ms):
        if decisions.slots[at] == 2 * index:
            # The period's last bar is missing, so it closes before this one.
            at = _count_decisions(account, decisions, at, 2 * index)
            period_closed = True
        else:
            _open_bar(desk, tape, index, sessions)
            gate.review_rules = gate.review_rules and not is_dormant(program, decisions, at)
            if gate.review_rules:
                next_decision = at
            elif stance(account) == FLAT:
                flat_change, next_decision = _next_change(decisions, flat_change, at, FLAT)
            else:
                holding_change, next_decision = _next_change(decisions, holding_change, at, HOLDING)
            last = min((int(decisions.slots[next_decision]) - 1) // 2, len(tape.time_ms) - 1)
            winding_down = not account.settled and not is_active(desk)
            # The gate watches a ladder's stop, so a bar that closes past it is always a turn's first.
            trails = may_move_a_trail(gate, account.now_ms, tape.low[index], tape.high[index])
            closes_alone = trails or is_past_stop(desk.ladder, tape.close[index])
            index, guarded = mark_bars(desk, tape, index, index if closes_alone or winding_down else last)
            at = _count_decisions(account, decisions, at, 2 * index + 1)
            if guarded or closes_alone:
                _close_bar(desk, _candle(tape, index))
            period_closed = at > 0 and decisions.slots[at - 1] == 2 * index + 1
            index += 1
        if period_closed and (gate.review_rules or decisions.wakes[at - 1] & stance(account)):
            _run_rules(desk, program, decisions, at - 1)

        account.settled = account.position == 0 and not is_active(desk)
        if (account.settled and desk.terms.ends_on_halt) or not has_room(desk, len(program.rules)):
            break
    return index, at


@compilable
def _next_change(decisions: Decisions, change: int, at: int, wanted: int) -> tuple[int, int]:
    """Look on from a place in `changes` for a decision bar from `at` that wakes this stance. Return both."""
    while decisions.changes[change] < at or not decisions.wakes[decisions.changes[change]] & wanted:
        change += 1
        coming = decisions.changes[min(change + _CHANGES_AHEAD, len(decisions.changes) - 1)]
        prefetch(decisions.slots, coming)
        prefetch(decisions.atr, coming)
    return change, int(decisions.changes[change])


@compilable
def _open_bar(desk: Desk, tape: Tape, index: int, sessions: Sessions) -> None:
    gate = desk.gate
    previous_ms, now_ms = desk.account.now_ms, int(tape.time_ms[index])
    gate.previous_ms, desk.account.now_ms = previous_ms, now_ms
    if follows_break(gate, previous_ms, now_ms):
        follow_on(desk, sessions, int(tape.open[index]))
        reset_gate(desk)
    if passes_gate(gate, now_ms, tape.low[index], tape.high[index]) and not desk.output.muted:
        _trade_bar(desk, _candle(tape, index))


@compilable
def _candle(tape: Tape, index: int) -> Candle:
    return Candle(
        int(tape.open[index]),
        int(tape.high[index]),
        int(tape.low[index]),
        int(tape.close[index]),
        float(tape.volume[index]),
    )


@compilable
def _trade_bar(desk: Desk, bar: Candle) -> None:
    now_ms = desk.account.now_ms
    if bar.high >= desk.gate.high and bar.high > highest_safe_price(desk):
        halt_before_overflow(desk)
    expire(desk, now_ms)
    match_open(desk, bar)
    reset_gate(desk)
    if passes_gate(desk.gate, now_ms, bar.low, bar.high):
        match_inside(desk, bar)
        expire(desk, now_ms + desk.terms.bar_size_ms)
        reset_gate(desk)


@compilable
def _close_bar(desk: Desk, bar: Candle) -> None:
    trail_stops(desk, bar)
    if not desk.output.muted:
        check_guards(desk)
    reset_gate(desk)


@compilable
def _count_decisions(account: Account, decisions: Decisions, at: int, up_to_slot: int) -> int:
    """Count the decision bars that have closed by this slot, and return the first that has not."""
    first = at
    # Where each fed bar is a period, this guess saves the walk.
    guess = min(at + (up_to_slot - int(decisions.slots[at])) // 2, len(decisions.close))
    if guess > at and decisions.slots[guess] <= up_to_slot:
        at = guess
    while decisions.slots[at] <= up_to_slot:
        at += 1
    account.decisions += at - first
    if at > first and len(decisions.atr):
        account.atr = decisions.atr[at - 1]
    return at


@compilable
def _run_rules(desk: Desk, program: Program, decisions: Decisions, at: int) -> None:
    rows_before = desk.output.rows
    decide(desk, program, decisions, at)
    if desk.output.rows != rows_before:
        reset_gate(desk)

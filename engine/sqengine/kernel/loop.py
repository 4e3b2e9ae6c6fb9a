"""The account loop: one bar after another, in the order that the market rules give."""

from typing import NamedTuple

from sqengine.kernel.codes import NEVER
from sqengine.kernel.continuity import OUTAGE_MS, follow_on
from sqengine.kernel.exits import trail_stops
from sqengine.kernel.gate import reset_gate
from sqengine.kernel.guards import check_guards, equity_floor, halt_before_overflow, highest_safe_price, is_active
from sqengine.kernel.jit import Pass, compilable
from sqengine.kernel.matching import match_bar
from sqengine.kernel.money import MAX_VALUE, equity_at
from sqengine.kernel.orders import cancel_spent_exits, expire
from sqengine.kernel.recording import has_room
from sqengine.kernel.rules import Decisions, Program, decide
from sqengine.kernel.state import Account, Candle, Desk, Tally
from sqfeeds.bars import Floats, Ints
from sqfeeds.calendars import Sessions


class Tape(NamedTuple):
    """A block of fed bars, with the column that takes each one's closing equity."""

    time_ms: Ints
    open: Ints
    high: Ints
    low: Ints
    close: Ints
    volume: Floats
    equity: Ints


@Pass
def run_bars(
    desk: Desk, program: Program, tape: Tape, decisions: Decisions, sessions: Sessions, start: int, at: int
) -> tuple[int, int]:
    """Run from fed bar `start` and decision bar `at`, and return where each got to.

    It stops early when the tables need more room, or when a backtest has ended in a halt.
    """
    account, gate, tally = desk.account, desk.gate, desk.tally
    longest_step_ms = desk.terms.bar_size_ms + OUTAGE_MS
    reset_gate(desk)
    gate.review_rules = True
    for index in range(start, len(tape.time_ms)):
        closes_late = decisions.slots[at] == 2 * index
        if closes_late:
            _count_decision(account, decisions, at)
            _run_rules(desk, program, decisions, at)
            at += 1

        previous_ms, now_ms = account.now_ms, int(tape.time_ms[index])
        account.previous_ms, account.now_ms = previous_ms, now_ms
        follows_break = now_ms >= gate.day_end_ms or now_ms - previous_ms >= longest_step_ms
        touched = now_ms >= gate.due_ms or tape.low[index] <= gate.low or tape.high[index] >= gate.high
        if follows_break or touched:
            _trade_bar(desk, _candle(tape, index), sessions)

        closes_period = decisions.slots[at] == 2 * index + 1
        if closes_period:
            _count_decision(account, decisions, at)
        tape.equity[index] = equity = _mark(account, tally, int(tape.close[index]))
        if equity > account.peak:
            account.peak = equity
            gate.equity_floor = NEVER if equity > MAX_VALUE else equity_floor(desk)
        guarded = gate.trailing or equity <= gate.equity_floor
        if guarded:
            _close_bar(desk, _candle(tape, index))
        reviewed = closes_period and (decisions.changed[at] or gate.review_rules)
        if reviewed:
            _run_rules(desk, program, decisions, at)
        if closes_period:
            at += 1

        if closes_late or follows_break or touched or guarded or reviewed:
            account.settled = account.position == 0 and not is_active(desk)
            if (account.settled and desk.terms.ends_on_halt) or not has_room(desk, len(program.rules)):
                return index + 1, at
    return len(tape.time_ms), at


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
def _trade_bar(desk: Desk, bar: Candle, sessions: Sessions) -> None:
    follow_on(desk, sessions, bar.open)
    if not desk.output.muted:
        if bar.high > highest_safe_price(desk):
            halt_before_overflow(desk)
        expire(desk, desk.account.now_ms)
        cancel_spent_exits(desk)
        match_bar(desk, bar)
        expire(desk, desk.account.now_ms + desk.terms.bar_size_ms)
    reset_gate(desk)


@compilable
def _mark(account: Account, tally: Tally, close: int) -> int:
    equity = equity_at(account, close)
    account.equity = equity
    account.last_close = close
    account.bars_seen += 1
    if not account.settled:
        tally.bars += 1
        tally.bars_exposed += account.position != 0
        tally.last_ms = account.now_ms
        tally.last_close = close
        note_equity(tally, equity)
    return equity


@compilable
def note_equity(tally: Tally, equity: int) -> None:
    if equity > tally.high_water:
        tally.high_water = tally.trough = equity
    elif equity < tally.trough:
        tally.trough = equity
        tally.max_drawdown = max(tally.max_drawdown, float(tally.high_water - equity) / float(tally.high_water))


@compilable
def _close_bar(desk: Desk, bar: Candle) -> None:
    trail_stops(desk, bar)
    if not desk.output.muted:
        check_guards(desk)
    reset_gate(desk)


@compilable
def _count_decision(account: Account, decisions: Decisions, at: int) -> None:
    account.decisions += 1
    account.atr = decisions.atr[at]


@compilable
def _run_rules(desk: Desk, program: Program, decisions: Decisions, at: int) -> None:
    rows_before = desk.output.rows
    decide(desk, program, decisions, at)
    if desk.output.rows != rows_before:
        reset_gate(desk)

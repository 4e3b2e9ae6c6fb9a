"""Running a strategy's rules when a decision bar closes."""

import math
from enum import IntEnum, auto
from typing import NamedTuple

from sqengine.kernel.codes import Action, Cause, Kind
from sqengine.kernel.conditions import EQUAL_WITHIN, FALSE, FLAT, HOLDING, NEITHER, TRUE, Edge, Truths, on_edge, side_of
from sqengine.kernel.exits import record_exits, set_stop
from sqengine.kernel.guards import halt, is_active, placing_block
from sqengine.kernel.jit import compilable
from sqengine.kernel.money import HUNDRED_PCT, loose_position
from sqengine.kernel.orders import cancel_all, draft, place, place_close, resting_entries
from sqengine.kernel.recording import record, record_figures
from sqengine.kernel.records import Record, Table
from sqengine.kernel.state import Account, Desk, Order, Rule, RuleMemory
from sqfeeds.bars import Floats, Ints


class Test(IntEnum):
    COLUMN = 0
    ALL = auto()
    ANY = auto()
    NOT = auto()
    IS_OPEN = auto()
    IS_FLAT = auto()
    UNREALIZED_PCT = auto()
    AGE_BARS = auto()


class Node(Record):
    """One condition. Its parts follow it in the table, up to index `end`."""

    test: Test
    end: int
    column: int
    edge: Edge
    value: float
    truth: int


class NodeMemory(Record):
    side: int
    position: int  # which of the book's positions `side` was measured on


class Program(NamedTuple):
    """A strategy as tables, exits before entries."""

    rules: Table[Rule]
    orders: Table[Order]
    nodes: Table[Node]
    rule_memory: Table[RuleMemory]
    node_memory: Table[NodeMemory]


class Decisions(NamedTuple):
    """The decision bars that close within a block of fed bars."""

    slots: Ints  # 2 * i + 1 closes with fed bar i, 2 * i just before it; one more at the end is never reached
    close: Ints
    atr: Floats  # empty for a book that never asks for it
    truths: Truths  # a row for each market trigger
    wakes: Truths  # the stances in which those could newly make a rule act; one more at the end has both
    changes: Ints  # where `wakes` is not 0
    unrealized_pct: Floats  # these two are written here, for the signal to quote
    age_bars: Floats


@compilable
def stance(account: Account) -> int:
    return FLAT if loose_position(account) == 0 else HOLDING


@compilable
def stances_for(rule: Rule) -> int:
    """Return the stances in which a rule may act."""
    on_position = rule.action == Action.CLOSE or rule.action == Action.REDUCE or rule.action == Action.MOVE_STOP
    return (0 if on_position else FLAT) | (0 if rule.only_when_flat else HOLDING)


@compilable
def is_dormant(program: Program, decisions: Decisions, at: int) -> bool:
    """Say whether it is plain that deciding on this bar would do nothing, whatever the account holds."""
    dormant = at < len(decisions.close)
    for index in range(len(program.nodes) if dormant else 0):
        node = program.nodes[index]
        is_false = node.test == Test.COLUMN and decisions.truths[node.column, at] != TRUE
        dormant &= is_false or node.test == Test.ALL or node.test == Test.ANY
    for index in range(len(program.rules)):
        dormant &= program.rule_memory[index].blocked_by == Cause.NONE
    return dormant


@compilable
def decide(desk: Desk, program: Program, decisions: Decisions, at: int) -> None:
    desk.gate.review_rules = False
    _evaluate(desk, program, decisions, at)
    for index in range(len(program.rules)):
        if program.nodes[program.rules[index].root].truth != TRUE:
            program.rule_memory[index].blocked_by = Cause.NONE
        elif is_active(desk) and not desk.output.muted and _is_free(desk, program, index):
            _act(desk, program, index, at, int(decisions.close[at]))
        # A spell of blocking ends when the block is lifted or the condition lapses, and neither is a change.
        desk.gate.review_rules |= program.rule_memory[index].blocked_by != Cause.NONE


@compilable
def _evaluate(desk: Desk, program: Program, decisions: Decisions, at: int) -> None:
    nodes = program.nodes
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        test = node.test
        if test == Test.COLUMN:
            node.truth = decisions.truths[node.column, at]
        elif test == Test.NOT:
            node.truth = TRUE - nodes[index + 1].truth
        elif test == Test.ALL or test == Test.ANY:
            truth = nodes[index + 1].truth
            part = nodes[index + 1].end
            while part < node.end:
                truth = min(truth, nodes[part].truth) if test == Test.ALL else max(truth, nodes[part].truth)
                part = nodes[part].end
            node.truth = truth
        elif test == Test.IS_OPEN or test == Test.IS_FLAT:
            node.truth = TRUE if (loose_position(desk.account) != 0) == (test == Test.IS_OPEN) else FALSE
        else:
            node.truth = _position_truth(desk, node, program.node_memory[index], decisions, at)


@compilable
def _position_truth(desk: Desk, node: Node, memory: NodeMemory, decisions: Decisions, at: int) -> int:
    account = desk.account
    figures = decisions.age_bars if node.test == Test.AGE_BARS else decisions.unrealized_pct
    if loose_position(account) == 0:
        figures[at] = math.nan
        return FALSE
    # These figures move with every bar, whatever the market's triggers do.
    desk.gate.review_rules = True
    oldest = desk.lots[0]
    if node.test == Test.AGE_BARS:
        figure = float(account.decisions - oldest.decisions_before)
    else:
        move = decisions.close[at] / desk.gate.mean_entry - 1
        # A tolerance that is relative to the gain would be none at all at break-even.
        figure = 0.0 if abs(move) <= EQUAL_WITHIN else move * 100 * oldest.side
    figures[at] = figure
    previous = memory.side if memory.position == account.positions_opened else NEITHER
    memory.side = side_of(figure, node.value)
    memory.position = account.positions_opened
    return on_edge(node.edge, previous, memory.side)


@compilable
def _is_free(desk: Desk, program: Program, index: int) -> bool:
    """Say whether a rule whose condition holds has anything to do, and may do it."""
    account, rule, memory = desk.account, program.rules[index], program.rule_memory[index]
    if memory.fires >= rule.max_fires or not stances_for(rule) & stance(account):
        return False
    if rule.only_when_flat and resting_entries(desk) != 0:
        return False
    # Before the first fed bar, a decision bar can only be the unfinished end of the warm-up.
    warming = account.bars_seen == 0 or (rule.needs_atr and math.isnan(account.atr))
    if warming or account.decisions <= memory.silent_until:
        desk.gate.review_rules = True
        return False
    return True


@compilable
def _act(desk: Desk, program: Program, index: int, at: int, close: int) -> None:
    rule, memory, order = program.rules[index], program.rule_memory[index], program.orders[index]
    is_entry = rule.action == Action.BUY or rule.action == Action.SELL
    if is_entry and _is_blocked(desk, memory, order, at, close):
        return
    _record_signal(desk, index, at, close)
    memory.fires += 1
    memory.silent_until = desk.account.decisions + rule.cooldown_bars
    if is_entry:
        desk.orders[desk.account.order_count] = order
        draft(desk).atr = desk.account.atr if rule.needs_atr else 0.0
        draft(desk).active_ms = desk.account.now_ms + 1
        place(desk, desk.account.day)
    elif rule.action == Action.MOVE_STOP:
        for lot_index in range(desk.account.lot_count):
            set_stop(desk.lots[lot_index], order.stop_type, order.stop_value, desk.account.atr)
            record_exits(desk, desk.lots[lot_index], Cause.RULE, index)
    elif rule.action == Action.CANCEL_ALL:
        cancel_all(desk, Cause.RULE)
    elif rule.action == Action.HALT:
        halt(desk, Cause.RULE, 0)
    else:
        place_close(desk, index, order.size_value, Cause.RULE)


@compilable
def _is_blocked(desk: Desk, memory: RuleMemory, order: Order, at: int, close: int) -> bool:
    """Hold an entry to the guards. A blocked reversal still closes the other side."""
    account = desk.account
    cause, figure, bound = placing_block(desk, account.state, order.side, account.day, 0)
    if cause != Cause.NONE:
        if account.position * order.side < 0:
            _record_signal(desk, order.rule, at, close)
            place_close(desk, order.rule, HUNDRED_PCT, Cause.RULE)
        # A condition can hold for thousands of bars, so one spell of blocking is one event.
        if cause != memory.blocked_by:
            row = record(desk, Kind.REJECTION, cause)
            row.rule = order.rule
            row.side = order.side
            record_figures(row, figure, bound)
    memory.blocked_by = cause
    return cause != Cause.NONE


@compilable
def _record_signal(desk: Desk, rule: int, at: int, close: int) -> None:
    row = record(desk, Kind.SIGNAL, Cause.NONE)
    row.rule = rule
    row.price = close
    row.figure = at

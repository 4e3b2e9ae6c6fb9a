"""A strategy's rules, laid out as the kernel's tables."""

from collections import defaultdict
from typing import Any, NamedTuple

from sqengine.kernel import state
from sqengine.kernel.codes import LONG, NEVER, SHORT, Action, Cause, Intent
from sqengine.kernel.conditions import Edge
from sqengine.kernel.money import HUNDRED_PCT
from sqengine.kernel.rules import Node, NodeMemory, Program, Test, stances_for
from sqengine.strategy.document import AllOf, Condition, Enter, MoveStop, Not, Reduce, Rule, Strategy, parts_of
from sqengine.strategy.forms import uses_atr
from sqengine.strategy.triggers import MarketTrigger, Trigger
from sqengine.strategy.triggers.position import PositionFigure
from sqengine.trading.encoding import exit_fields, market_order
from sqfeeds.fixed import to_fixed
from sqfeeds.times import DAY_MS

ATR_PERIOD = 14
WARMUP_MULTIPLE = 10

# By a trigger's column and whether it is negated: the stances in which a rule that uses it so may act.
Heeded = defaultdict[tuple[int, bool], int]


class Rulebook(NamedTuple):
    rules: list[Rule]
    triggers: list[MarketTrigger]  # one for each row of `Decisions.truths`
    heeded: Heeded
    program: Program
    needs_atr: bool
    bars_needed: int

    def warmup_periods(self, period_ms: int) -> int:
        """Return how many decision bars of history the indicators should see before the first that counts."""
        whole_day = DAY_MS // period_ms + 1 if any(trigger.spans_the_day for trigger in self.triggers) else 0
        # Even a book with no indicator needs a last close, to judge its first bar and its ladder by.
        return max(WARMUP_MULTIPLE * self.bars_needed, whole_day, 1)

    def saved(self) -> dict[str, Any]:
        program = self.program
        return {
            "rules": {rule.id: program.rule_memory[index].saved() for index, rule in enumerate(self.rules)},
            "position_triggers": [memory.saved() for memory in self._position_memories()],
        }

    def load(self, saved: dict[str, Any]) -> None:
        for index, rule in enumerate(self.rules):
            self.program.rule_memory[index].load(saved["rules"][rule.id])
        for memory, fields in zip(self._position_memories(), saved["position_triggers"], strict=True):
            memory.load(fields)

    def _position_memories(self) -> list[NodeMemory]:
        nodes, memories = self.program.nodes, self.program.node_memory
        return [memories[at] for at in range(len(nodes)) if nodes[at].test in (Test.UNREALIZED_PCT, Test.AGE_BARS)]


def compile_rules(strategy: Strategy | None) -> Rulebook:
    """Lay out a strategy. A direct book has no rules, but any of its orders may ask for ATR."""
    rules = strategy.in_running_order() if strategy else []
    triggers: list[MarketTrigger] = []
    heeded: Heeded = defaultdict(int)
    nodes: list[dict[str, float]] = []
    settings, orders = state.Rule.table(len(rules)), state.Order.table(len(rules))
    for index, rule in enumerate(rules):
        setting, action = settings[index], rule.then
        setting.action = Action[action.action.upper()]
        setting.root = len(nodes)
        setting.only_when_flat = rule.only_when_flat
        setting.needs_atr = uses_atr(getattr(action, "stop", None), getattr(action, "target", None))
        setting.cooldown_bars = rule.cooldown_bars
        setting.max_fires = rule.max_fires or NEVER
        orders[index] = _order_of(rule, index)
        for use in _add_nodes(rule.when, nodes, triggers):
            heeded[use] |= stances_for(setting)
    table = Node.table(len(nodes))
    for index, fields in enumerate(nodes):
        table[index] = Node.new(**fields)
    program = Program(settings, orders, table, state.RuleMemory.table(len(rules)), NodeMemory.table(len(nodes)))
    needs_atr = not strategy or any(settings[index].needs_atr for index in range(len(rules)))
    bars_needed = max([ATR_PERIOD + 1 if needs_atr else 0, *(trigger.bars_needed() for trigger in triggers)])
    return Rulebook(rules, triggers, heeded, program, needs_atr, bars_needed)


def _order_of(rule: Rule, index: int) -> state.Order:
    action = rule.then
    if isinstance(action, Enter):
        order = market_order(LONG if action.action == "buy" else SHORT, action.size, action.stop, action.target)
        order.intent = Intent.REVERSE
    else:
        order = state.Order.new(size_value=to_fixed(action.pct) if isinstance(action, Reduce) else HUNDRED_PCT)
    if isinstance(action, MoveStop):
        order.stop_type, order.stop_value = exit_fields(action.stop)
    order.rule = index
    order.exit_reason = Cause.RULE
    return order


def _add_nodes(
    condition: Condition, nodes: list[dict[str, float]], triggers: list[MarketTrigger], negated: bool = False
) -> list[tuple[int, bool]]:
    """Return the column of each market trigger in the condition, and whether it is negated there."""
    node: dict[str, float] = {}
    nodes.append(node)
    columns = []
    if isinstance(condition, MarketTrigger):
        if condition not in triggers:
            triggers.append(condition)
        node.update(test=Test.COLUMN, column=(column := triggers.index(condition)))
        columns.append((column, negated))
    elif isinstance(condition, Trigger):
        node.update(test=Test[condition.trigger.removeprefix("pos.").upper()])
        if isinstance(condition, PositionFigure):
            node.update(edge=Edge[condition.edge.upper()], value=float(condition.value))
    else:
        node.update(
            test=Test.NOT if isinstance(condition, Not) else Test.ALL if isinstance(condition, AllOf) else Test.ANY
        )
    for part in parts_of(condition):
        columns += _add_nodes(part, nodes, triggers, negated != isinstance(condition, Not))
    node.update(end=len(nodes))
    return columns

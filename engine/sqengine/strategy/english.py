"""A strategy in plain words, with every fact that affects what it does."""

from sqengine.phrases import counted, grouped
from sqengine.strategy.document import AllOf, Condition, Enter, MoveStop, Not, Reduce, Rule, Strategy, parts_of
from sqengine.strategy.forms import Guards, Size, Stop, Target, exit_amount
from sqengine.strategy.setup import Setup
from sqengine.strategy.triggers import IsFlat, IsOpen, Trigger
from sqfeeds.symbols import is_crypto, quote_currency

_SIZES = {
    "equity_pct": "with {}% of equity",
    "cash_pct": "with {}% of buying power",
    "risk_pct": "so that the stop risks {}% of equity",
    "risk_amount": "so that the stop risks {} {currency}",
    "notional": "with {} {currency}",
    "qty": "with a quantity of {}",
}
_EXITS = {
    "pct": "{}% {way} entry",
    "by": "{} {way} entry",
    "atr": "{} × ATR(14) {way} entry",
    "price": "at {}",
    "rr": "at {} × the stop's distance",
    "trail_pct": "trailing {}% behind the best price",
    "trail_atr": "trailing {} × ATR(14) behind the best price",
}
_PLAIN_ACTIONS = {
    "close": "close the position",
    "cancel_all": "cancel every resting order",
    "halt": "close the position and halt the book",
}


def render_english(strategy: Strategy) -> str:
    """Return one line for the book, one for each rule in the order that they run, and one for the guards."""
    rules = [_rule(rule, strategy) for rule in strategy.in_running_order()]
    return "\n".join(filter(None, [_book(strategy), *rules, _guards(strategy.guards)]))


def _book(strategy: Strategy) -> str:
    costs = Setup.of(strategy).full_costs()
    text = (
        f"{strategy.name}: trades {strategy.symbol} with {grouped(strategy.capital)} "
        f"{quote_currency(strategy.symbol)}, deciding at the close of each {strategy.timeframe} bar"
    )
    if not is_crypto(strategy.symbol):
        text += " in extended hours" if strategy.extended_hours else " in regular hours"
    text += f". Costs: {grouped(costs.fee_bps)} bp fee, {grouped(costs.slippage_bps)} bp slippage."
    return text + (f" Quantities are in steps of {grouped(strategy.qty_step)}." if strategy.qty_step else "")


def _rule(rule: Rule, strategy: Strategy) -> str:
    sentences = [f"When {_condition(rule.when)}, {_action(rule, quote_currency(strategy.symbol))}."]
    if rule.only_when_flat:
        sentences.append("Only while flat.")
    elif _can_add_lots(rule, strategy):
        sentences.append("Firing again adds to the position.")
    if rule.cooldown_bars:
        sentences.append(f"Then wait {counted(rule.cooldown_bars, 'bar')}.")
    if rule.max_fires:
        sentences.append(f"At most {counted(rule.max_fires, 'time')}.")
    if rule.then.reason:
        sentences.append(f"Reason: {rule.then.reason.rstrip('.')}.")
    return " ".join(sentences)


def _can_add_lots(rule: Rule, strategy: Strategy) -> bool:
    return (
        isinstance(rule.then, Enter)
        and _truth_while_open(rule.when) is not False
        and 1 not in (rule.max_fires, strategy.guards.max_open_positions)
    )


def _truth_while_open(condition: Condition) -> bool | None:
    """Return what a condition says whenever a position is open, or None where that depends on the market."""
    if isinstance(condition, Trigger):
        return isinstance(condition, IsOpen) if isinstance(condition, IsOpen | IsFlat) else None
    truths = {_truth_while_open(part) for part in parts_of(condition)}
    if isinstance(condition, Not):
        return None if None in truths else False in truths
    deciding = not isinstance(condition, AllOf)
    return deciding if deciding in truths else None if None in truths else not deciding


def _condition(condition: Condition, nested: bool = False) -> str:
    if isinstance(condition, Trigger):
        return condition.english()
    parts = [_condition(part, nested=True) for part in parts_of(condition)]
    if isinstance(condition, Not):
        text = f"it is not so that {parts[0]}"
    else:
        text = (" and " if isinstance(condition, AllOf) else " or ").join(parts)
    return f"({text})" if nested else text


def _action(rule: Rule, currency: str) -> str:
    action = rule.then
    if isinstance(action, Reduce):
        return f"close {grouped(action.pct)}% of the position"
    if isinstance(action, MoveStop):
        return f"set each lot's stop {_exit(action.stop, 'on the losing side of')}"
    if not isinstance(action, Enter):
        return _PLAIN_ACTIONS[action.action]
    side, losing, winning = ("long", "below", "above") if action.action == "buy" else ("short", "above", "below")
    parts = [f"go {side} {_size(action.size, currency)}"]
    if action.stop:
        parts.append(f"stop {_exit(action.stop, losing)}")
    if action.target:
        parts.append(f"target {_exit(action.target, winning)}")
    return ", ".join(parts)


def _size(size: Size, currency: str) -> str:
    return _SIZES[size.type].format(grouped(size.value), currency=currency)


def _exit(form: Stop | Target, way: str) -> str:
    return _EXITS[form.type].format(grouped(exit_amount(form)), way=way)


def _guards(guards: Guards) -> str:
    sentences = []
    if guards.max_drawdown_pct:
        sentences.append(f"Halt the book at {grouped(guards.max_drawdown_pct)}% under its peak equity.")
    if guards.daily_loss_limit_pct:
        sentences.append(f"After losing {grouped(guards.daily_loss_limit_pct)}% in a day, enter no more that day.")
    if guards.max_trades_per_day:
        sentences.append(f"Enter at most {counted(guards.max_trades_per_day, 'time')} a day.")
    if guards.max_open_positions:
        sentences.append(f"Hold at most {counted(guards.max_open_positions, 'lot')}.")
    return " ".join(sentences)

"""A strategy in plain words."""

import copy

import pytest

from sqengine import validate
from tests.engine.books import ALWAYS, close_is, form, rule, strategy
from tests.engine.scenarios import random_scenario


def english(*rules, **fields):
    return validate(strategy(*rules, **fields)).english


def test_a_whole_strategy_reads_in_running_order():
    dip = {"trigger": "rsi.level", "period": 14, "value": 30, "edge": "crosses_below"}
    when = {"all": [dip, {"any": [close_is("is_above", 1500), {"not": {"trigger": "pos.is_open"}}]}]}
    entry = rule(when, "sell", size=form("risk_pct", 1), stop=form("atr", 2), target=form("pct", 5), cooldown_bars=1)
    guards = {"max_drawdown_pct": 20, "daily_loss_limit_pct": 2.5, "max_trades_per_day": 3, "max_open_positions": 2}
    leave = rule(close_is("is_below", 900), "reduce", pct=50, max_fires=2)
    assert english(entry, leave, name="Fade", symbol="SPY", guards=guards, costs={}).splitlines() == [
        "Fade: trades SPY with 10,000 USD, deciding at the close of each 1m bar in regular hours. "
        "Costs: 0 bp fee, 2 bp slippage.",
        "When the close is below 900, close 50% of the position. At most 2 times.",
        "When RSI(14) crosses below 30 and (the close is at or above 1,500 or (it is not so that a position is open)), "
        "go short so that the stop risks 1% of equity, stop 2 × ATR(14) above entry, target 5% below entry. "
        "Firing again adds to the position. Then wait 1 bar.",
        "Halt the book at 20% under its peak equity. After losing 2.5% in a day, enter no more that day. "
        "Enter at most 3 times a day. Hold at most 2 lots.",
    ]


@pytest.mark.parametrize(
    ("entry", "guards", "adds"),
    [
        (rule(ALWAYS, "buy"), {}, True),
        (rule({"any": [ALWAYS, {"trigger": "pos.is_flat"}]}, "buy"), {}, True),
        (rule({"all": [ALWAYS, {"trigger": "pos.is_flat"}]}, "buy"), {}, False),
        (rule({"all": [ALWAYS, {"all": [{"not": {"trigger": "pos.is_open"}}]}]}, "buy"), {}, False),
        (rule(ALWAYS, "buy", only_when_flat=True), {}, False),
        (rule(ALWAYS, "buy", max_fires=1), {}, False),
        (rule(ALWAYS, "buy"), {"max_open_positions": 1}, False),
    ],
)
def test_it_says_when_an_entry_can_add_lots(entry, guards, adds):
    assert ("adds to the position" in english(entry, guards=guards)) == adds


def numbers_in(data):
    for name, value in data.items() if isinstance(data, dict) else enumerate(data):
        if isinstance(value, dict | list):
            yield from numbers_in(value)
        elif type(value) in (int, float):
            yield data, name


@pytest.mark.parametrize("seed", range(25))
def test_every_number_in_a_strategy_shows_in_its_english(seed):
    rules, fields, _, _ = random_scenario(seed, direct=False, count=1)
    document = copy.deepcopy(strategy(*rules, guards=fields["guards"], qty_step=1))
    before = validate(document).english
    assert before
    for parent, name in list(numbers_in(document)):
        parent[name] += 1
        assert validate(document).english != before, name
        parent[name] -= 1

"""What holds for any strategy, any commands and any bars."""

from collections import Counter
from decimal import ROUND_FLOOR, Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqengine.kernel import loop
from sqengine.kernel.codes import Action, ExitType, Kind, SizeType
from sqengine.strategy.triggers import TRIGGERS
from sqengine.trading import trader as trader_module
from sqfeeds.bars import Bars
from sqfeeds.fixed import ONE, to_decimal
from tests.engine.books import ALWAYS, Book, at, form, rule
from tests.engine.scenarios import Scenario, random_bars, random_scenario, scenarios

UNIT = Decimal("0.00000001")

cut_points = st.sets(st.integers(1, 119), min_size=1, max_size=12)
quick = settings(max_examples=30)


def outcome(book):
    return book.events, book.marks, book.metrics, book.checkpoint()


def test_generated_scenarios_trade_and_cover_the_engine():
    played = [(each, each.play()) for seed in range(90) for each in [random_scenario(seed, direct=seed % 4 == 0)]]
    assert sum(len(book.trades) >= 3 for _, book in played) >= 30
    events = [event for _, book in played for event in book.events]
    assert {event["kind"] for event in events} >= {kind.name.lower() for kind in Kind} - {"possible_split"}
    assert {event["action"] for event in events if "action" in event} == {each.name.lower() for each in Action}
    sides = Counter(trade["side"] for _, book in played for trade in book.trades)
    assert min(sides["long"], sides["short"]) >= 100
    rungs = [event for event in events if event.get("rung")]
    assert {event["kind"] for event in rungs} == {"order", "fill", "rejection", "cancel"}
    assert {event["side"] for event in rungs if event.get("exit_reason") == "rung"} == {"buy", "sell"}
    written = str([each.rules for each, _ in played])
    forms = {each.name.lower() for each in (*ExitType, *SizeType)} - {"none", "position_pct"}
    assert [name for name in (*TRIGGERS, *forms, "all", "any", "not") if repr(name) not in written] == []


@quick
@given(scenarios, cut_points)
def test_bars_give_the_same_result_whole_in_chunks_and_one_by_one(scenario, cuts):
    whole = outcome(scenario.play())
    assert outcome(scenario.play(cuts)) == whole
    assert outcome(scenario.play(range(len(scenario.bars)))) == whole


@quick
@given(scenarios, st.integers(1, 50))
def test_the_size_of_a_block_changes_nothing(scenario, block):
    whole = outcome(scenario.play())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trader_module, "BLOCK_BARS", block)
        assert outcome(scenario.play()) == whole


@quick
@given(scenarios, cut_points)
def test_a_restart_changes_nothing(scenario, cuts):
    assert outcome(scenario.play(cuts, between=Book.restart)) == outcome(scenario.play())


@quick
@given(scenarios, cut_points)
def test_catching_up_from_the_last_event_changes_nothing(scenario, restarts):
    book = scenario.open()
    checkpoint, since = book.checkpoint(), 0
    for index in range(len(scenario.bars)):
        count = len(book.events)
        if index in restarts:
            book.restart(checkpoint).trader.catch_up(scenario.bars[since:index])
        scenario.command(book, index)
        if len(book.advance(scenario.bars[index : index + 1]).events) > count:
            checkpoint, since = book.checkpoint(), index + 1
    assert outcome(book) == outcome(scenario.play())


@quick
@given(scenarios, st.integers(1, 119), st.sampled_from([0.5, 0.97, 1.03, 2]))
def test_later_bars_never_change_earlier_events(scenario, kept, factor):
    bars = scenario.bars
    factors = np.where(np.arange(len(bars)) < kept, 1, factor)
    prices = (column / ONE * factors for column in (bars.open, bars.high, bars.low, bars.close))
    changed = Bars.from_arrays(bars.time_ms, *prices, bars.volume * factors, size_ms=bars.size_ms)
    earlier = {index: commands for index, commands in scenario.commands.items() if index < kept}
    past = scenario._replace(bars=bars[:kept], commands=earlier).play()
    for future in (bars, changed):
        book = scenario._replace(bars=future).play()
        assert (book.events[: len(past.events)], book.marks[:kept]) == (past.events, past.marks)


@quick
@given(scenarios)
def test_cash_position_equity_and_trades_add_up_from_the_fills(scenario):
    book = scenario.play()
    fills, fee_rate = book.of("fill"), Decimal(str(scenario.fields["costs"]["fee_bps"])) / 10_000
    cash, position, lots = Decimal(10_000), Decimal(0), Counter()
    for time_ms, equity, close in book.marks:
        for fill in (fill for fill in fills if fill["time_ms"] == time_ms):
            qty, price, fee = (Decimal(fill[name]) for name in ("qty", "price", "fee"))
            bought = qty if fill["side"] == "buy" else -qty
            assert 0 <= fee - qty * price * fee_rate < 2 * UNIT
            cash += (-bought * price).quantize(UNIT, ROUND_FLOOR) - fee
            position += bought
            lots.update(
                {trade["lot_id"]: -Decimal(trade["qty"]) for trade in fill.get("trades", ())} or {fill["lot_id"]: qty}
            )
            assert position <= 0 or cash >= 0
        assert to_decimal(equity) == cash + (position * to_decimal(close)).quantize(UNIT, ROUND_FLOOR)
    view = book.view
    assert (view.cash, view.fees) == (cash, sum(Decimal(fill["fee"]) for fill in fills))
    assert {lot.lot_id: lot.qty for lot in view.positions} == {name: qty for name, qty in lots.items() if qty}
    assert sum(lot.qty if lot.side == "long" else -lot.qty for lot in view.positions) == position
    assert view.realized_pnl == sum(Decimal(trade["pnl"]) for trade in book.trades)
    unrealized = sum(lot.unrealized_pnl for lot in view.positions)
    assert abs(10_000 + view.realized_pnl + unrealized - view.equity) <= len(view.positions) * UNIT


@quick
@given(scenarios)
def test_every_fill_before_costs_lies_within_its_bar(scenario):
    book = scenario._replace(fields=scenario.fields | {"costs": {"slippage_bps": 0}}).play()
    ranges = {bar.time_ms: (to_decimal(bar.low), to_decimal(bar.high)) for bar in scenario.bars}
    for fill in book.of("fill"):
        low, high = ranges[fill["time_ms"]]
        assert low <= Decimal(fill["price"]) <= high


def play_with_no_spare_room(scenario):
    """Play with each table cut to what `room_needed` asks for, so that Python refuses any index past that."""

    def exactly(table, length):
        cut = np.zeros(length, table.dtype)
        cut[: len(table)] = table[:length]
        return cut

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trader_module, "grown", exactly)
        # The loop then hands back after every turn, for the tables to be cut again.
        patch.setattr(loop, "has_room", lambda desk, rule_count: False)
        return scenario.play()


@quick
@given(scenarios)
def test_the_room_asked_for_is_always_enough(scenario):
    assert outcome(play_with_no_spare_room(scenario)) == outcome(scenario.play())


@pytest.mark.parametrize("actions", [["move_stop"] * 9, ["buy", "sell"] * 4, ["reduce", "cancel_all"] * 4])
def test_the_room_asked_for_is_enough_for_the_busiest_rules(actions):
    terms = {
        "move_stop": {"stop": at(1)},
        "reduce": {"pct": 1},
        "sell": {"stop": at(1)},
        "buy": {"target": form("by", 50)},
    }
    rules = [
        rule(ALWAYS, action, id=str(index), **terms.get(action, {}))
        for index, action in enumerate(["buy"] * 3 + actions)
    ]
    scenario = Scenario(rules, {"timeframe": "2m", "bar_size": "1m"}, random_bars(1, 20, missing=0.4), {})
    book = play_with_no_spare_room(scenario)
    assert len(book.events) > 200
    assert outcome(book) == outcome(scenario.play())

"""When each trigger holds."""

import pytest

from sqengine import backtest
from sqengine.strategy.triggers import TRIGGERS, catalogue
from tests.engine.books import ALWAYS, Book, close_is, form, rule, strategy
from tests.engine.scenarios import random_bars

NEVER = {"not": ALWAYS}
WARMING = {"trigger": "rsi.level", "period": 50, "value": 0, "edge": "is_above"}


def watching(condition):
    """Return a rule that signals whenever the condition holds, and changes nothing."""
    return rule(condition, "cancel_all")


def holds_on(condition, *bars):
    return Book(watching(condition)).feed(*bars).minutes("signal")


def trigger(name, **fields):
    return {"trigger": name, **fields}


@pytest.mark.parametrize(
    ("edge", "bars"),
    [("is_above", [0, 2, 3, 5]), ("is_below", [1, 4]), ("crosses_above", [2, 5]), ("crosses_below", [1, 4])],
)
def test_each_edge_counts_equal_as_above(edge, bars):
    assert holds_on(close_is(edge, 100), 101, 99, 100, 101, 99.99, 102) == bars


def test_values_within_a_billionth_are_equal():
    assert holds_on(close_is("is_below", 100), "99.99999991", "99.99999989") == [1]


def test_no_cross_fires_on_a_values_first_ready_bar():
    cross = trigger("ma.price_vs_ma", period=3, ma_type="sma", edge="crosses_above")
    assert holds_on(cross, 10, 9, 12, 13, 5, 20) == [5]


@pytest.mark.parametrize("average", ["sma", "ema", "wma"])
def test_a_flat_market_crosses_nothing(average):
    crosses = [trigger("ma.cross", period=3, slow=7, ma_type=average), trigger("macd.cross_signal")]
    any_cross = {"any": [each | {"edge": edge} for each in crosses for edge in ("crosses_above", "crosses_below")]}
    assert holds_on(any_cross, *["0.1234567"] * 60) == []


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ({"all": [ALWAYS, {"any": [NEVER, {"not": NEVER}]}, ALWAYS]}, True),
        ({"all": [{"any": [ALWAYS, NEVER]}, NEVER]}, False),
        ({"any": [{"all": [ALWAYS, NEVER]}, ALWAYS]}, True),
        (WARMING, False),
        ({"not": WARMING}, False),
        ({"not": {"not": WARMING}}, False),
        ({"any": [WARMING, ALWAYS]}, True),
        ({"all": [WARMING, ALWAYS]}, False),
        ({"not": {"all": [WARMING, ALWAYS]}}, False),
        ({"not": {"any": [WARMING, NEVER]}}, False),
        ({"not": {"all": [WARMING, NEVER]}}, True),
    ],
)
def test_nested_conditions_hold_only_whatever_a_warming_part_would_say(condition, holds):
    assert holds_on(condition, 100) == [0] * holds


def test_a_trigger_is_updated_even_while_its_neighbour_is_false():
    both = {"all": [close_is("is_above", 105), close_is("crosses_above", 100)]}
    assert holds_on(both, 99, 101, 106, 99, 106) == [4]


@pytest.mark.parametrize(
    ("edge", "band", "bars"),
    [("is_above", None, [2]), ("is_below", None, [4]), ("is_above", "middle", [2, 3]), ("is_below", "upper", [3, 4])],
)
def test_the_edge_picks_a_bollinger_band_unless_one_is_named(edge, band, bars):
    assert holds_on(trigger("bb.band", period=3, multiple=1, edge=edge, band=band), 10, 10, 16, 14, 5) == bars


def test_a_new_high_is_a_close_strictly_over_the_earlier_highs():
    assert holds_on(trigger("price.n_bar_high", period=2), "10/12/10/10", 11, 12, "12/20/12/12.01", 13, 13, 14) == [
        3,
        6,
    ]


def test_a_new_low_is_a_close_strictly_under_the_earlier_lows():
    assert holds_on(trigger("price.n_bar_low", period=2), "20/20/18/20", 19, 18, "18/18/9/17.99", 17, 17, 16) == [3, 6]


def test_consecutive_rises_are_broken_by_an_equal_close():
    assert holds_on(trigger("price.consecutive_up", period=2), 1, 2, 3, 4, 4, 5, 6) == [2, 3, 6]


def test_a_volume_spike_is_measured_on_earlier_bars_whose_mean_is_not_zero():
    book = Book(watching(trigger("volume.spike", period=2, multiple=2)))
    for volume in (0, 0, 10, 10, 19, 29):
        book.feed(100, volume=volume)
    assert book.minutes("signal") == [3, 5]


@pytest.mark.parametrize(
    "condition",
    [
        *(trigger(name, period=5, value=50, edge="is_above") for name in ("rsi.level", "stoch.level", "adx.level")),
        *(trigger(f"price.{name}", period=5) for name in ("n_bar_high", "n_bar_low", "consecutive_up")),
        trigger("ma.price_vs_ma", period=5, ma_type="ema", edge="is_above"),
        trigger("ma.cross", period=2, slow=5, ma_type="wma", edge="is_above"),
        trigger("macd.cross_signal", edge="is_above"),
        trigger("bb.band", period=5, multiple=2, edge="is_above"),
        trigger("volume.spike", period=5, multiple=2),
        ALWAYS,
    ],
    ids=lambda condition: condition["trigger"],
)
def test_a_trigger_is_ready_after_the_bars_that_it_says_it_needs(condition):
    bars = random_bars(1, 40)
    result = backtest(strategy(watching({"any": [condition, {"not": condition}]})), bars)
    assert result.events[0].time_ms == bars.time_ms[result.strategy.bars_needed() - 1]


def held_signals(book, *bars):
    book.feed(*bars)
    return [
        minute
        for minute, event in zip(book.minutes("signal"), book.of("signal"), strict=True)
        if event["action"] == "cancel_all"
    ]


@pytest.mark.parametrize(
    ("condition", "bars"),
    [
        (trigger("pos.is_open"), [1, 2, 3]),
        (trigger("pos.is_flat"), [0, 4]),
        (trigger("pos.age_bars", value=2, edge="is_above"), [2, 3]),
        (trigger("pos.age_bars", value=2, edge="is_below"), [1]),
        (trigger("pos.age_bars", value=1, edge="crosses_above"), [1]),
        (trigger("pos.unrealized_pct", value=4, edge="is_above"), [2]),
        (trigger("pos.unrealized_pct", value=4, edge="crosses_below"), [1, 3]),
    ],
)
def test_position_triggers_are_neither_above_nor_below_while_flat(either_side, condition, bars):
    book = either_side(rule(ALWAYS, "buy", stop=form("by", 5), max_fires=1), watching(condition))
    assert held_signals(book, 100, 100, 104, 97, 90) == bars


def test_gain_is_measured_on_the_mean_entry_and_age_on_the_oldest_lot(either_side):
    figures = [trigger(name, value=0, edge="is_above") for name in ("pos.unrealized_pct", "pos.age_bars")]
    book = either_side(rule(ALWAYS, "buy", max_fires=2), watching({"all": figures})).feed(100, 98, 102, 105)
    assert book.of("signal")[-1]["values"] == pytest.approx({"open gain %": 5, "age in bars": 3})


def test_a_cross_can_fire_on_the_first_bar_of_each_position():
    book = Book(rule(ALWAYS, "buy"), rule(trigger("pos.age_bars", value=1, edge="crosses_above"), "close"))
    assert len(book.feed(100, 100, 100, 100).trades) == 2


def test_break_even_is_never_a_loss_by_float_noise(either_side):
    losing = trigger("pos.unrealized_pct", value=0, edge="is_below")
    book = either_side(rule(ALWAYS, "buy", size=form("notional", 137)), watching(losing))
    assert held_signals(book, *["43.21987653"] * 40) == []


def test_the_catalogue_lists_every_trigger_with_its_fields():
    entries = {entry["id"]: entry for entry in catalogue()}
    assert list(entries) == list(TRIGGERS)
    assert all(entry["summary"] for entry in entries.values())
    assert (set(entries["bb.band"]["requires"]), entries["bb.band"]["optional"]) == (
        {"period", "multiple", "edge"},
        ["band"],
    )

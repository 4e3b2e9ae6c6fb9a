"""The `backtest` call: its window, its warm-up and its reply."""

import pytest

from sqengine import backtest
from sqengine.kernel import jit
from sqfeeds.errors import Invalid
from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS
from tests.engine.books import ALWAYS, START, Book, bars_of, close_is, form, new_york, rule, strategy
from tests.engine.scenarios import random_bars, random_scenario

HOLD = rule(ALWAYS, "buy", size=form("equity_pct", 100), max_fires=1)
OVER_ITS_MEAN = {"trigger": "ma.price_vs_ma", "period": 2, "ma_type": "sma", "edge": "is_above"}


def signals(result):
    return [event for event in result.events if event.kind == "signal"]


@pytest.mark.parametrize("seed", range(8))
def test_a_backtest_gives_the_events_and_metrics_of_a_book_fed_the_same_bars(seed):
    rules, fields, bars, _ = random_scenario(seed, direct=False)
    book = Book(*rules, **fields).advance(bars)
    del fields["bar_size"]
    result = backtest(strategy(*rules, **fields), bars)
    assert [event.model_dump(exclude_unset=True, exclude={"seq"}) for event in result.events] == book.events
    assert result.metrics == book.metrics


def test_the_last_position_is_left_open_and_marked_at_the_last_close():
    metrics = backtest(strategy(HOLD), bars_of(100, 100, 110)).metrics
    assert (metrics.trades, metrics.open_lots, metrics.open_pnl, metrics.final_equity) == (0, 1, 1000, 11_000)


def test_a_halted_backtest_ends_with_the_bar_of_its_closing_fill():
    result = backtest(strategy(HOLD, guards={"max_drawdown_pct": 10}), bars_of(100, 100, 90, "85/99/85/95", 200))
    metrics = result.metrics
    assert (metrics.halt.time_ms, len(result.curve.time_ms)) == (START + 2 * MINUTE_MS, 4)
    assert (metrics.max_drawdown_pct, metrics.buy_and_hold_pct) == pytest.approx((15, -5))


def test_costs_override_the_documents_one_by_one():
    document = strategy(rule(ALWAYS, "buy"), costs={"fee_bps": 100, "slippage_bps": 100})
    fill = next(e for e in backtest(document, bars_of(100, 100), costs={"slippage_bps": 0}).events if e.kind == "fill")
    assert (fill.model_dump()["price"], fill.model_dump()["fee"]) == ("100", "1")


@pytest.mark.parametrize(("history", "count"), [((101, 99), 1), ((99, 101), 0)])
def test_warm_up_sets_cross_state_and_places_nothing(history, count):
    bars = bars_of(*history, 102)
    result = backtest(strategy(rule(close_is("crosses_above", 100), "buy")), bars[2:], warmup=[bars[:2]])
    assert (len(signals(result)), result.metrics.bars, result.metrics.open_lots) == (count, 1, 0)


def test_a_period_that_the_warm_up_left_unfinished_places_nothing():
    bars = bars_of(*[100] * 10)
    result = backtest(strategy(rule(ALWAYS, "buy"), timeframe="5m"), bars[5:], warmup=[bars[:3]])
    assert [signal.time_ms for signal in signals(result)] == [START + 9 * MINUTE_MS]


def test_warm_up_takes_no_bar_that_closes_after_the_start_and_no_time_twice():
    hours = bars_of(10, 999, size=HOUR_MS)
    quarters = bars_of(10, 10, 10, 10, 15, 15, 20, 20, size=HOUR_MS // 4)
    result = backtest(strategy(rule(OVER_ITS_MEAN, "buy"), timeframe="1h"), quarters[6:], warmup=[hours, quarters])
    assert [signal.values for signal in signals(result)] == [{"SMA(2)": 15}]
    assert result.reply("file").data.warmup_bars == 3


def test_warm_up_does_not_take_the_first_days_bar_for_being_stamped_at_midnight():
    days = bars_of(10, 20, 30, size=DAY_MS)
    result = backtest(strategy(rule(OVER_ITS_MEAN, "buy"), symbol="SPY", timeframe="1D"), days[1:], warmup=[days])
    assert [signal.values["SMA(2)"] for signal in signals(result)] == [15, 25]


def test_the_reply_says_what_was_run_and_what_to_doubt():
    slow = rule(OVER_ITS_MEAN | {"period": 50}, "close")
    document = strategy(rule(ALWAYS, "buy", size=form("qty", 999)), slow, symbol="SPY", timeframe="1D")
    data = backtest(document, bars_of(100, 100, 50, 50, 50, size=DAY_MS)).reply("file").data
    assert (data.bar_size, data.bars, data.ignored_bars, data.first_ms) == ("1D", 4, 1, new_york("2024-01-02 09:30"))
    split, refused, short = data.notes
    assert split.startswith("2024-01-04 opened at 50 after a close of 100.")
    assert refused.startswith("Entries refused: 3.")
    assert short.startswith("The indicators need 50 1D bars and got 4.")


def test_a_thinned_curve_keeps_its_ends_and_its_extremes():
    result = backtest(strategy(HOLD), random_bars(2, 3000))
    points, equity = result.reply("file").equity, result.curve.equity
    assert len(points) <= 1000
    assert [points[0].time_ms, points[-1].time_ms] == result.curve.time_ms[[0, -1]].tolist()
    assert {equity.min(), equity.max()} <= {int(point.equity * 10**8) for point in points}


@pytest.mark.parametrize(
    ("document", "bars", "code"),
    [
        (strategy(HOLD), [[100, 100]], "bad_bars"),
        (strategy(HOLD), bars_of(), "no_bars"),
        (strategy(HOLD, symbol="SPY"), bars_of(100, 100), "no_bars"),
        (strategy(HOLD, capital=0), bars_of(100, 100), "bad_value"),
    ],
)
def test_bad_input_is_refused_with_a_code(document, bars, code):
    with pytest.raises(Invalid) as refused:
        backtest(document, bars)
    assert refused.value.code == code


def test_an_unknown_choice_of_kernel_is_refused(monkeypatch):
    monkeypatch.setattr(jit._choice, "forced", False)
    monkeypatch.setenv("SQTUI_KERNEL", "fast")
    with pytest.raises(Invalid, match="auto, compiled or python"):
        backtest(strategy(HOLD), bars_of(100))


def test_a_process_that_must_keep_answering_has_the_kernel_compiled_elsewhere(monkeypatch):
    asked = []
    monkeypatch.setattr(jit, "_choice", jit._Choice())
    monkeypatch.setattr(jit, "is_cached", lambda: False)
    jit.never_wait_for_the_compiler(lambda: asked.append(True))
    jit.expect_bars(1_000_000)
    assert (asked, jit._choice.compiled) == ([True], False)
    monkeypatch.setattr(jit, "is_cached", lambda: True)
    jit.expect_bars(20_000)
    assert jit._choice.compiled

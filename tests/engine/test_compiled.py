"""The compiled kernel: against plain Python, and on long runs of real bars against an independent reading."""

import json
import random
from decimal import Decimal
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings

from sqengine import backtest, sweep
from sqengine.kernel import jit
from sqengine.kernel.money import CEILING, is_modest, modest_worth, scale, signed_worth
from sqengine.strategy.library import Library
from sqengine.strategy.templates import TEMPLATES
from sqengine.wire.requests import RenderRequest
from sqfeeds import read_bars
from sqfeeds.times import MINUTE_MS
from tests.engine.books import FREE, Book, form
from tests.engine.scenarios import scenarios
from tests.engine.walks import CROSSES, DAILY, walk

RUN_COUNT = 25

read_once = cache(read_bars)


@pytest.fixture(scope="module")
def runs(shared):
    return json.loads((shared / "cases" / "expected-backtests.json").read_text())


def near(text):
    return pytest.approx(Decimal(text), rel=Decimal("0.0001"))


def test_every_reference_run_is_tested(runs):
    assert len(runs) == RUN_COUNT


@pytest.mark.parametrize("index", range(RUN_COUNT))
def test_a_backtest_matches_its_reference(shared, runs, index):
    run = runs[index]
    document = json.loads((shared / "cases" / "strategies" / run["strategy"]).read_text()) | run["changes"]
    result = backtest(document, read_once(shared / "data" / run["bars"], symbol=document["symbol"]))

    metrics = result.metrics
    assert (metrics.trades, metrics.open_lots, metrics.halted) == (run["trades"], run["open_lots"], run["halted"])
    assert metrics.flag_counts.get("intrabar_ambiguous", 0) == run["ambiguous_exits"]
    assert metrics.final_equity == near(run["final_equity"])
    assert metrics.max_drawdown_pct == pytest.approx(run["max_drawdown_pct"], abs=0.01)
    sampled = result.trades[: len(run["first_trades"])] + result.trades[-1:]
    for trade, expected in zip(sampled, run["first_trades"] + run["last_trade"], strict=True):
        money = {name: near(expected[name]) for name in ("entry_price", "exit_price", "qty", "pnl")}
        assert trade.model_dump(include=set(expected)) == expected | money


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_at_its_defaults_trades_real_bars(shared, name):
    document = Library().render(name, RenderRequest()).strategy
    by_timeframe = {"1h": ("btcusdt_1h_2020_2023.csv", "BTC-USD"), "1D": ("spy_1d.csv", "SPY")}
    file, symbol = by_timeframe.get(document["timeframe"], ("spy_1m_2024_dst.csv", "SPY"))
    if name == "scaled":  # its default range suits this stock
        file, symbol, document["timeframe"] = "ibm_1d_unadjusted.csv", "IBM", "1D"
    assert backtest(document | {"symbol": symbol}, read_once(shared / "data" / file, symbol=symbol)).metrics.trades >= 3


def both_ways(play):
    compiled = play()
    with jit.running(compiled=False):
        return [(book.events, book.marks, book.metrics, book.checkpoint()) for book in (compiled, play())]


@settings(max_examples=80)
@given(scenarios)
def test_compiled_and_plain_python_agree(scenario):
    compiled, plain = both_ways(scenario.play)
    assert compiled == plain


@pytest.mark.parametrize("side", ["buy", "sell"])
@pytest.mark.parametrize("step", [None, "0.00000001", 10**10])
@pytest.mark.parametrize("first", ["0.00000001", "0.000004", 1, 10**9])
def test_nothing_wraps_at_the_limits(side, step, first):
    def play():
        book = Book(capital=10**9, qty_step=step, costs={"fee_bps": 1000, "slippage_bps": 1000})
        book.order(side=side, qty=10**18).order(side=side, size=form("risk_pct", 100), stop_loss=form("by", "1e-8"))
        book.order(side=side, size=form("equity_pct", 100), stop_loss=form("by", 10**9), take_profit=form("rr", 1000))
        return book.feed(first, f"{first}/{10**9}/0.00000001/{first}", 10**9, "0.00000001")

    compiled, plain = both_ways(play)
    assert compiled == plain


def scale_all(cases, results):
    for index in range(len(cases)):
        value, times, over, round_up = cases[index, 0], cases[index, 1], cases[index, 2], cases[index, 3] == 1
        results[index] = scale(value, times, over, round_up)


def test_compiled_scaling_is_exact():
    dice, cases = random.Random(1), []
    while len(cases) < 50_000:
        value, times, over = (min(dice.getrandbits(dice.randint(1, 62)), CEILING) for _ in range(3))
        over = dice.choice([max(over, 1), 10 ** dice.randint(0, 10)])
        # A quotient within a hair of a whole number is where the float's estimate falls on the wrong side.
        value = dice.choice([value, max(value - value % over + dice.randint(-1, 1), 0)])
        if value * times < 2**112 or value * times // over > 2 * CEILING:
            cases.append((value, times, over, dice.randint(0, 1)))
    results = np.empty(len(cases), np.int64)
    jit.Pass(scale_all)(np.array(cases), results)
    exact = [-(-value * times // over) if up else value * times // over for value, times, over, up in cases]
    assert results.tolist() == [min(each, CEILING) for each in exact]


def value_all(cases, results):
    for index in range(len(cases)):
        results[index] = modest_worth(cases[index, 0], cases[index, 1], cases[index, 2])


def test_the_quick_value_of_a_modest_position_is_exact():
    # These products lie on either side of where 64 bits wrap.
    cases = [
        (side * (2**63 // price + more), 10**8, price) for price in range(7, 500) for side in (1, -1) for more in (0, 1)
    ]
    dice = random.Random(2)
    while len(cases) < 50_000:
        qty_scale, price = 10 ** dice.randint(0, 8), dice.getrandbits(dice.randint(1, 50)) + 1
        price = dice.choice([price, max(price - price % qty_scale + dice.randint(-1, 1), 1)])
        greatest = min(2**49 * qty_scale // price, 2 * 10**18)
        position = dice.choice([1, -1]) * dice.choice(
            [dice.getrandbits(dice.randint(1, 60)), greatest - dice.randint(0, 9)]
        )
        if is_modest(position, qty_scale, price):
            cases.append((position, qty_scale, price))
    results = np.empty(len(cases), np.int64)
    jit.Pass(value_all)(np.array(cases), results)
    assert results.tolist() == [signed_worth(*case) for case in cases]


def test_a_compiled_sweep_of_minutes_equals_each_backtest_in_plain_python():
    bars, fixed = walk(4_000, 3, size=MINUTE_MS), {"timeframe": "1m", "max_drawdown_pct": 100}
    for trial in sweep("ema_cross", bars, {"fast": [5, 20], "stop_atr": [0, 2]}, params=fixed).trials:
        strategy = Library().render("ema_cross", RenderRequest(params=fixed | trial.settings)).strategy
        with jit.running(compiled=False):
            assert trial.metrics == backtest(strategy, bars).metrics
        assert trial.metrics.trades and trial.metrics.sharpe


def test_about_one_random_walk_in_twenty_passes_for_an_edge_and_nearly_every_planted_one():
    def passes(bars):
        return sweep("ema_cross", bars, CROSSES, params=DAILY, costs=FREE).verdict.finding != "luck"

    assert sum(passes(walk(1_000, seed)) for seed in range(60)) <= 6
    assert sum(passes(walk(1_000, seed, trend=0.005)) for seed in range(20)) >= 18


def test_a_random_walk_is_called_luck_and_a_planted_edge_is_not():
    lucky = sweep("ema_cross", walk(3_000, 3), CROSSES, params=DAILY)
    assert (lucky.verdict.finding, lucky.verdict.words[:5], lucky.best.metrics.return_pct > 0) == (
        "luck",
        "Luck.",
        True,
    )
    real = sweep("ema_cross", walk(3_000, 3, trend=0.005), CROSSES, params=DAILY, walk_forward=True)
    assert (real.verdict.finding, real.verdict.words[:15]) == ("edge", "More than luck.")
    assert (real.verdict.deflated_sharpe > 0.99, real.walk_forward.return_pct > 0) == (True, True)

"""The `sweep` call: its grid, its ranking, its walk-forward and its verdict."""

import math
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from multiprocessing import get_context
from threading import Event

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqengine import backtest, sweep
from sqengine.analysis.deflation import deflate
from sqengine.research import trials
from sqengine.strategy.findings import checked
from sqengine.strategy.library import Library
from sqengine.wire.requests import RenderRequest
from sqengine.wire.sweep_requests import SweepRequest
from sqfeeds.errors import Invalid
from sqfeeds.times import HOUR_MS, LAST_MS
from tests.engine.walks import CROSSES, DAILY, walk

NOISE = walk(400, 1)


def rendered(template, **params):
    return Library().render(template, RenderRequest(params=params)).strategy


def values(text):
    return checked(SweepRequest, {"strategy": "ema_cross", "vary": {"fast": text}}).vary["fast"]


@pytest.mark.parametrize(
    ("template", "vary"),
    [
        ("ema_cross", {"fast": [3, 9], "ma_type": "sma,ema", "timeframe": ["1h", "4h"], "max_drawdown_pct": [2, 50]}),
        ("supertrend", {"period": [5, 10], "size_pct": "50:100:50"}),
        ("scaled", {"tranches": [3, 10]}),
    ],
)
def test_each_trial_equals_that_backtest_alone(template, vary, monkeypatch):
    # Many blocks, so that trials share indicators across their ends, and some halt while others go on.
    monkeypatch.setattr(trials, "BLOCK_BARS", 97)
    bars, params = walk(700, 2, size=HOUR_MS), {"high": 1_000, "low": 900, "qty": 50} if template == "scaled" else {}
    result = sweep(template, bars, vary, params=params, costs={"fee_bps": 3})
    assert len(result.trials) == result.total == result.done
    for trial in result.trials:
        alone = backtest(rendered(template, **params, **trial.settings), bars, costs={"fee_bps": 3})
        assert trial.metrics == alone.metrics
    assert result.best.metrics == result.trials[0].metrics == backtest(result.best.strategy, bars).metrics
    assert len({trial.metrics.final_equity for trial in result.trials}) > result.total / 2
    assert template != "ema_cross" or {trial.metrics.halted for trial in result.trials} == {True, False}


def test_pointers_set_one_place_or_every_rule_or_several_together():
    document = rendered("ema_cross", **DAILY)
    by_knobs = sweep("ema_cross", NOISE, CROSSES, params=DAILY)
    vary = {"/rules/*/when/period": CROSSES["fast"], "/rules/0/when/slow,/rules/1/when/slow": CROSSES["slow"]}
    assert [each.metrics for each in sweep(document, NOISE, vary).trials] == [each.metrics for each in by_knobs.trials]
    cheap, dear = sweep(document, NOISE, {"/costs/fee_bps": [50, 0]}, rank_by="return").trials
    assert (cheap.settings, cheap.metrics.fees, dear.metrics.fees > 0) == ({"/costs/fee_bps": 0}, 0, True)
    assert document == rendered("ema_cross", **DAILY)


@pytest.mark.parametrize("score", ["sharpe", "return", "sortino", "calmar"])
def test_the_best_comes_first_and_what_cannot_run_is_named(score):
    result = sweep(
        "ema_cross",
        NOISE,
        {"fast": [3, 8, 15], "slow": [15, 40, 900]},
        params=DAILY | {"max_drawdown_pct": 100},
        rank_by=score,
    )
    scores = [getattr(each.metrics, "return_pct" if score == "return" else score) for each in result.trials]
    assert scores == sorted(scores, key=lambda each: math.inf if each is None else -each)
    ((settings_, reason),) = [(each.settings, each.reason) for each in result.skipped]
    assert (len(scores), settings_, "must be below" in reason) == (8, {"fast": 15, "slow": 15}, True)


def test_a_trial_that_halted_ranks_after_those_that_lasted_and_does_not_shorten_the_sweeps_bars():
    ranked = sweep("ema_cross", NOISE, CROSSES | {"max_drawdown_pct": [2, 100]}, params=DAILY).trials
    lasted, halted = ([each for each in ranked if each.metrics.halted == wanted] for wanted in (False, True))
    assert ranked == lasted + halted and halted[0].metrics.sharpe > lasted[-1].metrics.sharpe
    result = sweep("ema_cross", NOISE, CROSSES, params=DAILY | {"max_drawdown_pct": 1})
    assert result.best.data.bars < result.data.bars == len(NOISE) and result.data.last_ms == NOISE.time_ms[-1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("10:16:2", [10, 12, 14, 16]),
        ("3:5", [3, 4, 5]),
        ("0.1:0.35:0.1", [0.1, 0.2, 0.3]),
        (" 5, 5.0,7 ", [5, 7]),
        ("sma, TRUE,atr:2", ["sma", True, "atr:2"]),
        (range(2, 4), [2, 3]),
        (np.arange(2, 4), [2, 3]),
        ([np.int64(2), Decimal("2.5")], [2, 2.5]),
    ],
)
def test_values_are_a_range_with_its_end_or_a_list(text, expected):
    assert values(text) == expected


@settings(max_examples=200)
@given(st.text("0123456789:,.-+eEinfa_ ", max_size=14))
def test_any_text_gives_values_or_a_refusal(text):
    try:
        assert 0 < len(values(text)) <= 10_000
    except Invalid as refusal:
        assert refusal.code in ("bad_values", "too_many_trials")


@pytest.mark.parametrize(
    ("strategy", "vary", "terms", "cause"),
    [
        ("ema_cross", {"fsat": [3]}, {}, "Did you mean 'fast'"),
        ("ema_cross", {"fast": "9:3"}, {}, "must run upwards"),
        ("ema_cross", {"fast": "1:1e12"}, {}, "over 10,000 values"),
        ("ema_cross", {"fast": "1:101", "slow": "1:100"}, {}, "10,100 trials"),
        ("ema_cross", {"fast": [60, 70]}, {}, "No combination can run. With fast=60"),
        ("ema_cross", {"timeframe": ["1h"]}, {}, "cannot make 1h decision bars"),
        ("ema_cross", {"fast": [3], "slow,fast": [9]}, {}, "fast is varied twice"),
        ("ema_cross", {"/symbol": ["SPY"]}, {}, "one symbol"),
        ("ema_cross", {"/costs/fee_bps": [1]}, {"costs": {"fee_bps": 2}}, "overridden"),
        ("ema_cross", {"/rules/7/when/period": [3]}, {}, "points at nothing"),
        ("ema_cross", {"/rules/*/when/fast": [3]}, {}, "points at nothing"),
        ("ema_cross", {"/rules/0/when/fast": [3]}, {}, "Did you mean 'period'"),
        (rendered("ema_cross"), {"fast": [3]}, {}, "Give a JSON pointer"),
        ("ema_cross", {"fast": [3]}, {"walk_forward": 20}, "needs 105 trading days, and the bars hold 60"),
    ],
)
def test_a_sweep_that_cannot_run_says_why(strategy, vary, terms, cause):
    with pytest.raises(Invalid, match=cause):
        sweep(strategy, NOISE[:60], vary, **terms)


def test_walk_forward_chooses_on_the_past_alone_and_compounds_what_follows():
    result = sweep("ema_cross", NOISE, CROSSES, params=DAILY, walk_forward=3)
    folds = result.walk_forward.folds
    assert [fold.from_ms for fold in folds] == NOISE.time_ms[[100, 200, 300]].tolist()
    assert [fold.out_of_sample.bars for fold in folds] == [100] * 3
    for fold in folds:
        past = NOISE.between(0, fold.from_ms)
        best = sweep("ema_cross", past, CROSSES, params=DAILY).trials[0]
        assert (fold.settings, fold.in_sample) == (best.settings, best.metrics)
        unseen = backtest(
            rendered("ema_cross", **DAILY, **best.settings), NOISE.between(fold.from_ms, fold.to_ms), warmup=[past]
        )
        assert fold.out_of_sample == unseen.metrics
    grown = math.prod(1 + fold.out_of_sample.return_pct / 100 for fold in folds)
    later, last = NOISE.between(folds[0].from_ms, LAST_MS), result.walk_forward.equity[-1]
    assert (result.walk_forward.return_pct, float(last.equity)) == pytest.approx((100 * (grown - 1), 100_000 * grown))
    assert float(last.buy_and_hold) == pytest.approx(100_000 * (later.close[-1] / later.open[0]), abs=0.01)
    assert result.trials == sweep("ema_cross", NOISE, CROSSES, params=DAILY).trials


def test_too_few_trades_prove_nothing():
    few = sweep("ema_cross", walk(200, 3, trend=0.01), CROSSES, params=DAILY).verdict
    assert (few.finding, few.deflated_sharpe > 0.95, "too few to go by" in few.words) == ("unproven", True, True)
    none = sweep("ema_cross", NOISE[:10], CROSSES, params=DAILY).verdict
    assert (none.finding, none.deflated_sharpe, "never traded" in none.words) == ("unproven", None, True)


def test_the_deflated_ratio_follows_its_formula():
    # Returns of two values have no skew and a kurtosis of 1, so the probability is Φ((SR − SR₀) √(T − 1)).
    returns = np.tile([0.011, -0.009], 500)
    alone = deflate(returns, [0.1], 1)
    assert alone == pytest.approx((0.999209, 0), abs=1e-6)
    # The best of 100 normal draws is about 2.5306 deviations out, and these two trials' deviation is 0.01√2.
    assert deflate(returns, [0.1, 0.08], 100) == pytest.approx((0.97872, 0.035788), abs=1e-5)
    assert deflate(returns, [0.1, -5], 100).lucky_sharpe == pytest.approx(2.5306 / math.sqrt(999), abs=1e-5)


def test_progress_is_told_and_cancelling_keeps_the_trials_that_finished():
    seen, cancel = [], Event()
    whole = sweep("ema_cross", NOISE, CROSSES, params=DAILY, progress=lambda so_far: seen.append(so_far.done))
    assert (seen == sorted(set(seen)), len(seen) > 2, seen[-1]) == (True, True, 12)
    vary = {**CROSSES, "size_pct": "10:50:10"}
    part = sweep("ema_cross", NOISE, vary, params=DAILY, progress=lambda _: cancel.set(), cancel=cancel)
    assert (part.state, part.verdict, 0 < len(part.trials) == part.done < 60) == ("cancelled", None, True)
    assert whole.state == "done"


def test_other_processes_give_the_same_sweep():
    terms = {"params": DAILY, "walk_forward": 2, "capital": Decimal(5_000)}
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert sweep("ema_cross", NOISE, CROSSES, executor=pool, **terms) == sweep("ema_cross", NOISE, CROSSES, **terms)

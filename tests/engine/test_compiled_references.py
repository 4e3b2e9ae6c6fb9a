"""Whole runs on real bars against an independent reading of the market rules. Compiled, because they are long."""

import json
from decimal import Decimal
from functools import cache

import pytest

from sqengine import backtest
from sqfeeds import read_bars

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

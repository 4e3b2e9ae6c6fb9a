"""Metrics and flags."""

import math
import statistics
from decimal import Decimal
from itertools import accumulate, pairwise

import pytest

from sqfeeds.times import DAY_MS, MINUTE_MS
from tests.engine.books import ALWAYS, START, Book, at, bars_of, form, new_york, rule
from tests.engine.scenarios import random_bars


@pytest.mark.parametrize(("symbol", "days_a_year"), [("BTC-USD", 365), ("SPY", 252)])
def test_every_metric_equals_a_plain_reading_of_the_events_and_equity(symbol, days_a_year):
    size, bars = form("equity_pct", 40), random_bars(5, 400, symbol, "30m", missing=0.1)
    long = rule(
        {"trigger": "price.n_bar_high", "period": 3}, "buy", size=size, stop=form("pct", 2), target=form("rr", 1)
    )
    short = rule({"trigger": "price.n_bar_low", "period": 9}, "sell", size=size, only_when_flat=True)
    book = Book(long, short, symbol=symbol, timeframe="30m", costs={"fee_bps": 5}).advance(bars)

    equity = [10_000, *(equity / 1e8 for _, equity, _ in book.marks)]
    daily = {book.trader.calendar.day_of(time_ms): equity / 1e8 for time_ms, equity, _ in book.marks}
    returns = [after / before - 1 for before, after in pairwise([10_000, *daily.values()])]
    drawdown = max(1 - now / peak for now, peak in zip(equity, accumulate(equity, max), strict=True))
    pnls, fills = [float(trade["pnl"]) for trade in book.trades], book.of("fill")
    moves = [(fill["time_ms"], Decimal(fill["qty"]) * (1 if fill["side"] == "buy" else -1)) for fill in fills]
    held = [sum(qty for time_ms, qty in moves if time_ms <= bar.time_ms) != 0 for bar in bars]
    yearly_mean = statistics.mean(returns) * math.sqrt(days_a_year)
    expected = {
        "starting_capital": 10_000,
        "final_equity": equity[-1],
        "return_pct": equity[-1] / 100 - 100,
        "buy_and_hold_pct": 100 * (bars.close[-1] / bars.open[0] - 1),
        "max_drawdown_pct": 100 * drawdown,
        "sharpe": yearly_mean / statistics.stdev(returns),
        "sortino": yearly_mean / math.sqrt(statistics.mean(min(each, 0) ** 2 for each in returns)),
        "calmar": ((equity[-1] / 10_000) ** (days_a_year / len(daily)) - 1) / drawdown,
        "trades": len(pnls),
        "open_lots": len(book.view.positions),
        "win_rate_pct": 100 * sum(pnl > 0 for pnl in pnls) / len(pnls),
        "realized_pnl": sum(pnls),
        "open_pnl": float(sum(lot.unrealized_pnl for lot in book.view.positions)),
        "profit_factor": sum(pnl for pnl in pnls if pnl > 0) / -sum(pnl for pnl in pnls if pnl < 0),
        "expectancy": statistics.mean(pnls),
        "mean_r": statistics.mean(float(each["pnl"]) / float(each["risk"]) for each in book.trades if each["risk"]),
        "exposure_pct": 100 * sum(held) / len(held),
        "fees": sum(float(fill["fee"]) for fill in fills),
        "bars": 400,
        "days": math.ceil((bars.time_ms[-1] + 30 * MINUTE_MS - bars.time_ms[0]) / DAY_MS),
    }
    assert len(pnls) > 30
    assert {name: float(getattr(book.metrics, name)) for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("days", [0, 1, 3])
def test_a_figure_that_is_undefined_is_null(days):
    metrics = Book(timeframe="1D").feed(*[100] * days).metrics
    undefined = ("sharpe", "sortino", "calmar", "win_rate_pct", "profit_factor", "expectancy", "mean_r")
    assert [getattr(metrics, name) for name in undefined] == [None] * len(undefined)
    assert (metrics.return_pct, metrics.max_drawdown_pct, metrics.days) == (0, 0, days)


def test_a_halted_books_figures_end_with_its_closing_fill(either_side):
    book = either_side(timeframe="1D", guards={"max_drawdown_pct": 10}).buy(100).feed(100, 104, 90, 88)
    at_the_close = book.metrics
    assert (at_the_close.halted, at_the_close.bars) == (True, 4)
    assert book.feed(50, 150, 100, start=START + 9 * DAY_MS).metrics == at_the_close


@pytest.mark.parametrize(
    ("trades", "days", "confidence"),
    [
        (29, 40, "insufficient_history"),
        (30, 29, "insufficient_history"),
        (30, 30, "moderate"),
        (99, 30, "moderate"),
        (100, 30, "high"),
    ],
)
def test_confidence_grows_with_trades_and_days(trades, days, confidence):
    book = Book(rule(ALWAYS, "buy", max_fires=trades), rule(ALWAYS, "close"), timeframe="6h")
    metrics = book.advance(bars_of(*[100] * 4 * days, size=DAY_MS // 4)).metrics
    assert (metrics.trades, metrics.confidence) == (trades, confidence)


@pytest.mark.parametrize(("missing", "gaps"), [(29, []), (30, [30])])
def test_only_a_long_silence_is_a_gap(missing, gaps):
    book = Book().feed(100).feed(100, start=START + (missing + 1) * MINUTE_MS)
    assert ([gap["missing_minutes"] for gap in book.of("gap")], book.metrics.flags) == (gaps, ["data_gaps"] * len(gaps))


@pytest.mark.parametrize(
    ("timeframe", "first", "second", "gaps"),
    [
        ("1m", "2024-01-12 15:59", "2024-01-16 09:30", []),
        ("1m", "2024-01-12 15:39", "2024-01-16 09:50", [40]),
        ("1D", "2024-03-08 09:30", "2024-03-11 09:30", []),
        ("1D", "2024-11-27 09:30", "2024-12-02 09:30", [210]),
    ],
)
def test_a_gap_counts_only_the_time_that_the_market_was_open(timeframe, first, second, gaps):
    book = Book(symbol="SPY", timeframe=timeframe).feed(100, start=new_york(first)).feed(100, start=new_york(second))
    assert [gap["missing_minutes"] for gap in book.of("gap")] == gaps


@pytest.mark.parametrize(
    ("volume", "whole_volume", "count"), [(99, True, 2), (100, True, 0), (0, True, 0), (99, False, 0)]
)
def test_a_fill_over_a_tenth_of_a_whole_volume_is_flagged(volume, whole_volume, count):
    book = Book(whole_volume=whole_volume).buy(10, stop_loss=at(95)).feed(100, 90, volume=volume)
    assert book.metrics.flag_counts.get("low_liquidity", 0) == count


@pytest.mark.parametrize(
    ("symbol", "timeframe", "opening", "flagged"),
    [
        ("SPY", "1D", 51, True),
        ("SPY", "1D", 1000, True),
        ("SPY", "1D", 80, False),
        ("SPY", "1m", 50, False),
        ("BTC-USD", "1D", 50, False),
    ],
)
def test_a_stock_that_opens_a_day_near_a_split_ratio_is_flagged(symbol, timeframe, opening, flagged):
    assert Book(symbol=symbol, timeframe=timeframe).feed(100, opening).metrics.flags == ["possible_split"] * flagged

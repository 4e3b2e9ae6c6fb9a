"""Exponential averages, each seeded with a simple mean: EMA, MACD, ATR and RSI."""

import math

from sqengine.kernel.indicators.market import Market
from sqengine.kernel.jit import Pass, compilable
from sqengine.kernel.records import Record
from sqfeeds.bars import Floats


class Average(Record):
    count: int
    level: float


class Changes(Record):
    """Wilder's averages of the changes from one close to the next. `count` is of closes."""

    count: int
    close: float
    up: float
    down: float


class Ranges(Record):
    count: int
    close: float
    level: float


def ema(market: Market, period: int) -> Floats:
    return _ema_of(market, "close", market.close, period)


def macd(market: Market) -> tuple[Floats, Floats]:
    """Return the MACD line and its signal line."""
    line = ema(market, 12) - ema(market, 26)
    return line, _ema_of(market, "macd", line, 9)


def rsi(market: Market, period: int) -> Floats:
    return market.column(f"rsi({period})", Changes, lambda memory, out: _rsi(memory.state, market.close, period, out))


def atr(market: Market, period: int) -> Floats:
    return market.column(
        f"atr({period})",
        Ranges,
        lambda memory, out: _atr(memory.state, market.high, market.low, market.close, period, out),
    )


@compilable
def smoothed(level: float, value: float, count: int, period: int, weight: float) -> float:
    """Take the `count`th value into an average. In this form a constant series stays exactly constant."""
    return level + (value - level) * (weight if count > period else 1.0 / count)


@compilable
def true_range(high: float, low: float, previous_close: float) -> float:
    return max(high, previous_close) - min(low, previous_close)


def _ema_of(market: Market, source: str, values: Floats, period: int) -> Floats:
    return market.column(
        f"ema({source},{period})", Average, lambda memory, out: _ema(memory.state, values, period, out)
    )


@Pass
def _ema(state: Average, values: Floats, period: int, out: Floats) -> None:
    count, level, weight = state.count, state.level, 2.0 / (period + 1)
    for index in range(len(values)):
        if not math.isnan(values[index]):
            count += 1
            level = smoothed(level, values[index], count, period, weight)
        out[index] = level if count >= period else math.nan
    state.count, state.level = count, level


@Pass
def _rsi(state: Changes, closes: Floats, period: int, out: Floats) -> None:
    count, close, up, down, weight = state.count, state.close, state.up, state.down, 1.0 / period
    for index in range(len(closes)):
        change, close = closes[index] - close, closes[index]
        if count > 0:
            up = smoothed(up, max(change, 0.0), count, period, weight)
            down = smoothed(down, max(-change, 0.0), count, period, weight)
        out[index] = math.nan if count < period else 100 * up / (up + down) if up + down > 0 else 50.0
        count += 1
    state.count, state.close, state.up, state.down = count, close, up, down


@Pass
def _atr(state: Ranges, highs: Floats, lows: Floats, closes: Floats, period: int, out: Floats) -> None:
    count, close, level, weight = state.count, state.close, state.level, 1.0 / period
    for index in range(len(closes)):
        if count > 0:
            level = smoothed(level, true_range(highs[index], lows[index], close), count, period, weight)
        close = closes[index]
        out[index] = level if count >= period else math.nan
        count += 1
    state.count, state.close, state.level = count, close, level

"""Exponential averages, each seeded with a simple mean: EMA, MACD, ATR and RSI.

Each step waits on the one before, so these passes keep that chain to one addition and one multiplication.
"""

import math

from sqengine.kernel.indicators.market import Market
from sqengine.kernel.jit import Pass, inlined
from sqengine.kernel.records import Record
from sqfeeds.bars import Floats, Ints
from sqfeeds.fixed import ONE


class Average(Record):
    count: int
    latest: float
    lag: float  # the average less the latest value, so that a constant series stays exactly constant


class Changes(Record):
    count: int
    close: int
    up: float
    down: float


class Ranges(Record):
    count: int
    close: int
    level: float


def ema(market: Market, period: int) -> Floats:
    return _ema_of(market, "close", market.candles.close, ONE, period)


def macd(market: Market) -> tuple[Floats, Floats]:
    """Return the MACD line and its signal line."""
    line = ema(market, 12) - ema(market, 26)
    return line, _ema_of(market, "macd", line, 1, 9)


def rsi(market: Market, period: int) -> Floats:
    closes = market.candles.close
    return market.column(f"rsi({period})", Changes, lambda memory, out: _rsi(memory.state, closes, period, out))


def atr(market: Market, period: int) -> Floats:
    highs, lows, closes, _ = market.candles
    return market.column(
        f"atr({period})", Ranges, lambda memory, out: _atr(memory.state, highs, lows, closes, period, out)
    )


@inlined
def wilder(level: float, value: float, count: int, period: int) -> float:
    """Take the `count`th value into Wilder's average."""
    weight = 1.0 / min(count, period)
    return level * (1.0 - weight) + value * weight


def _ema_of(market: Market, source: str, values: Floats | Ints, unit: int, period: int) -> Floats:
    return market.column(
        f"ema({source},{period})", Average, lambda memory, out: _ema(memory.state, values, unit, period, out)
    )


@Pass
def _ema(state: Average, values: Floats | Ints, unit: int, period: int, out: Floats) -> None:
    count, latest, lag, kept = state.count, state.latest, state.lag, 1.0 - 2.0 / (period + 1)
    seeded = 0
    while count < period and seeded < len(values):
        value = values[seeded] / unit
        if not math.isnan(value):
            count += 1
            lag, latest = (lag + (latest - value)) * (1.0 - 1.0 / count), value
        out[seeded] = latest + lag if count == period else math.nan
        seeded += 1
    values, out = values[seeded:], out[seeded:]
    for index in range(len(values)):
        value = values[index] / unit
        lag, latest = (lag + (latest - value)) * kept, value
        out[index] = latest + lag
    state.count, state.latest, state.lag = count, latest, lag


@Pass
def _rsi(state: Changes, closes: Ints, period: int, out: Floats) -> None:
    count, close, up, down = state.count, state.close, state.up, state.down
    for index in range(len(closes)):
        change, close = closes[index] - close, closes[index]
        if count > 0:
            up = wilder(up, float(max(change, 0)), count, period)
            down = wilder(down, float(max(-change, 0)), count, period)
        out[index] = math.nan if count < period else 100 * (up / (up + down)) if up + down > 0 else 50.0
        count += 1
    state.count, state.close, state.up, state.down = count, close, up, down


@Pass
def _atr(state: Ranges, highs: Ints, lows: Ints, closes: Ints, period: int, out: Floats) -> None:
    count, close, level = state.count, state.close, state.level
    for index in range(len(closes)):
        if count > 0:
            level = wilder(level, (max(highs[index], close) - min(lows[index], close)) / ONE, count, period)
        close = closes[index]
        out[index] = level if count >= period else math.nan
        count += 1
    state.count, state.close, state.level = count, close, level

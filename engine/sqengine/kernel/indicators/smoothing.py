"""Exponential averages, each seeded with a simple mean: EMA, MACD, ATR and RSI."""

import math

from sqengine.kernel.indicators.market import Market
from sqengine.kernel.jit import Pass, compilable
from sqengine.kernel.periods import Candles
from sqengine.kernel.records import Record
from sqfeeds.bars import Floats, Ints
from sqfeeds.fixed import ONE


class Average(Record):
    count: int
    latest: float
    lag: float  # the average less the latest value, so that a constant series stays exactly constant
    earlier_lag: float
    nudge: float  # what the latest value added to the lag


class Changes(Record):
    count: int
    close: int
    up: float
    down: float


class Previous(Record):
    close: int


def ema(market: Market, period: int) -> Floats:
    return _average(market, f"ema(close,{period})", market.close, period, 2 / (period + 1))


def macd(market: Market) -> tuple[Floats, Floats]:
    """Return the MACD line and its signal line."""
    line = ema(market, 12) - ema(market, 26)
    return line, _average(market, "ema(macd,9)", line, 9, 2 / 10)


def rsi(market: Market, period: int) -> Floats:
    closes = market.candles.close
    return market.column(f"rsi({period})", Changes, lambda memory, out: _rsi(memory.state, closes, period, out))


def atr(market: Market, period: int) -> Floats:
    ranges = market.column("true_range", Previous, lambda memory, out: _true_range(memory.state, market.candles, out))
    return _average(market, f"atr({period})", ranges, period, 1 / period)


@compilable
def wilder(level: float, value: float, count: int, period: int) -> float:
    """Take the `count`th value into Wilder's average."""
    return blend(level, value, 1.0 / min(count, period))


@compilable
def blend(level: float, value: float, weight: float) -> float:
    return level * (1.0 - weight) + value * weight


def _average(market: Market, name: str, values: Floats, period: int, weight: float) -> Floats:
    return market.column(name, Average, lambda memory, out: _smooth(memory.state, values, period, 1 - weight, out))


@Pass
def _smooth(state: Average, values: Floats, period: int, kept: float, out: Floats) -> None:
    count, latest, lag, earlier_lag, nudge = state.count, state.latest, state.lag, state.earlier_lag, state.nudge
    seeded = 0
    while count < period and seeded < len(values):
        value = values[seeded]
        if not math.isnan(value):
            count += 1
            nudge = lag = (lag + (latest - value)) * (1.0 - 1.0 / count)
            latest = value
        out[seeded] = latest + lag if count == period else math.nan
        seeded += 1
    values, out = values[seeded:], out[seeded:]
    for index in range(len(values)):
        value = values[index]
        # The next lag is kept * lag + nudge. Working from the lag before lets the processor do two bars at once.
        carried, nudge = kept * nudge, kept * (latest - value)
        earlier_lag, lag, latest = lag, kept * kept * earlier_lag + (carried + nudge), value
        out[index] = latest + lag
    state.count, state.latest, state.lag, state.earlier_lag, state.nudge = count, latest, lag, earlier_lag, nudge


@Pass
def _rsi(state: Changes, closes: Ints, period: int, out: Floats) -> None:
    count, close, up, down, settled = state.count, state.close, state.up, state.down, 1.0 / period
    for index in range(len(closes)):
        change, close = closes[index] - close, closes[index]
        if count >= period:
            up, down = blend(up, float(max(change, 0)), settled), blend(down, float(max(-change, 0)), settled)
        elif count > 0:
            up = wilder(up, float(max(change, 0)), count, period)
            down = wilder(down, float(max(-change, 0)), count, period)
        out[index] = math.nan if count < period else 100 * (up / (up + down)) if up + down > 0 else 50.0
        count += 1
    state.count, state.close, state.up, state.down = count, close, up, down


@Pass
def _true_range(previous: Previous, candles: Candles, out: Floats) -> None:
    highs, lows, closes, later = candles.high[1:], candles.low[1:], candles.close, out[1:]
    out[0] = _range_from(previous.close, candles.high[0], candles.low[0]) if previous.close else math.nan
    for index in range(len(later)):
        later[index] = _range_from(closes[index], highs[index], lows[index])
    previous.close = closes[-1]


@compilable
def _range_from(close: int, high: int, low: int) -> float:
    return (max(high, close) - min(low, close)) / ONE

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
    """Fading sums of the rises and of all moves. Each is kept as `Average` keeps its lag."""

    count: int
    close: int
    rises: float
    earlier_rises: float
    rise: float
    moves: float
    earlier_moves: float
    move: float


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


def _average(market: Market, name: str, values: Floats, period: int, weight: float) -> Floats:
    return market.column(name, Average, lambda memory, out: _smooth(memory.state, values, period, 1 - weight, out))


@compilable
def _faded(earlier: float, added: float, adding: float, kept: float) -> float:
    """Return `kept * latest + adding`. Working from the sum before `latest` lets the processor do two bars at once."""
    return kept * kept * earlier + (kept * added + adding)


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
        carried, nudge = nudge, kept * (latest - value)
        earlier_lag, lag, latest = lag, _faded(earlier_lag, carried, nudge, kept), value
        out[index] = latest + lag
    state.count, state.latest, state.lag, state.earlier_lag, state.nudge = count, latest, lag, earlier_lag, nudge


@Pass
def _rsi(state: Changes, closes: Ints, period: int, out: Floats) -> None:
    seeded = min(max(period + 1 - state.count, 0), len(closes))
    for index in range(seeded):
        change = closes[index] - state.close if state.count else 0
        state.rise = state.rises = state.rises + float(max(change, 0))
        state.move = state.moves = state.moves + float(abs(change))
        state.count, state.close = state.count + 1, closes[index]
        out[index] = _strength(state.rises, state.moves) if state.count > period else math.nan
    closes, out, close, kept = closes[seeded:], out[seeded:], state.close, 1 - 1 / period
    rises, earlier_rises, rise = state.rises, state.earlier_rises, state.rise
    moves, earlier_moves, move = state.moves, state.earlier_moves, state.move
    for index in range(len(closes)):
        change, close = float(closes[index] - close), closes[index]
        earlier_rises, rises, rise = rises, _faded(earlier_rises, rise, max(change, 0.0), kept), max(change, 0.0)
        earlier_moves, moves, move = moves, _faded(earlier_moves, move, abs(change), kept), abs(change)
        out[index] = _strength(rises, moves)
    state.close, state.rises, state.earlier_rises, state.rise = close, rises, earlier_rises, rise
    state.moves, state.earlier_moves, state.move = moves, earlier_moves, move


@compilable
def _strength(rises: float, moves: float) -> float:
    return 100 * (rises / moves) if moves > 0 else 50.0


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

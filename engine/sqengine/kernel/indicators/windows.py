"""Figures over the last N bars, at a cost that does not grow with N: means, deviation and extremes."""

import math
from collections.abc import Callable

from sqengine.kernel.conditions import BELOW, side_of
from sqengine.kernel.indicators.market import Market, Memory
from sqengine.kernel.jit import Pass, compilable
from sqengine.kernel.records import Record
from sqfeeds.bars import Floats

_MEAN, _WEIGHTED_MEAN, _DEVIATION = range(3)


class Sums(Record):
    """Sums over a ring of values, taken about `anchor` so that small moves of large prices keep their digits."""

    count: int
    slot: int
    anchor: float
    total: float
    weighted: float
    squares: float
    latest: float
    repeats: int


class Extreme(Record):
    count: int
    slot: int
    since_wrap: float


class Latest(Record):
    ready: bool
    value: float


class Run(Record):
    count: int
    close: float
    length: int


def sma(market: Market, period: int) -> Floats:
    return _figure(market, f"sma({period})", market.close, period, _MEAN)


def wma(market: Market, period: int) -> Floats:
    return _figure(market, f"wma({period})", market.close, period, _WEIGHTED_MEAN)


def deviation(market: Market, period: int) -> Floats:
    """Return the population standard deviation of the close."""
    return _figure(market, f"deviation({period})", market.close, period, _DEVIATION)


def mean_volume(market: Market, period: int) -> Floats:
    return _figure(market, f"mean_volume({period})", market.volume, period, _MEAN)


def highest(market: Market, period: int) -> Floats:
    return _extreme_of(market, f"highest({period})", market.high, period, 1.0)


def lowest(market: Market, period: int) -> Floats:
    return _extreme_of(market, f"lowest({period})", market.low, period, -1.0)


def stochastic(market: Market, period: int) -> Floats:
    low = lowest(market, period)
    span = highest(market, period) - low
    flat = span == 0
    percent_k: Floats = 100 * (market.close - low) / (span + flat)
    percent_k[flat] = 50
    return percent_k


def previous(market: Market, indicator: Callable[[Market, int], Floats], period: int) -> Floats:
    """Return an indicator as it stood one bar earlier."""

    def shift(memory: Memory[Latest], out: Floats) -> None:
        values, state = indicator(market, period), memory.state
        out[0] = state.value if state.ready else math.nan
        out[1:] = values[:-1]
        state.ready = not math.isnan(values[-1])
        state.value = values[-1] if state.ready else 0

    return market.column(f"previous {indicator.__name__}({period})", Latest, shift)


def rising_closes(market: Market, period: int) -> Floats:
    """Return how many closes in a row have been higher than the one before, once `period` of them could be."""
    return market.column(
        f"rising_closes({period})", Run, lambda memory, out: _rises(memory.state, market.close, period, out)
    )


def _figure(market: Market, name: str, values: Floats, period: int, figure: int) -> Floats:
    return market.column(
        name, Sums, lambda memory, out: _slide(memory.state, memory.window, values, figure, out), period
    )


def _extreme_of(market: Market, name: str, values: Floats, period: int, sign: float) -> Floats:
    return market.column(
        name, Extreme, lambda memory, out: _slide_extreme(memory.state, memory.window, values, sign, out), period
    )


@Pass
def _slide(state: Sums, window: Floats, values: Floats, figure: int, out: Floats) -> None:
    period = len(window)
    for index in range(len(values)):
        value = values[index]
        leaving, joining = window[state.slot] - state.anchor, value - state.anchor
        state.weighted += period * joining - state.total
        state.total += joining - leaving
        state.squares += joining * joining - leaving * leaving
        state.repeats = state.repeats + 1 if value == state.latest else 1
        state.latest = window[state.slot] = value
        state.count += 1
        state.slot += 1
        if state.slot == period:
            _sum_afresh(state, window)
        out[index] = _read(state, period, figure)


@compilable
def _sum_afresh(state: Sums, window: Floats) -> None:
    """Start the sums again each time the ring wraps, so that rounding never builds up."""
    state.slot = 0
    state.anchor = state.latest
    total = weighted = squares = 0.0
    for index in range(len(window)):
        offset = window[index] - state.anchor
        total += offset
        weighted += (index + 1) * offset
        squares += offset * offset
    state.total, state.weighted, state.squares = total, weighted, squares


@compilable
def _read(state: Sums, period: int, figure: int) -> float:
    if state.count < period:
        return math.nan
    if state.repeats >= period:
        # A flat window must read exactly, without what the running sums left over.
        return 0.0 if figure == _DEVIATION else state.latest
    if figure == _WEIGHTED_MEAN:
        return state.anchor + state.weighted / (period * (period + 1) / 2)
    mean = state.total / period
    return state.anchor + mean if figure == _MEAN else math.sqrt(max(state.squares / period - mean * mean, 0.0))


@Pass
def _slide_extreme(state: Extreme, window: Floats, values: Floats, sign: float, out: Floats) -> None:
    # Van Herk's method: at each wrap every slot becomes the greatest from itself to the end, so the answer is the
    # greater of the next slot to be overwritten and the greatest value since the wrap.
    period = len(window)
    count, slot, since_wrap = state.count, state.slot, state.since_wrap
    for index in range(len(values)):
        window[slot] = value = sign * values[index]
        since_wrap = value if slot == 0 else max(since_wrap, value)
        count += 1
        slot += 1
        if slot == period:
            slot = 0
            for back in range(period - 2, -1, -1):
                window[back] = max(window[back], window[back + 1])
        out[index] = sign * max(since_wrap, window[slot]) if count >= period else math.nan
    state.count, state.slot, state.since_wrap = count, slot, since_wrap


@Pass
def _rises(state: Run, closes: Floats, period: int, out: Floats) -> None:
    count, close, length = state.count, state.close, state.length
    for index in range(len(closes)):
        length = length + 1 if count > 0 and side_of(close, closes[index]) == BELOW else 0
        close = closes[index]
        out[index] = length if count >= period else math.nan
        count += 1
    state.count, state.close, state.length = count, close, length

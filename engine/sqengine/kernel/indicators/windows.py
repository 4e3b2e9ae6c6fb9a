"""Figures over the last N bars, at a cost that does not grow with N: means, deviation and extremes."""

import math
from collections.abc import Callable

import numpy as np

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


class Delay(Record):
    begun: bool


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
    return delayed(market, f"{indicator.__name__}({period})", indicator(market, period), 1)


def delayed(market: Market, name: str, values: Floats, bars: int) -> Floats:
    def shift(memory: Memory[Delay], out: Floats) -> None:
        waiting = memory.window
        if not memory.state.begun:
            memory.state.begun, waiting[:] = True, math.nan
        early = min(bars, len(out))
        out[:early], out[early:] = waiting[:early], values[: len(out) - early]
        waiting[:] = np.concatenate((waiting[early:], values[-early:]))

    return market.column(f"{name} {bars} earlier", Delay, shift, bars)


def rising_closes(market: Market, period: int) -> Floats:
    """Return how many closes in a row have been higher than the one before, once `period` of them could be."""
    return _run_of(market, f"rising_closes({period})", period, 1.0)


def falling_closes(market: Market, period: int) -> Floats:
    return _run_of(market, f"falling_closes({period})", period, -1.0)


def _run_of(market: Market, name: str, period: int, sign: float) -> Floats:
    return market.column(name, Run, lambda memory, out: _count_run(memory.state, market.close, period, sign, out))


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
    done = 0
    while done < len(values):
        # One stretch up to the next wrap, in slices, so that the compiler drops its checks on indexes.
        length = min(period - slot, len(values) - done)
        fresh, slots, answers = values[done : done + length], window[slot : slot + length], out[done : done + length]
        following = window[slot + 1 :]
        since_wrap = since_wrap if slot else -math.inf
        for offset in range(length):
            slots[offset] = value = sign * fresh[offset]
            since_wrap = _greater(since_wrap, value)
            before_wrap = following[offset] if offset < len(following) else -math.inf
            answers[offset] = sign * _greater(since_wrap, before_wrap)
        done, slot = done + length, (slot + length) % period
        if slot == 0:
            greatest = -math.inf
            for back in range(period):
                window[period - 1 - back] = greatest = _greater(greatest, window[period - 1 - back])
    for index in range(min(period - 1 - count, len(out))):
        out[index] = math.nan
    count += len(values)
    state.count, state.slot, state.since_wrap = count, slot, since_wrap


@compilable
def _greater(one: float, other: float) -> float:
    return one if one > other else other  # `max` would also look for NaN


@Pass
def _count_run(state: Run, closes: Floats, period: int, sign: float, out: Floats) -> None:
    count, close, length = state.count, state.close, state.length
    for index in range(len(closes)):
        length = (length + 1) * ((count > 0) & (side_of(sign * close, sign * closes[index]) == BELOW))
        close = closes[index]
        out[index] = length if count >= period else math.nan
        count += 1
    state.count, state.close, state.length = count, close, length

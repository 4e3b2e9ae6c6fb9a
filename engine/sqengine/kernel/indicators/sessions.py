"""Figures that start afresh each trading day: VWAP and the opening range."""

import math
from dataclasses import replace

from sqengine.kernel.conditions import BELOW, side_of
from sqengine.kernel.indicators.market import Market, Memories, Memory
from sqengine.kernel.jit import Pass, compilable
from sqengine.kernel.periods import Candles
from sqengine.kernel.records import Record
from sqfeeds.bars import Floats, Ints
from sqfeeds.calendars import Sessions
from sqfeeds.fixed import ONE
from sqfeeds.times import DAY_MS, MINUTE_MS


class Turnover(Record):
    day_end_ms: int
    value: float
    volume: float


class OpeningRange(Record):
    day_end_ms: int
    open_ms: int
    edge: float  # the high, or the low negated; NaN before the day's first bar in range and once it is spent


def vwap(market: Market) -> Floats:
    """Return the day's mean of (high + low + close) / 3 by volume, or NaN until there has been volume."""
    shift_ms = market.calendar.day_shift_ms
    return market.column(
        "vwap", Turnover, lambda memory, out: _vwap(memory.state, market.time_ms, shift_ms, market.candles, out)
    )


def end_vwap_for_the_day(memories: Memories) -> None:
    memories.get("vwap", Turnover).state.volume = math.nan


def opening_range(market: Market, minutes: int, direction: int, once: bool) -> Floats:
    """Return the high (1) or low (-1) of the day's first minutes, on the bars after them.

    With `once`, it ends for the day after the first close beyond it.
    """

    def fill(memory: Memory[OpeningRange], out: Floats) -> None:
        # A stock's range is measured from 09:30 whatever hours the book trades.
        calendar, times = replace(market.calendar, extended_hours=False), market.time_ms
        days = calendar.sessions(calendar.day_of(times[0]), calendar.day_of(times[-1]))
        extremes = market.high if direction > 0 else market.low
        span_ms, shift_ms = minutes * MINUTE_MS, calendar.day_shift_ms
        _opening_range(memory.state, times, shift_ms, days, span_ms, extremes, market.close, direction, once, out)

    return market.column(f"opening_range({minutes},{direction},{once})", OpeningRange, fill)


@compilable
def _day_end(time_ms: int, shift_ms: int) -> int:
    return time_ms - (time_ms - shift_ms) % DAY_MS + DAY_MS


@Pass
def _vwap(state: Turnover, times: Ints, shift_ms: int, candles: Candles, out: Floats) -> None:
    day_end_ms, value, volume = state.day_end_ms, state.value, state.volume
    for index in range(len(times)):
        if times[index] >= day_end_ms:
            day_end_ms, value, volume = _day_end(times[index], shift_ms), 0.0, 0.0
        value += float(candles.high[index] + candles.low[index] + candles.close[index]) * candles.volume[index]
        volume += candles.volume[index]
        out[index] = value / (3 * ONE * volume) if volume > 0 else math.nan
    state.day_end_ms, state.value, state.volume = day_end_ms, value, volume


@Pass
def _opening_range(
    state: OpeningRange,
    times: Ints,
    shift_ms: int,
    days: Sessions,
    span_ms: int,
    extremes: Floats,
    closes: Floats,
    direction: int,
    once: bool,
    out: Floats,
) -> None:
    day_end_ms, open_ms, edge = state.day_end_ms, state.open_ms, state.edge
    for index in range(len(times)):
        time_ms = times[index]
        if time_ms >= day_end_ms:
            day_end_ms, edge = _day_end(time_ms, shift_ms), math.nan
            open_ms = days.open_ms[(time_ms - shift_ms) // DAY_MS - days.first_day]
        if time_ms >= open_ms + span_ms:
            out[index] = direction * edge
            if once and side_of(edge, direction * closes[index]) == BELOW:
                edge = math.nan
        else:
            out[index] = math.nan
            if time_ms >= open_ms and not edge > direction * extremes[index]:
                edge = direction * extremes[index]
    state.day_end_ms, state.open_ms, state.edge = day_end_ms, open_ms, edge

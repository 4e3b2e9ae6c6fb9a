"""Wilder's average directional index."""

import math

from sqengine.kernel.indicators.market import Market
from sqengine.kernel.jit import Pass
from sqengine.kernel.records import Record
from sqfeeds.bars import Floats


class Direction(Record):
    count: int
    high: float
    low: float
    up: float
    down: float
    level: float


def adx(market: Market, period: int) -> Floats:
    return market.column(
        f"adx({period})", Direction, lambda memory, out: _adx(memory.state, market.high, market.low, period, out)
    )


@Pass
def _adx(state: Direction, highs: Floats, lows: Floats, period: int, out: Floats) -> None:
    # Both directional indicators are divided by the same true range, so it cancels and is not needed.
    count, up, down, level, weight = state.count, state.up, state.down, state.level, 1.0 / period
    for index in range(len(highs)):
        rise, fall = highs[index] - state.high, state.low - lows[index]
        state.high, state.low = highs[index], lows[index]
        if count > 0:
            kept = 1.0 if count < period else 1.0 - weight
            up = up * kept + (rise if rise > max(fall, 0.0) else 0.0)
            down = down * kept + (fall if fall > max(rise, 0.0) else 0.0)
        readings = count - period + 1
        if readings > 0 and (up + down > 0 or readings <= period):
            spread = 100 * abs(up - down) / (up + down) if up + down > 0 else 0.0
            share = 1.0 / min(readings, period)  # a simple mean until there are enough, and then Wilder's
            level = level * (1.0 - share) + spread * share
        out[index] = level if readings >= period else math.nan
        count += 1
    state.count, state.up, state.down, state.level = count, up, down, level

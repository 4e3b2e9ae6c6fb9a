"""Indicators by name, such as ema(21), worked out by the passes that rules use."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from sqengine.kernel.indicators import direction, sessions, smoothing, windows
from sqengine.kernel.indicators.market import Market, Memories
from sqengine.kernel.periods import Candles
from sqfeeds.bars import Bars, Floats
from sqfeeds.calendars import Calendar
from sqfeeds.errors import Invalid

MAX_PERIOD = 1_000

Indicator = Callable[[Market, int], Floats]

# Each with the bars that it needs, as a multiple of its period and a number more.
_WITH_PERIOD: dict[str, tuple[Indicator, int, int]] = {
    "sma": (windows.sma, 1, 0),
    "ema": (smoothing.ema, 1, 0),
    "wma": (windows.wma, 1, 0),
    "rsi": (smoothing.rsi, 1, 1),
    "atr": (smoothing.atr, 1, 1),
    "adx": (direction.adx, 2, 0),
    "stoch": (windows.stochastic, 1, 0),
    "stddev": (windows.deviation, 1, 0),
    "highest": (windows.highest, 1, 0),
    "lowest": (windows.lowest, 1, 0),
}
_BARE: dict[str, tuple[Indicator, int, int]] = {
    "macd": (lambda market, _: smoothing.macd(market)[0], 0, 34),
    "macd_signal": (lambda market, _: smoothing.macd(market)[1], 0, 34),
    "vwap": (lambda market, _: sessions.vwap(market), 0, 1),
}
NAMES = ", ".join([*(f"{name}(N)" for name in _WITH_PERIOD), *_BARE])


class Expression(NamedTuple):
    text: str
    indicator: Indicator
    period: int
    bars_needed: int

    @property
    def spans_the_day(self) -> bool:
        return self.text == "vwap"

    def last_value(self, bars: Bars, calendar: Calendar) -> float | None:
        market = Market(
            Candles(bars.high, bars.low, bars.close, bars.volume), Memories(), calendar, lambda: bars.time_ms
        )
        value = float(self.indicator(market, self.period)[-1]) if len(bars) else math.nan
        return None if math.isnan(value) else value


def read_expression(text: str) -> Expression:
    match = re.fullmatch(r"\s*([a-z_]+)\s*(?:\(\s*([0-9]{0,9})\s*\)\s*)?", text.lower())
    name, digits = match.groups("") if match else ("", "")
    known = (_WITH_PERIOD if digits else _BARE).get(name)
    if known is None:
        raise Invalid(f"{text[:60]!r} is not an indicator. Use one of: {NAMES}.", "bad_expression")
    period = int(digits or 0)
    if digits and not 2 <= period <= MAX_PERIOD:
        raise Invalid(
            f"A period is from 2 to {MAX_PERIOD:,}, not {period:,}. Choose one in that range.", "bad_expression"
        )
    indicator, times, more = known
    return Expression(f"{name}({period})" if digits else name, indicator, period, times * period + more)

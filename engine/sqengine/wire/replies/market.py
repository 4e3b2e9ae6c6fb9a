"""Bars, indicator values and coins."""

from pydantic import Field

from sqengine.strategy.forms import Number
from sqengine.wire.replies.base import ZERO, Reply


class Bar(Reply):
    time_ms: int
    open: Number
    high: Number
    low: Number
    close: Number
    volume: Number = ZERO


class Candles(Reply):
    bar_size: str = ""
    bars: list[Bar]


class MarketBars(Reply):
    symbol: str
    timeframe: str
    source: str
    bars: list[Bar]


class IndicatorValue(Reply):
    expression: str
    symbol: str
    timeframe: str
    source: str
    value: float | None = Field(description="At the last closed bar; null while it is warming up.")
    bars_needed: int
    bars_used: int
    last_bar: Bar | None = None


class Market(Reply):
    """A coin's last 24 hours on Coinbase."""

    symbol: str
    price: Number | None = None
    change_pct: Number | None = None
    volume: Number | None = None
    quote_volume: Number | None = None
    tick: Number | None = None
    step: Number | None = None


class Markets(Reply):
    markets: list[Market]
    as_of_ms: int = 0

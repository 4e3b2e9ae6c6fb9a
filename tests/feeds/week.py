"""A week of minute bars for stand-in vendors. New York's clocks change on its Sunday."""

from datetime import datetime

from sqfeeds.synthetic import synthetic_bars
from sqfeeds.times import DAY_MS, MINUTE_MS, to_ms

START = to_ms(datetime(2024, 3, 7))
NOW = to_ms(datetime(2024, 3, 12, 15, 7))
WEEK = {symbol: synthetic_bars(symbol, MINUTE_MS, START, START + 7 * DAY_MS) for symbol in ("AAPL", "SPY", "BTC-USD")}


def minutes(symbol, first, last):
    """Return the bars from `first` up to `last`, both counted in minutes from `NOW`."""
    return list(WEEK[symbol].between(NOW + first * MINUTE_MS, NOW + last * MINUTE_MS))

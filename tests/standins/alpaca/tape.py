"""The bars that the stand-in serves, gathered into periods as Alpaca gathers them."""

from dataclasses import replace

import numpy as np

from sqfeeds.bars import Bars
from sqfeeds.calendars import NEW_YORK, Calendar
from sqfeeds.symbols import is_crypto
from sqfeeds.times import DAY_MS, MINUTE_MS, to_datetime, to_ms


class Tape:
    """One symbol's bars, and when each closes."""

    def __init__(self, symbol, bars):
        self.calendar = Calendar.of(symbol)
        self.size = bars.size_ms or MINUTE_MS
        self.bars = self.calendar.admit(bars, DAY_MS) if self.size == DAY_MS else bars
        self.closes = self.bars.time_ms + self.size
        self.regular = np.ones(len(self.bars), dtype=bool)
        if not is_crypto(symbol) and len(self.bars):
            self.days = (self.bars.time_ms - self.calendar.day_shift_ms) // DAY_MS
            first, opens, closes = self.calendar.sessions(int(self.days[0]), int(self.days[-1]))
            opens, self.session_closes = opens[self.days - first], closes[self.days - first]
            self.regular = (opens <= self.bars.time_ms) & (self.bars.time_ms < self.session_closes)
            if self.size == DAY_MS:
                self.closes = self.session_closes

    def closed(self, after_ms, by_ms):
        return self.bars[slice(*self.closes.searchsorted([after_ms, by_ms], side="right"))]

    def aggregate(self, size, day_start_ms, now, forming):
        bars = self.closed(0, now)
        if size < self.size or not len(bars):
            return bars[:0]
        if size == DAY_MS and not self.calendar.always_open:
            return self._stock_days(bars, now, forming)
        stamps = (bars.time_ms - day_start_ms) // size * size + day_start_ms
        periods = _merged(replace(bars, time_ms=stamps))
        return periods if forming else periods[periods.time_ms + size <= now]

    def _stock_days(self, bars, now, forming):
        """Prices are the regular session's, volume is the whole day's, and the stamp is New York's midnight."""
        days, known = self.days[: len(bars)], self.regular[: len(bars)]
        known = known if forming else known & (self.session_closes[: len(bars)] <= now)
        if not known.any():
            return bars[:0]
        merged = _merged(replace(bars, time_ms=days)[known])
        dates = [to_datetime(day * DAY_MS) for day in merged.time_ms]
        stamps = np.array([to_ms(moment.replace(tzinfo=NEW_YORK)) for moment in dates])
        return replace(merged, time_ms=stamps, volume=np.bincount(days, bars.volume)[merged.time_ms])


def _merged(bars):
    """Merge neighbours that have the same stamp."""
    stamps, firsts, counts = np.unique(bars.time_ms, return_index=True, return_counts=True)
    high, low = np.maximum.reduceat(bars.high, firsts), np.minimum.reduceat(bars.low, firsts)
    volume = np.add.reduceat(bars.volume, firsts)
    return Bars(stamps, bars.open[firsts], high, low, bars.close[firsts + counts - 1], volume, None)

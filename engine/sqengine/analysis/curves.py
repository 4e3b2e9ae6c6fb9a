"""Equity over time: by day for statistics, and thinned for charts."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sqengine.wire.replies import EquityPoint
from sqfeeds.bars import Ints
from sqfeeds.calendars import Calendar
from sqfeeds.fixed import to_decimal
from sqfeeds.times import DAY_MS


class Curve(NamedTuple):
    """Equity and price at the closes of some bars, each under its bar's time."""

    time_ms: Ints
    equity: Ints
    close: Ints

    def daily(self, calendar: Calendar, until_ms: int) -> "Curve":
        """Return the last point of each day, as far as the day that holds `until_ms`."""
        rows = last_of_each_day(self.time_ms, calendar, until_ms)
        return Curve(self.time_ms[rows], self.equity[rows], self.close[rows])

    def points(self, most: int, capital: int, first_open: int) -> list[EquityPoint]:
        """Return at most this many points, keeping the ends and each stretch's high and low."""
        count = len(self.time_ms)
        kept = set(range(count)) if count <= most else {0, count - 1}
        if count > most:
            edges = np.linspace(0, count, (most - 2) // 2 + 1).astype(int).tolist()
            for start, end in pairwise(edges):
                kept |= {start + int(self.equity[start:end].argmin()), start + int(self.equity[start:end].argmax())}
        return [
            EquityPoint(
                time_ms=int(self.time_ms[index]),
                equity=to_decimal(self.equity[index]),
                buy_and_hold=to_decimal(capital * int(self.close[index]) // first_open),
            )
            for index in sorted(kept)
        ]


def last_of_each_day(times: Ints, calendar: Calendar, until_ms: int) -> Ints:
    if not len(times):
        return times
    first_day, last_day = calendar.day_of(times[0]), calendar.day_of(min(times[-1], until_ms))
    starts = times.searchsorted(np.arange(first_day, last_day + 2) * DAY_MS + calendar.day_shift_ms)
    rows: Ints = starts[1:][starts[1:] > starts[:-1]] - 1
    return rows

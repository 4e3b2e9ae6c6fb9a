"""When a market is open: always for crypto, and NYSE hours for stocks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import Final, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from sqfeeds.bars import Bars, Ints
from sqfeeds.errors import Invalid
from sqfeeds.symbols import is_crypto
from sqfeeds.times import DAY_MS, HOUR_MS, iso, size_name, to_ms

NEW_YORK: Final = ZoneInfo("America/New_York")

_FIRST_DAY = date(1970, 1, 1)
_LONGEST_CLOSURE_DAYS = 10


class Sessions(NamedTuple):
    """The open and close of consecutive days, counted from 1970. A closed day's two are equal."""

    first_day: int
    open_ms: Ints
    close_ms: Ints


class Session(NamedTuple):
    day: int
    open_ms: int
    close_ms: int


@dataclass(frozen=True)
class Calendar:
    always_open: bool
    extended_hours: bool = False

    @classmethod
    def of(cls, symbol: str, extended_hours: bool = False) -> "Calendar":
        return cls(is_crypto(symbol), extended_hours)

    @property
    def day_shift_ms(self) -> int:
        """How long after UTC midnight a trading day begins. 06:00 UTC lies between two NYSE days all year."""
        return 0 if self.always_open else 6 * HOUR_MS

    @property
    def days_a_year(self) -> int:
        return 365 if self.always_open else 252

    def day_of(self, time_ms: int) -> int:
        return (int(time_ms) - self.day_shift_ms) // DAY_MS

    def sessions(self, first_day: int, last_day: int) -> Sessions:
        if self.always_open:
            opens = np.arange(first_day * DAY_MS, (last_day + 2) * DAY_MS, DAY_MS)
            return Sessions(first_day, opens[:-1], opens[1:])
        hours = [_nyse_hours(day, self.extended_hours) for day in range(first_day, last_day + 1)]
        opens, closes = np.array(hours, dtype=np.int64).T.copy()
        return Sessions(first_day, opens, closes)

    def session_at(self, time_ms: int) -> Session:
        """Return the session that holds this time, or the next one while the market is closed."""
        day = self.day_of(time_ms)
        session = _first_session_from(self, day)
        return session if time_ms < session.close_ms else _first_session_from(self, day + 1)

    def is_open(self, time_ms: int) -> bool:
        return self.session_at(time_ms).open_ms <= time_ms

    def bar_open(self, time_ms: int, size_ms: int) -> int:
        """Return the open of the bar that holds this time, or of the next bar while the market is closed."""
        start = self.session_at(time_ms).open_ms
        return start + max(time_ms - start, 0) // size_ms * size_ms

    def bar_close(self, open_ms: int, size_ms: int) -> int:
        return min(open_ms + size_ms, self.session_at(open_ms).close_ms)

    def next_bar_open(self, time_ms: int, size_ms: int) -> int:
        """Return the open of the first bar that opens at or after this time."""
        start = self.bar_open(time_ms, size_ms)
        return start if start >= time_ms else self.bar_open(self.bar_close(start, size_ms), size_ms)

    def bars_back(self, time_ms: int, size_ms: int, count: int) -> int:
        """Return the open of a session that leaves at least `count` whole bars before this time."""
        day = self.day_of(time_ms)
        while True:
            day -= 1
            _, (start,), (end,) = self.sessions(day, day)
            count -= -((start - end) // size_ms)
            if count <= 0 or day <= 1:
                return int(start)

    def admit(self, bars: Bars, size_ms: int) -> Bars:
        """Return the bars that lie in market hours, a daily stock bar being stamped with its session's open."""
        if self.always_open or not len(bars):
            return bars
        if size_ms == DAY_MS:
            return self._admit_daily(bars)
        days = self.sessions(self.day_of(bars.time_ms[0]), self.day_of(bars.time_ms[-1]))
        starts, ends = bars.time_ms.searchsorted(days.open_ms), bars.time_ms.searchsorted(days.close_ms)
        before_open = bars.time_ms[starts - 1]
        straddles = (starts > 0) & (days.close_ms > days.open_ms) & (before_open + size_ms > days.open_ms)
        if straddles.any():
            raise Invalid(
                f"The {size_name(size_ms)} bar at {iso(before_open[straddles.argmax()])} straddles the market's open. "
                "Use bars of 30 minutes or finer.",
                "bar_straddles_period",
            )
        if (ends - starts).sum() == len(bars):
            return bars
        inside = np.zeros(len(bars), dtype=np.bool_)
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            inside[start:end] = True
        return bars[inside]

    def _admit_daily(self, bars: Bars) -> Bars:
        # UTC midnight, New York midnight, the open and the close all fall on the session's UTC date.
        dates = bars.time_ms // DAY_MS
        if (twice := np.diff(dates) == 0).any():
            raise Invalid(
                f"Two daily bars fall on {iso(bars.time_ms[twice.argmax()])[:10]}. Keep one, or name a finer bar size.",
                "bad_bar",
            )
        days = self.sessions(int(dates[0]), int(dates[-1]))
        rows = dates - days.first_day
        return replace(bars, time_ms=days.open_ms[rows])[days.close_ms[rows] > days.open_ms[rows]]


@lru_cache(maxsize=4_096)
def _first_session_from(calendar: Calendar, day: int) -> Session:
    days = calendar.sessions(day, day + _LONGEST_CLOSURE_DAYS)
    ahead = int((days.close_ms > days.open_ms).argmax())
    return Session(day + ahead, int(days.open_ms[ahead]), int(days.close_ms[ahead]))


@cache
def _nyse_hours(day: int, extended: bool) -> tuple[int, int]:
    today = _FIRST_DAY + timedelta(days=day)
    closed, short = _nyse_exceptions(today.year)
    opens, closes = time(9, 30), time(13 if today in short else 16)
    if extended:
        opens, closes = time(4), time(closes.hour + 4)
    if today.weekday() >= 5 or today in closed:
        closes = opens
    return to_ms(datetime.combine(today, opens, NEW_YORK)), to_ms(datetime.combine(today, closes, NEW_YORK))


@cache
def _nyse_exceptions(year: int) -> tuple[frozenset[date], frozenset[date]]:
    """Return a year's holidays and its half days."""
    from holidays.financial.ny_stock_exchange import NewYorkStockExchange

    exchange: Callable[..., Iterable[date]] = NewYorkStockExchange
    return frozenset(exchange(years=year)), frozenset(exchange(years=year, categories="half_day"))

"""Asking a source for the bars that indicators warm on, and for those that a backtest runs on."""

import numpy as np

from sqengine.books.intake import Warmup
from sqengine.phrases import counted
from sqengine.research.history import History, Needs, last_periods
from sqengine.wire.requests import MAX_BARS, Window
from sqfeeds.bars import Bars
from sqfeeds.cache import of_one_adjustment
from sqfeeds.calendars import Calendar
from sqfeeds.errors import Invalid
from sqfeeds.feed import Archive
from sqfeeds.spikes import TIMES_OFF, without_spikes
from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS, iso, size_ms, size_name

_STOCK_HOURS_SHARE = 16 * 5 / (24 * 7)  # vendors give extended hours whether or not they are wanted
_LATE_START_MS = 7 * DAY_MS
_EARLIEST_MS = 366 * DAY_MS
_DEFAULT_DECISION_BARS = 2_000
_DEFAULT_DAYS = (7, 5 * 365)
_MINUTE_SIZES = [minutes * MINUTE_MS for minutes in (30, 15, 5, 1)]


def coarsest_size(calendar: Calendar, period_ms: int) -> int:
    """Return the longest bar that vendors serve and that tiles these periods."""
    # Vendors' hour bars straddle 09:30, and their daily bars leave out extended hours.
    longer = [DAY_MS, HOUR_MS] if calendar.always_open else [] if calendar.extended_hours else [DAY_MS]
    return next(size for size in [*longer, *_MINUTE_SIZES] if period_ms % size == 0)


def fetch_warmup(source: Archive, symbol: str, calendar: Calendar, period_ms: int, periods: int, end_ms: int) -> Warmup:
    """Return whole periods in coarse bars, and then the minutes of the period that is under way at `end_ms`."""
    forming_ms = min(calendar.bar_open(end_ms, period_ms), end_ms)

    def fetch() -> list[Bars]:
        whole = _fetch_periods(source, Needs(symbol, calendar, period_ms, periods), forming_ms)
        forming = [source.history(symbol, MINUTE_MS, forming_ms, end_ms)] if forming_ms < end_ms else []
        return [
            last_periods(whole, calendar, period_ms, periods, forming_ms),
            *(without_spikes(calendar.admit(bars, MINUTE_MS)) for bars in forming),
        ]

    segments = of_one_adjustment(source, symbol, fetch)
    return Warmup([bars for bars in segments if len(bars)], source.history_origin(symbol))


def _fetch_periods(source: Archive, needs: Needs, end_ms: int) -> Bars:
    symbol, calendar, period_ms, periods = needs
    size = coarsest_size(calendar, period_ms)
    start_ms = max(calendar.bars_back(end_ms, period_ms, periods), _EARLIEST_MS, end_ms - MAX_BARS * size)
    return calendar.admit(source.history(symbol, size, start_ms, end_ms), size)


def fetch_window(
    source: Archive, symbol: str, calendar: Calendar, period_ms: int, window: Window, now_ms: int
) -> History:
    """Return a window's bars, from the start of a period."""
    size = size_ms(window.bar_size) if window.bar_size else coarsest_size(calendar, period_ms)
    end_ms = min(window.to or now_ms, now_ms)
    least, most = _DEFAULT_DAYS
    days = window.days or min(max(_DEFAULT_DECISION_BARS * period_ms // DAY_MS, least), most)
    start_ms = max(end_ms - days * DAY_MS if window.from_ is None else window.from_, _EARLIEST_MS)
    if start_ms >= end_ms:
        raise Invalid(f"The window from {iso(start_ms)} to {iso(end_ms)} is empty. Start it earlier.", "bad_window")
    open_share = 1 if calendar.always_open or size == DAY_MS else _STOCK_HOURS_SHARE
    if (end_ms - start_ms) // size * open_share > MAX_BARS:
        message = f"That window holds over {MAX_BARS:,} {size_name(size)} bars. Shorten it, or use longer bars."
        raise Invalid(message, "too_many_bars")
    start_ms = calendar.next_bar_open(start_ms, period_ms)
    given = source.history(symbol, size, start_ms, end_ms)
    if not len(given):
        message = f"The source has no {symbol} bars from {iso(start_ms)} to {iso(end_ms)}. Check the symbol and dates."
        raise Invalid(message, "no_bars")
    bars, notes = without_spikes(given), []
    if spikes := len(given) - len(bars):
        first_ms = np.setdiff1d(given.time_ms, bars.time_ms)[0]
        notes.append(f"Left out {counted(spikes, 'bar')} {TIMES_OFF} times off the rest, the first at {iso(first_ms)}.")
    if (window.days or window.from_) and bars.time_ms[0] - start_ms > _LATE_START_MS:
        notes.append(f"The source has nothing before {iso(bars.time_ms[0])}, so the window starts there.")
    return History(bars, source.history_origin(symbol), notes)


def fetch_history(source: Archive, needs: Needs, window: Window, now_ms: int) -> History:
    """Return a window's bars, with the warm-up before them."""
    symbol, calendar, period_ms, _ = needs

    def fetch() -> History:
        history = fetch_window(source, symbol, calendar, period_ms, window, now_ms)
        start_ms = calendar.bar_open(int(history.bars.time_ms[0]), period_ms)
        return history._replace(earlier=_fetch_periods(source, needs, start_ms))

    return of_one_adjustment(source, symbol, fetch)

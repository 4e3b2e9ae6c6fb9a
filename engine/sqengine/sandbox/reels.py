"""Cutting the bars that a replay will step through, and disguising them if it is blind."""

import secrets
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from sqengine.books.book import Book
from sqengine.books.intake import Warmup
from sqengine.books.manifest import ReplayTerms
from sqengine.books.shelf import Shelf
from sqengine.feeding.disguise import Dates, disguised, shown_symbol
from sqengine.feeding.history import fetch_warmup, fetch_window
from sqengine.research.history import given_history
from sqengine.sandbox.access import Caller
from sqengine.sandbox.peeking import open_session, refuse_peeking
from sqengine.sandbox.sources import Sources
from sqengine.strategy.setup import Setup
from sqengine.wire.requests import Replay, RunRequest, Window
from sqengine.wire.words import REPLAY
from sqfeeds.bars import Bars
from sqfeeds.cache import of_one_adjustment
from sqfeeds.calendars import Calendar
from sqfeeds.errors import Conflict, Invalid
from sqfeeds.feed import Origin
from sqfeeds.times import DAY_MS, MINUTE_MS, size_ms


class Reel(NamedTuple):
    terms: ReplayTerms
    symbol: str  # as the agent is shown it
    bars: Bars
    warmup: Warmup | None


class Cutter:
    def __init__(self, shelf: Shelf, sources: Sources) -> None:
        self._shelf, self._sources = shelf, sources

    def cut(self, caller: Caller, request: RunRequest, wanted: Replay, setup: Setup, given: Bars | None) -> Reel:
        calendar, session = Calendar.of(setup.symbol, setup.extended_hours), wanted.session or secrets.token_hex(4)
        fellows = [
            (book, terms)
            for book in open_session(self._shelf, request.agent or caller.name, session)
            if (terms := book.manifest.replay)
        ]
        for book, terms in fellows:
            if book.last_bar or terms.set_by_operator != caller.is_operator:
                raise Conflict(
                    f"The session {session} has begun, or is another's. Choose another name.", "session_taken"
                )
            if bool(terms.blind_days) != wanted.blind or (wanted.blind and book.trader.calendar != calendar):
                raise Invalid(
                    "A session's books are all blind or none, and if blind all stocks or all coins.", "bad_replay"
                )
        if given is None:
            refuse_peeking(self._shelf, caller, setup.symbol, joining=session)
            *earlier, bars = self._fetched(request, wanted, setup, calendar)
        else:
            *earlier, bars = _split(given, wanted, calendar, size_ms(setup.timeframe))
        if not len(bars):
            raise Invalid("No bar is left to replay. Check the symbol's hours, the dates and the warm-up.", "no_bars")
        first_ms, last_ms = int(bars.time_ms[0]), int(bars.time_ms[-1])
        fingerprint = sha256(setup.symbol.encode() + bars.time_ms.tobytes() + bars.close.tobytes()).hexdigest()
        symbol, days, segments = setup.symbol, None, [each for each in (*earlier, bars) if len(each)]
        if wanted.blind:
            # Well before the first bar, so that a symbol which joins the session later may start earlier.
            dates = Dates.drawn(calendar.day_of(int(segments[0].time_ms[0])) - 28)
            days = next((terms.blind_days for _, terms in fellows), None) or (dates.real_day, dates.shown_day)
            if segments[0].time_ms[0] < (days[0] + 1) * DAY_MS:
                raise Invalid("These bars start long before the session's others. Give the same window.", "bad_replay")
            symbol = shown_symbol(calendar, len(fellows) + 1)
            segments = disguised(segments, calendar, Dates(real_day=days[0], shown_day=days[1]))
        for book, _ in fellows:
            self._refuse_head_start(book, segments)
        terms = ReplayTerms(
            session=session,
            set_by_operator=caller.is_operator,
            symbol=setup.symbol,
            first_ms=first_ms,
            last_ms=last_ms,
            bars=len(bars),
            fingerprint=fingerprint,
            blind_days=days,
        )
        return Reel(terms, symbol, segments[-1], Warmup(segments[:-1], Origin(REPLAY, True)) if segments[:-1] else None)

    def _refuse_head_start(self, fellow: Book, segments: list[Bars]) -> None:
        """One book's warm-up can be read at once, so it may not reach into the bars that another is to replay."""
        reader = self._shelf.reader
        theirs = [*reader.warmup(fellow.number), reader.bars_to_play(fellow.number, -1, 1, fellow.manifest.bar_ms)]
        for (*warmup, _), (*_, played) in ((segments, theirs), (theirs, segments)):
            if warmup and warmup[-1].time_ms[-1] >= played.time_ms[0]:
                raise Invalid(
                    "One book's warm-up would show bars that another has yet to reach. Give all the same `from`.",
                    "bad_replay",
                )

    def _fetched(self, request: RunRequest, wanted: Replay, setup: Setup, calendar: Calendar) -> list[Bars]:
        source = self._sources.feeder(request.data_source, setup.symbol, "history").past.own.cached
        window = Window.model_validate(
            {"days": wanted.days, "from": wanted.from_, "to": wanted.to, "bar_size": request.bar_size}
        )
        period_ms = size_ms(setup.timeframe)

        def fetch() -> list[Bars]:
            bars = fetch_window(source, setup.symbol, calendar, period_ms, window, self._sources.now_ms()).bars
            start_ms = calendar.bar_open(int(bars.time_ms[0]), period_ms)
            warmup = (
                fetch_warmup(source, setup.symbol, calendar, period_ms, wanted.warmup, start_ms)
                if wanted.warmup
                else None
            )
            return [*(warmup.segments if warmup else ()), _admitted(bars, calendar)]

        return of_one_adjustment(source, setup.symbol, fetch)


def _admitted(bars: Bars, calendar: Calendar) -> Bars:
    bar_ms = bars.size_ms or MINUTE_MS
    return replace(calendar.admit(bars, bar_ms), size_ms=bar_ms)


def _split(given: Bars, wanted: Replay, calendar: Calendar, period_ms: int) -> list[Bars]:
    """The warm-up lies before `from` or, without that, is the first of the bars."""
    bars = _admitted(given, calendar)
    count = wanted.warmup * max(period_ms // (bars.size_ms or period_ms), 1)
    window = given_history(bars, Window.model_validate({"from": wanted.from_, "to": wanted.to}), REPLAY).bars
    if wanted.from_ is None:
        return [window[:count], window[count:]]
    before = bars.between(0, wanted.from_)
    return [before[max(len(before) - count, 0) :], window]

"""Handing one source's bars to books, a commit at a time, and settling any split that they bring."""

import time
from collections.abc import Callable, Collection
from fractions import Fraction

from sqengine.books import splitting
from sqengine.books.book import Book
from sqengine.books.intake import Jump
from sqengine.books.receiving import receive
from sqengine.books.redating import follow_clock
from sqengine.books.shelf import Shelf
from sqengine.feeding.past import Past
from sqfeeds.bars import Bars
from sqfeeds.calendars import Calendar
from sqfeeds.errors import Unavailable
from sqfeeds.feed import Origin
from sqfeeds.times import MINUTE_MS

# Fills go by bar time, so holding live bars while a source is down costs nothing but delay.
PATIENCE_SECONDS = 600

_BARS_A_COMMIT = 2_000


class Delivery:
    def __init__(self, connection: str, shelf: Shelf, past: Past, now_ms: Callable[[], int]) -> None:
        self.is_closed = False
        self._connection = connection
        self._shelf = shelf
        self._past = past
        self._now_ms = now_ms
        self._first_asked: dict[Jump, float] = {}
        self._answered: dict[Jump, float] = {}

    def deliver(self, symbol: str, run_ids: Collection[str], bars: Bars, origin: Origin, *, adjusted: bool) -> None:
        for start in range(0, len(bars), _BARS_A_COMMIT):
            if self.is_closed:
                return
            admitted: dict[Calendar, Bars] = {}
            with self._shelf.editing(run_ids, if_present=True) as books:
                now_ms = self._now_ms()
                for book in books:
                    if not adjusted:  # only a streamed bar shows what the time really is
                        follow_clock(book, now_ms)
                    calendar, manifest = book.trader.calendar, book.manifest
                    if calendar not in admitted:
                        admitted[calendar] = calendar.admit(bars[start : start + _BARS_A_COMMIT], MINUTE_MS)
                    if manifest.connection == self._connection:
                        receive(book, admitted[calendar], origin, adjusted=adjusted)
                    elif manifest.former == self._connection:
                        receive(book, admitted[calendar].between(0, manifest.switch_ms), origin, adjusted=adjusted)
                in_doubt = [book.manifest.run_id for book in books if book.intake.jump]
            if in_doubt:
                self.settle_jumps(symbol, in_doubt)

    def settle_jumps(self, symbol: str, run_ids: Collection[str]) -> None:
        """Ask the sources about each jump that holds these books up, and else the operator.

        Raises `Unavailable` while a source that might know is down, for as long as that is worth waiting out.
        """
        while not self.is_closed:
            with self._shelf.lock:
                waiting = ((book, book.intake.jump) for book in self._shelf.books(run_ids))
                due = next(((book, jump) for book, jump in waiting if jump and self._is_due(book, jump)), None)
                if due is None:
                    return
                jump, seen = due[1], splitting.last_seen(*due, self._shelf.reader)
            answer = self._ask_sources(symbol, jump, seen)
            with self._shelf.editing(run_ids, if_present=True) as books:
                for book in (book for book in books if book.intake.jump == jump):
                    if answer and splitting.explains(answer[0], jump):
                        splitting.settle(book, jump, answer[0], answer[1].name, self._shelf.reader)
                    else:
                        splitting.ask_operator(book, jump)

    def _is_due(self, book: Book, jump: Jump) -> bool:
        """Once the operator has been asked, the sources are asked again only seldom, since each request may cost."""
        last_asked = self._answered.get(jump)
        return not book.intake.has_asked or last_asked is None or time.monotonic() - last_asked > PATIENCE_SECONDS

    def _ask_sources(self, symbol: str, jump: Jump, seen: Bars) -> tuple[Fraction, Origin] | None:
        answer = None
        try:
            answer = self._past.adjustment(symbol, seen)
        except Unavailable:
            if time.monotonic() - self._first_asked.setdefault(jump, time.monotonic()) < PATIENCE_SECONDS:
                raise
        self._answered[jump] = time.monotonic()
        return answer

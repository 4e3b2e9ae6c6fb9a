"""One live feed's bars, given to its books in order, with whatever they missed fetched first."""

import logging
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from sqengine.books.book import Book
from sqengine.books.shelf import Shelf
from sqengine.feeding.history import fetch_warmup
from sqfeeds.bars import Bar, Bars
from sqfeeds.calendars import Calendar
from sqfeeds.clock import Clock
from sqfeeds.errors import Refusal, Unavailable
from sqfeeds.feed import FeedOpener, Health
from sqfeeds.times import MINUTE_MS, iso

# Fills go by bar time, so holding live bars while missed ones are fetched costs nothing but delay.
PATIENCE_SECONDS = 600

_FIRST_RETRY_SECONDS = 0.5
_LONGEST_RETRY_SECONDS = 30
_BARS_A_COMMIT = 2_000

log = logging.getLogger(__name__)


@dataclass
class _Lane:
    """One symbol's progress. It is `joined` once nothing can be missing between its books and the stream."""

    held: dict[int, Bar] = field(default_factory=dict)
    joined: bool = False
    due_at: float | None = None
    failing_since: float | None = None
    trouble: str = ""


class LiveFeeder:
    def __init__(self, source: str, opener: FeedOpener, shelf: Shelf, clock: Clock) -> None:
        self.source = source
        self.newest_ms = 0
        self._shelf = shelf
        self._clock = clock
        self._books: dict[str, list[str]] = {}
        self._lanes: defaultdict[str, _Lane] = defaultdict(_Lane)
        self._inbox: SimpleQueue[tuple[str, Bar | None] | None] = SimpleQueue()
        self._closed = False
        self.feed = opener(self)
        self._thread = threading.Thread(target=self._run, name=f"{source} feeder", daemon=True)
        self._thread.start()

    @property
    def symbols(self) -> list[str]:
        return sorted(self._books)

    def on_subscribed(self, symbol: str) -> None:
        self._inbox.put((symbol, None))

    def on_bar(self, symbol: str, bar: Bar) -> None:
        if bar.time_ms % MINUTE_MS == 0:
            self.newest_ms = max(self.newest_ms, bar.time_ms + MINUTE_MS)
            self._inbox.put((symbol, bar))

    def refresh(self) -> None:
        """Follow exactly the symbols of this source's unfinished books."""
        books = defaultdict(list)
        with self._shelf.lock:
            for manifest in self._shelf.unfinished.values():
                if manifest.source == self.source:
                    books[manifest.setup.symbol].append(manifest.run_id)
            before, self._books = self._books, dict(books)
            if books.keys() != before.keys():
                self.feed.watch(set(books))
        for symbol, run_ids in books.items():
            if not set(run_ids) <= set(before.get(symbol, ())):
                self.on_subscribed(symbol)

    def health(self) -> Health:
        health = self.feed.health()
        trouble = next(
            (lane.trouble for symbol, lane in list(self._lanes.items()) if lane.trouble and symbol in self._books), ""
        )
        return Health("retrying", trouble) if trouble and health.state == "live" else health

    def warmup_for(self, book: Book) -> list[Bars]:
        trader = book.trader
        needed = trader.rulebook.bars_needed
        return fetch_warmup(
            self.feed, trader.setup.symbol, trader.calendar, trader.period_ms, needed, book.fed_until_ms
        )

    def backfill(self, symbol: str, until_ms: int) -> None:
        """Give a symbol's books the bars that they lack up to this time, after their warm-up if that is still owed."""
        with self._shelf.lock:
            books = [self._shelf.book(run_id) for run_id in self._books.get(symbol, ())]
            cold = [book for book in books if not book.warmed and not book.last_bar]
            start_ms = min((book.bar_at_or_after(book.fed_until_ms) for book in books), default=until_ms)
        for book in cold:
            history = self.warmup_for(book)
            with self._shelf.editing([book.manifest.run_id]) as (current,):
                if not (current.warmed or current.last_bar or current.is_finished):
                    current.warm(history)
        if start_ms + MINUTE_MS <= until_ms:
            self._deliver(symbol, self.feed.history(symbol, MINUTE_MS, start_ms, until_ms))

    def close(self) -> None:
        self._closed = True
        self.feed.close()
        self._inbox.put(None)
        # A fetch may be under way, and what it brings back is dropped.
        self._thread.join(1)

    def _run(self) -> None:
        while not self._closed:
            self._collect()
            for symbol, lane in list(self._lanes.items()):
                if lane.due_at is not None and lane.due_at <= time.monotonic():
                    self._serve(symbol, lane)

    def _collect(self) -> None:
        """Wait for news or for a retry to fall due, then take everything that has arrived."""
        due = [lane.due_at for lane in self._lanes.values() if lane.due_at is not None]
        try:
            news = self._inbox.get(timeout=max(min(due) - time.monotonic(), 0) if due else None)
            while news:
                symbol, bar = news
                lane = self._lanes[symbol]
                if bar:
                    lane.held.setdefault(bar.time_ms, bar)
                else:
                    self._mark_break(symbol, lane)
                lane.due_at = lane.due_at or time.monotonic()
                news = self._inbox.get_nowait()
        except Empty:
            return

    def _mark_break(self, symbol: str, lane: _Lane) -> None:
        # Bars held from before a break would hide the hole after them, so the backfill brings those too.
        if lane.held and lane.joined and lane.failing_since is None:
            self._serve(symbol, lane)
        lane.held.clear()
        lane.joined = False

    def _serve(self, symbol: str, lane: _Lane) -> None:
        try:
            if not lane.joined:
                self._join(symbol, lane)
            self._deliver(symbol, Bars.from_rows(sorted(lane.held.values()), size_ms=MINUTE_MS))
        except Exception as error:
            if not lane.trouble:
                log.warning("Could not feed %s: %s", symbol, error, exc_info=not isinstance(error, Refusal))
            now = time.monotonic()
            lane.trouble = f"{symbol} is waiting: {error}"
            lane.failing_since = lane.failing_since or now
            lane.due_at = now + min(max(now - lane.failing_since, _FIRST_RETRY_SECONDS), _LONGEST_RETRY_SECONDS)
        else:
            lane.held.clear()
            lane.due_at, lane.failing_since, lane.trouble = None, None, ""

    def _join(self, symbol: str, lane: _Lane) -> None:
        """Fetch what was missed. A vendor's history can lag, so the stream's first bar is checked against it again."""
        until_ms = min(lane.held, default=self._clock.now_ms())
        try:
            self.backfill(symbol, until_ms)
        except Refusal as refusal:
            waited = time.monotonic() - (lane.failing_since or time.monotonic())
            if not lane.held or (isinstance(refusal, Unavailable) and waited < PATIENCE_SECONDS):
                raise
            with self._shelf.editing(self._books.get(symbol, ())) as books:
                for book in books:
                    book.note("feed", until_ms, message=f"Bars before {iso(until_ms)} could not be fetched. {refusal}")
        lane.joined = bool(lane.held)

    def _deliver(self, symbol: str, bars: Bars) -> None:
        for start in range(0, len(bars), _BARS_A_COMMIT):
            admitted: dict[Calendar, Bars] = {}
            with self._shelf.lock, self._shelf.editing(() if self._closed else self._books.get(symbol, ())) as books:
                for book in books:
                    calendar = book.trader.calendar
                    if calendar not in admitted:
                        admitted[calendar] = calendar.admit(bars[start : start + _BARS_A_COMMIT], MINUTE_MS)
                    book.feed(admitted[calendar])

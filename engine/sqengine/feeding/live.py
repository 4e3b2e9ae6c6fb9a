"""One live feed's bars, given to its books in order, with whatever they missed fetched first."""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from queue import Empty, SimpleQueue

from sqengine.books.book import LATEST_BAR_MS, Book
from sqengine.books.intake import Warmup
from sqengine.books.receiving import note_missing
from sqengine.books.shelf import Shelf
from sqengine.feeding.delivery import PATIENCE_SECONDS, Delivery
from sqengine.feeding.lane import Lane, Notice
from sqengine.feeding.past import Past
from sqfeeds.bars import Bar, Bars
from sqfeeds.clock import Clock
from sqfeeds.errors import Forbidden, Refusal, Unavailable
from sqfeeds.feed import Feed, FeedOpener, Health
from sqfeeds.times import MINUTE_MS

_LOOK_AGAIN_SECONDS = 30

log = logging.getLogger(__name__)


class LiveFeeder:
    def __init__(
        self,
        connection: str,
        provider: str,
        opener: FeedOpener,
        past_of: Callable[[Feed], Past],
        shelf: Shelf,
        clock: Clock,
    ) -> None:
        self.connection = connection
        self.provider = provider
        self.newest_by_symbol: dict[str, int] = {}  # the close of each one's newest bar
        self.watched_since: dict[str, int] = {}
        self.newest_ms = 0
        self._shelf = shelf
        self._clock = clock
        self._books: dict[str, list[str]] = {}
        self._known_symbols: set[str] = set()
        self._lanes: defaultdict[str, Lane] = defaultdict(Lane)
        self._inbox: SimpleQueue[tuple[str, Bar | Notice] | None] = SimpleQueue()
        self.feed = opener(self)
        self.past = past_of(self.feed)
        self._delivery = Delivery(connection, shelf, self.past, self.now_ms)
        self._thread = threading.Thread(target=self._run, name=f"{provider} feeder", daemon=True)
        self._thread.start()

    @property
    def symbols(self) -> list[str]:
        return sorted(self._books)

    def now_ms(self) -> int:
        return max(self._clock.now_ms(), self.newest_ms)

    def on_subscribed(self, symbol: str) -> None:
        self._inbox.put((symbol, "break"))

    def on_bar(self, symbol: str, bar: Bar) -> None:
        if bar.time_ms % MINUTE_MS == 0:
            self._saw(symbol, bar.time_ms)
            self._inbox.put((symbol, bar))

    def refresh(self) -> None:
        """Follow exactly the symbols of this source's unfinished books, and of those that it is handing over."""
        books = defaultdict(list)
        with self._shelf.lock:
            for manifest in self._shelf.unfinished.values():
                if self.connection in (manifest.connection, manifest.former):
                    books[manifest.setup.symbol].append(manifest.run_id)
            self.watched_since |= dict.fromkeys(books.keys() - self._books.keys(), self._clock.now_ms())
            before, self._books = self._books, dict(books)
            if books.keys() != before.keys():
                self.feed.watch(set(books))
        for symbol, run_ids in books.items():
            if set(run_ids) != set(before.get(symbol, ())):
                self._inbox.put((symbol, "new books"))

    def health(self) -> Health:
        health = self.feed.health()
        trouble = next(
            (lane.trouble for symbol, lane in list(self._lanes.items()) if lane.trouble and symbol in self._books), ""
        )
        return Health("retrying", trouble) if trouble and health.state == "live" else health

    def check_symbol(self, symbol: str) -> str | None:
        """Refuse a symbol that the source lacks, or a key that it rejects. If it is down, return a warning."""
        if symbol not in self._known_symbols and symbol not in self._books:
            try:
                self.feed.check_symbol(symbol)
            except (Unavailable, Forbidden) as refusal:
                return f"The symbol could not be checked, so a misspelt one would get no bars. {refusal}"
            self._known_symbols.add(symbol)
        return None

    def warmup_for(self, book: Book) -> Warmup | Refusal:
        """Return a book's warm-up, or why there will never be one. A refusal that may pass is raised."""
        trader = book.trader
        periods = trader.rulebook.warmup_periods(trader.period_ms)
        try:
            return self.past.warmup(trader.setup.symbol, trader.calendar, trader.period_ms, periods, book.fed_until_ms)
        except Forbidden as refusal:
            return refusal

    def backfill(
        self, symbol: str, until_ms: int, run_ids: Collection[str] | None = None, *, from_anyone: bool = False
    ) -> bool:
        """Give some of a symbol's books, or all, the bars that they lack before this time.

        Say whether the source is sure to have had them all, which a late one may not.
        """
        run_ids = self._books.get(symbol, ()) if run_ids is None else run_ids
        with self._shelf.lock:
            start_ms = min((book.lacks_from_ms for book in self._shelf.books(run_ids)), default=until_ms)
        if start_ms + MINUTE_MS > until_ms:
            return True
        # A minute may have had no trade, so it is a later bar that shows the source to have got that far.
        end_ms = min(until_ms + LATEST_BAR_MS, max(self._clock.now_ms(), until_ms))
        bars, origin = self.past.missed(symbol, start_ms, end_ms, from_anyone=from_anyone)
        wanted = bars.between(start_ms, until_ms)
        self._delivery.deliver(symbol, run_ids, wanted, origin, adjusted=True)
        if len(wanted):
            self._saw(symbol, int(wanted.time_ms[-1]))
        return bool(len(bars) and bars.time_ms[-1] + MINUTE_MS >= until_ms)

    def close(self) -> None:
        self._delivery.is_closed = True
        self.feed.close()
        self._inbox.put(None)
        # A fetch may be under way, and what it brings back is dropped.
        self._thread.join(1)

    def _saw(self, symbol: str, bar_ms: int) -> None:
        self.newest_by_symbol[symbol] = max(self.newest_by_symbol.get(symbol, 0), bar_ms + MINUTE_MS)
        self.newest_ms = max(self.newest_ms, bar_ms + MINUTE_MS)

    def _run(self) -> None:
        while not self._delivery.is_closed:
            self._collect()
            for symbol, lane in list(self._lanes.items()):
                if lane.has_news or (lane.wake_at or math.inf) <= time.monotonic():
                    self._serve(symbol, lane)

    def _collect(self) -> None:
        """Wait for news or for a retry to fall due, then take everything that has arrived."""
        due = [lane.wake_at for lane in self._lanes.values() if lane.wake_at is not None]
        with suppress(Empty):
            news = self._inbox.get(timeout=max(min(due) - time.monotonic(), 0) if due else None)
            while news:
                self._lanes[news[0]].hear(news[1])
                news = self._inbox.get_nowait()

    def _serve(self, symbol: str, lane: Lane) -> None:
        books = self._books.get(symbol, [])
        lane.has_news, lane.look_again_at = False, None
        lane.joined.intersection_update(books)
        try:
            held = Bars.from_rows(sorted(lane.held.values()), size_ms=MINUTE_MS)
            self._deliver(symbol, [run_id for run_id in books if run_id in lane.joined], held)
            if lane.retry_at is not None and not lane.retry_is_due:
                return
            with self._shelf.lock:
                behind = self._shelf.books(run_id for run_id in books if run_id not in lane.joined)
            behind = [book for book in behind if not self._awaits_handover(book, lane)]
            # Books that are still owed their warm-up go last, so that its failure holds up no others.
            for group in ([book for book in behind if not book.is_cold], [book for book in behind if book.is_cold]):
                if group:
                    self._join(symbol, lane, group, held)
        except Exception as error:
            if not lane.trouble:
                log.warning("Could not feed %s: %s", symbol, error, exc_info=not isinstance(error, Refusal))
            lane.fail(f"{symbol} is waiting: {error}")
        else:
            if lane.joined.issuperset(books):
                self._lanes[symbol] = Lane(lane.joined)
            else:
                lane.recover()

    def _awaits_handover(self, book: Book, lane: Lane) -> bool:
        """The source that a book is leaving has until our first bar after the switch to deliver those before it."""
        manifest = book.manifest
        return manifest.former not in (None, self.connection) and max(lane.held, default=0) < manifest.switch_ms

    def _join(self, symbol: str, lane: Lane, books: list[Book], held: Bars) -> None:
        """Fetch what these books missed. History can lag, so it is asked again when the stream's first bar comes."""
        run_ids = [book.manifest.run_id for book in books]
        until_ms = lane.unbroken_from_ms or self._clock.now_ms()
        self._delivery.settle_jumps(symbol, run_ids)
        is_impatient = lane.failing_seconds >= PATIENCE_SECONDS
        failure: Refusal | None = None
        try:
            for book in books:
                self._warm(book)
            # An answer is as old as its question: time that passes during a slow fetch is not the source's lateness.
            asked_ms = self.now_ms()
            if not self.backfill(symbol, until_ms, run_ids, from_anyone=is_impatient) and lane.unbroken_from_ms:
                if asked_ms < until_ms + LATEST_BAR_MS:
                    lane.look_again_at = time.monotonic() + _LOOK_AGAIN_SECONDS
                    return
                failure = Unavailable("The source's history stops short of them.", "history_behind")
        except Refusal as refusal:
            if isinstance(refusal, Forbidden) and not lane.unbroken_from_ms:
                return
            if not lane.unbroken_from_ms or (_may_pass(refusal) and not is_impatient):
                raise
            failure = refusal
        if failure:
            with self._shelf.editing(run_ids, if_present=True) as current:
                for book in current:
                    if book.is_cold:
                        book.warm(failure)
                    note_missing(book, until_ms, failure.message)
        if lane.unbroken_from_ms:
            self._deliver(symbol, run_ids, held)
            lane.joined.update(run_ids)

    def _warm(self, book: Book) -> None:
        if book.is_cold:
            warmup = self.warmup_for(book)
            with self._shelf.editing([book.manifest.run_id]) as (current,):
                if current.is_cold:
                    current.warm(warmup)

    def _deliver(self, symbol: str, run_ids: Collection[str], bars: Bars) -> None:
        self._delivery.deliver(symbol, run_ids, bars, self.feed.live_origin(symbol), adjusted=False)


def _may_pass(refusal: Refusal) -> bool:
    return isinstance(refusal, Unavailable) or refusal.code == "bad_vendor_key"

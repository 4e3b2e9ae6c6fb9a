"""Stepping a replay: the agent's `next` is its clock."""

from sqengine.books.book import Book
from sqengine.books.shelf import Shelf
from sqengine.journal.answers import answered
from sqengine.sandbox.access import Caller, visible_book
from sqengine.sandbox.attention import Attention
from sqengine.sandbox.peeking import is_open, open_session, refuse_peeking
from sqengine.sandbox.records import Records
from sqengine.trading.views import bar_reply, merged
from sqengine.wire import replies
from sqengine.wire.words import LAST
from sqfeeds.bars import Bar, Bars
from sqfeeds.errors import Conflict

_INTERRUPTIONS = ("fill", "guard", "state")


class Replays:
    def __init__(self, shelf: Shelf, records: Records, attention: Attention) -> None:
        self._shelf, self._records, self._attention = shelf, records, attention

    def step(self, caller: Caller, run_id: str, count: int) -> replies.Step:
        """Go on by bars of the book's timeframe. The session's other books are brought to the same time."""
        with self._shelf.lock:
            session = self._session(caller, run_id)
            terms = session[0].manifest.replay
            if terms and not terms.set_by_operator:
                refuse_peeking(self._shelf, caller, terms.symbol, only_set=True)
            with self._shelf.editing([book.manifest.run_id for book in session]) as (own, *others):
                bar, stepped = None, 0
                while stepped < count and is_open(own) and (played := self._play_period(own, others)):
                    bar, stepped = played, stepped + 1
                    if any(row[2] in _INTERRUPTIONS for book in (own, *others) for row in book.draft.rows):
                        break
                if bar is None:
                    if is_open(own):
                        _end(own, "The last bar has been replayed.")
                    return answered(replies.Step(type="end", last_seq=own.draft.seq))
                self._attention.note_bars(
                    caller, own.manifest.setup.symbol, own.manifest.setup.timeframe, 1, own.fed_until_ms
                )
                events = [
                    each | {"run_id": book.manifest.run_id} for book in (own, *others) for each in book.draft.events()
                ]
                step = replies.Step(
                    type="bar",
                    bar=bar_reply(bar),
                    events=[replies.Event(**event) for event in events],
                    stepped=stepped,
                    others={book.manifest.run_id: bar_reply(book.last_bar) for book in others if book.last_bar},
                    last_seq=own.draft.seq,
                )
                return answered(step)

    def finish(self, caller: Caller, run_id: str) -> replies.Backtest:
        """End a session where it stands. Open lots stay open and marked, as they do at the end of a backtest."""
        with (
            self._shelf.lock,
            self._shelf.editing([each.manifest.run_id for each in self._session(caller, run_id)]) as books,
        ):
            for book in (each for each in books if not each.concluded):
                book.concluded = True
                _end(book, f"{caller.name} finished the replay.")
        return self._records.result(caller, run_id)

    def _session(self, caller: Caller, run_id: str) -> list[Book]:
        """Return a book, and then the open ones that share its cursor."""
        caller.must_trade()
        manifest = visible_book(self._shelf, caller, run_id)
        if not manifest.replay:
            raise Conflict(f"This book is fed by {manifest.source}, not replayed. Make one with `replay`.", "no_replay")
        own = self._shelf.book(run_id)
        fellows = open_session(self._shelf, manifest.agent, manifest.replay.session)
        return [own, *(book for book in fellows if book is not own)]

    def _play_period(self, own: Book, others: list[Book]) -> Bar | None:
        calendar, period_ms = own.trader.calendar, own.trader.period_ms
        if not len(bars := self._coming(own, LAST, 1)):
            return None
        open_ms = calendar.bar_open(int(bars.time_ms[0]), period_ms)
        close_ms = calendar.bar_close(open_ms, period_ms)
        bars = bars if period_ms == own.manifest.bar_ms else self._coming(own, close_ms, LAST)
        own.feed(bars)
        for book in others:
            coming = self._coming(book, close_ms, LAST)
            is_forming = (
                len(coming) and book.trader.calendar.bar_close(int(coming.time_ms[-1]), book.manifest.bar_ms) > close_ms
            )
            book.feed(coming[:-1] if is_forming else coming)
        return merged(bars, open_ms)

    def _coming(self, book: Book, before_ms: int, most: int) -> Bars:
        after_ms = book.last_bar.time_ms if book.last_bar else -1
        return self._shelf.reader.bars_to_play(book.number, after_ms, most, book.manifest.bar_ms, before_ms)


def _end(book: Book, message: str) -> None:
    book.play_out()
    book.note("feed", book.fed_until_ms, message=message)

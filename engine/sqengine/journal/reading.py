"""Reading the journal. Only what is on disk is ever seen."""

import json
from bisect import bisect_right
from collections.abc import Collection
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sqengine.analysis.curves import Curve
from sqengine.journal.checksums import text_checksum
from sqengine.journal.database import Database
from sqengine.journal.faults import decoding
from sqengine.journal.snapshot import Snapshot
from sqengine.trading.views import bar_fields
from sqengine.wire.words import LAST
from sqfeeds.bars import Bar, Bars, Ints
from sqfeeds.fixed import fixed_text

_BAR_COLUMNS = "time_ms, open, high, low, close, volume"
_MOST_BARS_TO_CHART = 10_000


class Page(NamedTuple):
    """Events strictly between two cursors, taken from the newest end if `before` is given."""

    after: int = 0
    before: int | None = None
    limit: int = 500
    kinds: Collection[str] = ()
    bars: bool = True
    search: str = ""  # in an event's kind or fields, whatever the case of its Latin letters
    until_ms: int | None = None
    order_id: str = ""


class Checkpoint(NamedTuple):
    seq: int
    state: dict[str, Any]


class Reader:
    def __init__(self, database: Database | Snapshot) -> None:
        self.path = database.path
        self._query = database.query

    def manifests(self) -> list[tuple[int, str, bool]]:
        """Return each book's number, its manifest, and whether it has finished."""
        return self._query("SELECT id, manifest, finished FROM books ORDER BY id")

    def checkpoint(self, book: int) -> Checkpoint:
        ((seq, state, checksum),) = self._query("SELECT seq, state, checksum FROM checkpoints WHERE book = ?", (book,))
        if checksum != text_checksum(seq, state):
            raise ValueError("the checksum differs")
        return Checkpoint(seq, json.loads(state))

    def newest_id(self) -> int:
        return int(self._query("SELECT coalesce(max(id), 0) FROM events")[0][0])

    def events_of(self, book: int, page: Page) -> list[dict[str, Any]]:
        """Return a page of one book's events, oldest first, with `seq` as the cursor."""
        index = "events_by_book" if _wants_bars(page) else "actions_by_book"
        return self._events(page, "seq", f"INDEXED BY {index}", "book = :books", book)

    def events_of_all(self, books: Collection[int] | None, page: Page) -> list[dict[str, Any]]:
        """Return a page of the events of these books, or of all, oldest first, with `id` as the cursor."""
        index = "NOT INDEXED" if _wants_bars(page) else "INDEXED BY actions"
        if books is None:
            return self._events(page, "events.id", index, "1", None)
        return self._events(
            page, "events.id", index, "book IN (SELECT value FROM json_each(:books))", json.dumps([*books])
        )

    def bars_after(self, book: int, seq: int) -> list[Bar]:
        rows = self._query(f"SELECT {_BAR_COLUMNS} FROM events WHERE book = ? AND seq > ? ORDER BY seq", (book, seq))
        return list(map(Bar._make, rows))

    def bars_between(self, book: int, start_ms: int, end_ms: int) -> list[Bar]:
        return list(map(Bar._make, self._bars(_BAR_COLUMNS, book, start_ms, end_ms)))

    def opens(self, book: int) -> tuple[Ints, Ints]:
        """Return the time and the open of every bar that a book has been fed."""
        times, opens = np.array(self._bars("time_ms, open", book, 0, LAST), np.int64).reshape(-1, 2).T
        return times, opens

    def newest_action(self, book: int) -> int:
        """Return the `seq` of a book's newest event that is not a bar."""
        sql = "SELECT max(seq) FROM events INDEXED BY actions_by_book WHERE book = ? AND kind IS NOT NULL"
        return int(self._query(sql, (book,))[0][0] or 0)

    def bars_to_play(self, book: int, after_ms: int, count: int, size_ms: int, before_ms: int = LAST) -> Bars:
        rows = self._query(
            f"SELECT {_BAR_COLUMNS} FROM tapes "
            "WHERE book = ? AND role = 'play' AND time_ms > ? AND time_ms < ? ORDER BY time_ms LIMIT ?",
            (book, after_ms, before_ms, count),
        )
        return Bars.from_rows(rows, size_ms=size_ms)

    def warmup(self, book: int) -> list[Bars]:
        sql = f"SELECT size_ms, {_BAR_COLUMNS} FROM tapes WHERE book = ? AND role = 'warmup' ORDER BY time_ms"
        by_size = groupby(self._query(sql, (book,)), itemgetter(0))
        return [Bars.from_rows([row[1:] for row in rows], size_ms=size_ms) for size_ms, rows in by_size]

    def rollup(self, book: int, start_ms: int = 0, end_ms: int = LAST) -> Curve:
        sql = "SELECT time_ms, equity, close FROM rollup WHERE book = ? AND start_ms < ? AND time_ms >= ?"
        return _curve(self._query(f"{sql} ORDER BY start_ms", (book, end_ms, start_ms)))

    def curve(self, book: int, start_ms: int, end_ms: int, most: int = _MOST_BARS_TO_CHART) -> Curve:
        """Return equity at every bar of a window or, where those are too many to chart, from the rollup."""
        after, last = self._seqs_around(book, start_ms, end_ms)
        if last - after <= min(most, _MOST_BARS_TO_CHART):
            return _curve(self._bars("time_ms, equity, close", book, start_ms, end_ms))
        rollup = self.rollup(book, start_ms, end_ms)
        return Curve(*(column[rollup.time_ms < end_ms] for column in rollup))

    def equity_before(self, book: int, time_ms: int) -> int | None:
        after, last = self._seqs_around(book, time_ms, time_ms)
        rows = self._query(
            "SELECT equity FROM events INDEXED BY events_by_book "
            "WHERE book = ? AND seq BETWEEN ? AND ? AND kind IS NULL AND time_ms < ? ORDER BY seq DESC LIMIT 1",
            (book, after, last, time_ms),
        )
        return int(rows[0][0]) if rows else None

    def equity_at_event(self, book: int, event_id: int) -> int | None:
        """Return a book's equity as it stood when the event with this home-wide id was written."""
        ((last_seq,),) = self._query("SELECT coalesce(max(seq), 0) FROM events WHERE book = ?", (book,))

        def id_at(seq: int) -> int:
            return int(self._query("SELECT id FROM events WHERE book = ? AND seq = ?", (book, seq))[0][0])

        seq = bisect_right(range(1, last_seq + 1), event_id, key=id_at)
        return next(iter(self.equity_samples(book, seq, 1)), None)

    def counts_after(self, event_id: int) -> list[tuple[int, str, int]]:
        """Return how many events of each kind, bars aside, each book has had since this one."""
        sql = (
            "SELECT book, kind, count(*) FROM events INDEXED BY actions WHERE id > ? AND kind IS NOT NULL GROUP BY 1, 2"
        )
        return self._query(sql, (event_id,))

    def candles(self, book: int, start_ms: int, size_ms: int, shift_ms: int) -> list[Bar]:
        """Return a book's bars from a time on, merged into periods that lie `shift_ms` off the clock."""
        after, last = self._seqs_around(book, start_ms, LAST)
        one = "(SELECT {} FROM events INDEXED BY events_by_book WHERE book = :book AND seq = {})"
        rows = self._query(
            f"SELECT time_ms, {one.format('open', 'first')}, high, low, {one.format('close', 'last')}, volume FROM ("
            "SELECT min(time_ms) AS time_ms, min(seq) AS first, max(seq) AS last, max(high) AS high, min(low) AS low, "
            "sum(volume) AS volume FROM events INDEXED BY events_by_book "
            "WHERE book = :book AND seq > :after AND seq <= :last AND kind IS NULL AND time_ms >= :start "
            "GROUP BY (time_ms - :shift) / :size) ORDER BY time_ms",
            {"book": book, "after": after, "last": last, "start": start_ms, "size": size_ms, "shift": shift_ms},
        )
        return list(map(Bar._make, rows))

    def equity_samples(self, book: int, last_seq: int, count: int) -> list[int]:
        """Return equity at evenly spaced places in a book's journal."""
        seqs = sorted({last_seq * step // count for step in range(1, count + 1)})
        rows = self._query(
            "SELECT (SELECT equity FROM events INDEXED BY events_by_book "
            "WHERE book = ? AND seq <= value AND kind IS NULL ORDER BY seq DESC LIMIT 1) FROM json_each(?)",
            (book, json.dumps(seqs)),
        )
        return [equity for (equity,) in rows if equity is not None]

    def _seqs_around(self, book: int, start_ms: int, end_ms: int) -> tuple[int, int]:
        """Return the seq of a bar before a window, or 0, and one at or past the window's last bar."""
        ((after, last),) = self._query(
            "SELECT (SELECT seq FROM rollup WHERE book = :book AND start_ms < :start AND time_ms < :start "
            "ORDER BY start_ms DESC LIMIT 1), "
            "(SELECT seq FROM rollup WHERE book = :book AND start_ms < :end ORDER BY start_ms DESC LIMIT 1)",
            {"book": book, "start": start_ms, "end": end_ms},
        )
        return after or 0, last or 0

    def _bars(self, columns: str, book: int, start_ms: int, end_ms: int) -> list[Any]:
        return self._query(
            f"SELECT {columns} FROM events INDEXED BY events_by_book "
            "WHERE book = ? AND seq > ? AND seq <= ? AND kind IS NULL AND time_ms >= ? AND time_ms < ? ORDER BY seq",
            (book, *self._seqs_around(book, start_ms, end_ms), start_ms, end_ms),
        )

    def _events(self, page: Page, cursor: str, index: str, owned: str, books: object) -> list[dict[str, Any]]:
        wanted = "1" if _wants_bars(page) else "kind IS NOT NULL"
        if page.kinds:
            wanted += " AND coalesce(kind, 'bar') IN (SELECT value FROM json_each(:kinds))"
        if page.search:
            wanted += " AND instr(lower(kind || ' ' || body), :search)"
        if page.until_ms is not None:
            wanted += " AND time_ms <= :until"
        if page.order_id:
            wanted += " AND json_extract(body, '$.order_id') = :order"
        rows = self._query(
            f"SELECT events.id, run_id, seq, kind, body, equity, "
            f"(SELECT name FROM origins WHERE origins.id = origin), {_BAR_COLUMNS} "
            f"FROM events {index} CROSS JOIN books ON books.id = book "
            f"WHERE {owned} AND {cursor} > :after AND {cursor} < :before AND {wanted} "
            f"ORDER BY {cursor} {'ASC' if page.before is None else 'DESC'} LIMIT :limit",
            {
                "books": books,
                "after": page.after,
                "before": LAST if page.before is None else page.before,
                "kinds": json.dumps([*page.kinds]),
                "limit": page.limit,
                "search": json.dumps(page.search)[1:-1].lower(),  # as the bodies spell it
                "until": page.until_ms,
                "order": page.order_id,
            },
        )
        with decoding(self.path, "an event"):
            return [_event(*row) for row in (rows if page.before is None else reversed(rows))]


def _wants_bars(page: Page) -> bool:
    return page.bars and not (page.search or page.order_id) and (not page.kinds or "bar" in page.kinds)


def _event(
    number: int, run_id: str, seq: int, kind: str | None, body: str, equity: int, origin: str, *bar: Any
) -> dict[str, Any]:
    heading = {"seq": seq, "kind": kind or "bar", "time_ms": bar[0], "id": number, "run_id": run_id}
    return heading | (
        json.loads(body) if kind else bar_fields(Bar(*bar)) | {"equity": fixed_text(equity), "source": origin}
    )


def _curve(rows: list[Any]) -> Curve:
    return Curve(*np.array(rows, np.int64).reshape(-1, 3).T)

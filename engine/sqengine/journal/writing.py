"""What a book has to write, and writing it."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sqengine.journal.checksums import bar_checksum, text_checksum
from sqfeeds.bars import Bar, Bars
from sqfeeds.calendars import Calendar
from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS

TapeRole = Literal["warmup", "play"]

_NO_BAR = (None,) * 7
_ADD_EVENTS = (
    "INSERT INTO events (book, seq, time_ms, kind, body, open, high, low, close, volume, equity, origin, checksum) "
    "VALUES "
)
_EVENT = "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, (SELECT id FROM origins WHERE name = ?), ?)"
_ROWS_A_STATEMENT = 250


@dataclass
class Draft:
    """One book's unwritten changes. `seq` is that of its newest event, written or not."""

    seq: int
    rows: list[tuple[object, ...]] = field(default_factory=list)
    rollup: dict[int, tuple[int, int, int, int]] = field(default_factory=dict)
    tapes: list[tuple[TapeRole, Bars]] = field(default_factory=list)
    origins: set[str] = field(default_factory=set)
    needs_checkpoint: bool = False

    def add_event(self, event: Mapping[str, Any]) -> None:
        body = {name: value for name, value in event.items() if name not in ("kind", "time_ms")}
        self.seq += 1
        row = self.seq, event["time_ms"], event["kind"], _compact(body)
        self.rows.append((*row, *_NO_BAR, text_checksum(*row)))
        self.needs_checkpoint = True

    def events(self, since: int = 0) -> list[dict[str, Any]]:
        """Return the unwritten events from this row on, bars aside."""
        return [
            {"seq": seq, "kind": kind, "time_ms": time_ms, **json.loads(str(body))}
            for seq, time_ms, kind, body, *_ in self.rows[since:]
            if kind
        ]

    def add_bar(self, bar: Bar, equity: int, origin: str, rollup_start_ms: int) -> None:
        self.seq += 1
        self.rows.append(
            (self.seq, bar.time_ms, None, None, *bar[1:], equity, origin, bar_checksum(self.seq, bar, equity))
        )
        self.origins.add(origin)
        self.rollup[rollup_start_ms] = (self.seq, bar.time_ms, equity, bar.close)


def rollup_start(time_ms: int, bar_ms: int, calendar: Calendar) -> int:
    return time_ms - (time_ms - calendar.day_shift_ms) % (HOUR_MS if bar_ms < 30 * MINUTE_MS else DAY_MS)


def add_book(writer: sqlite3.Connection, run_id: str, manifest: str) -> int:
    (book,) = writer.execute(
        "INSERT INTO books (run_id, manifest) VALUES (?, ?) RETURNING id", (run_id, manifest)
    ).fetchone()
    return int(book)


def write_manifest(writer: sqlite3.Connection, book: int, manifest: str) -> None:
    writer.execute("UPDATE books SET manifest = ? WHERE id = ?", (manifest, book))


def write_draft(writer: sqlite3.Connection, book: int, draft: Draft) -> None:
    for origin in draft.origins:
        writer.execute("INSERT OR IGNORE INTO origins (name) VALUES (?)", (origin,))
    # Other threads get a turn between statements, so a statement a row would keep the lock for many turns.
    whole = len(draft.rows) // _ROWS_A_STATEMENT * _ROWS_A_STATEMENT
    for start in range(0, whole, _ROWS_A_STATEMENT):
        values = [value for row in draft.rows[start : start + _ROWS_A_STATEMENT] for value in (book, *row)]
        writer.execute(_ADD_EVENTS + ",".join([_EVENT] * _ROWS_A_STATEMENT), values)
    writer.executemany(_ADD_EVENTS + _EVENT, ((book, *row) for row in draft.rows[whole:]))
    writer.executemany(
        "INSERT OR REPLACE INTO rollup VALUES (?, ?, ?, ?, ?, ?)",
        ((book, start_ms, *last) for start_ms, last in draft.rollup.items()),
    )
    for role, bars in draft.tapes:
        writer.executemany(
            "INSERT INTO tapes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", ((book, role, bars.size_ms, *bar) for bar in bars)
        )


def write_checkpoint(writer: sqlite3.Connection, book: int, seq: int, state: Mapping[str, Any]) -> None:
    row = seq, _compact(state)
    writer.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?)", (book, *row, text_checksum(*row)))


def drop_play_tape(writer: sqlite3.Connection, book: int) -> None:
    writer.execute("DELETE FROM tapes WHERE book = ? AND role = 'play'", (book,))


def erase_book(writer: sqlite3.Connection, book: int) -> None:
    for table in ("events", "checkpoints", "rollup", "tapes", "trade_tags"):
        writer.execute(f"DELETE FROM {table} WHERE book = ?", (book,))
    writer.execute("DELETE FROM books WHERE id = ?", (book,))


def mark_finished(writer: sqlite3.Connection, book: int) -> None:
    writer.execute("UPDATE books SET finished = 1 WHERE id = ?", (book,))


def _compact(value: Mapping[str, Any]) -> str:
    return json.dumps(value, separators=(",", ":"))

"""Time a restart with long journals, from starting the process to the first list of its books."""

import argparse
import json
import sqlite3
import statistics
import time
from contextlib import closing

from processes import fresh_home
from table import HEADING, show
from workloads import STRATEGIES

from sqengine.books.book import CHECKPOINT_BARS
from sqfeeds.clock import FileClock
from sqfeeds.times import DAY_MS, MINUTE_MS
from sqtui import Client, background
from sqtui.home import Home

LIVE = {"data_source": "synthetic"}


def restart_seconds(books: int = 100, events: int = 100_000, repeats: int = 5) -> float:
    """Return the median for this many live books, each with at least this many events."""
    with fresh_home() as home:
        _feed_two_books(home, events)
        _multiply(home, books)
        times = []
        for _ in range(repeats):
            start = time.perf_counter()
            with Client.local() as client:
                runs = client.runs().runs
            times.append(time.perf_counter() - start)
            assert len(runs) == books and min(run.last_seq for run in runs) >= events
            background.stop(home)
    return statistics.median(times)


def _feed_two_books(home: Home, bars: int) -> None:
    """One trades by rules. The other only holds a lot, so its last checkpoint is as old as one can be."""
    clock = FileClock(home.folder / "clock")
    with Client.local() as client:

        def advance(minutes: int) -> None:
            clock.set(clock.now_ms() + minutes * MINUTE_MS)
            while any(run.next_bar_ms < clock.now_ms() for run in client.runs().runs):
                time.sleep(0.005)

        client.create_run(LIVE | {"mode": "rules", "strategy": STRATEGIES["B"]})
        direct = client.create_run(LIVE | {"mode": "direct", "symbol": "BTC-USD", "capital": 100_000}).run_id
        client.place_order(direct, {"side": "buy", "qty": "0.1"})
        for done in range(0, bars, DAY_MS // MINUTE_MS):
            advance(min(DAY_MS // MINUTE_MS, bars - done))
        client.rename(direct, "Holder")  # which writes a checkpoint
        advance(CHECKPOINT_BARS - 1)
    background.stop(home)


def _multiply(home: Home, books: int) -> None:
    """Copy the two in the journal, which is quicker than trading them. Copies' events interleave as live ones do."""
    with closing(sqlite3.connect(home.folder / "journal.db")) as journal, journal:
        journal.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;")
        manifests = [json.loads(text) for (text,) in journal.execute("SELECT manifest FROM books ORDER BY id")]
        for number in range(3, books + 1):
            manifest = manifests[(number - 1) % 2] | {"run_id": f"rn_{number:012x}", "name": f"Book {number}"}
            journal.execute("INSERT INTO books VALUES (?, ?, ?, 0)", (number, manifest["run_id"], json.dumps(manifest)))
        for table in ("events", "checkpoints", "rollup", "tapes"):
            names = [name for _, name, *_ in journal.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join(name for name in names if name not in ("id", "book"))
            journal.execute(f"CREATE TEMP TABLE original AS SELECT * FROM {table}")
            journal.execute(
                f"INSERT INTO {table} (book, {columns}) SELECT books.id, {columns} FROM original CROSS JOIN books "
                "WHERE books.id > 2 AND books.id % 2 = original.book % 2"
            )
            journal.execute("DROP TABLE original")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--books", type=int, default=100)
    parser.add_argument("--events", type=int, default=100_000)
    options = parser.parse_args()
    what = f"Restart with {options.books:,} books of {options.events:,} events"
    print(HEADING)
    show(what, restart_seconds(options.books, options.events), "s", most=2)

"""Holding everything that a journal has worked out to the events that it was worked out from."""

import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import zip_longest

from pydantic import BaseModel

from sqengine.books.book import Book
from sqengine.books.restoring import read_book, read_manifest
from sqengine.journal.checksums import bar_checksum, tape_checksum, text_checksum
from sqengine.journal.faults import UNREADABLE, Damaged
from sqengine.journal.reading import Reader
from sqengine.journal.snapshot import Snapshot
from sqengine.journal.writing import rollup_start
from sqengine.keeping.figures import agree, recounted, reported
from sqengine.keeping.recount import Discrepancy, Mark, Recount
from sqengine.trading.encoding import order_name
from sqfeeds.bars import Bar
from sqfeeds.fixed import plain
from sqfeeds.times import iso

_MOST_FILE_FAULTS = 3

Rollup = dict[int, Mark]


class Fault(BaseModel):
    run_id: str | None = None
    book: str | None = None
    seq: int | None = None
    message: str

    def __str__(self) -> str:
        named = f"{self.book} ({self.run_id})" if self.book else self.run_id or "The file"
        return f"{named}{f', event {self.seq}' if self.seq else ''}: {self.message}"


class Verdict(BaseModel):
    books: int = 0
    events: int = 0
    faults: list[Fault] = []  # of a book, only the first, since the rest would follow from it


def verify(journal: Snapshot, on_progress: Callable[[int, int], None] = lambda done, total: None) -> Verdict:
    """Each book is read as of one moment, so a sandbox may go on trading meanwhile."""
    verdict = Verdict(faults=[Fault(message=message) for message in _file_faults(journal)])
    reader, books = Reader(journal), journal.query("SELECT id, run_id FROM books ORDER BY id")
    for done, (number, run_id) in enumerate(books):
        on_progress(done, len(books))
        name = None
        try:
            with journal.still():
                # There is no row if the book has just been erased.
                for text, finished in journal.query("SELECT manifest, finished FROM books WHERE id = ?", (number,)):
                    verdict.books += 1
                    manifest = read_manifest(reader, number, text)
                    name = manifest.name
                    recount, rollup, last_seq = _recount(journal, number)
                    verdict.events += last_seq
                    _check_rollup(journal, number, rollup)
                    book = read_book(reader, number, manifest)
                    _check_checkpoint(reader, book, recount, last_seq, bool(finished))
                    _check_tapes(journal, book)
        except Discrepancy as fault:
            verdict.faults.append(Fault(run_id=run_id, book=name, seq=fault.seq, message=fault.message))
        except Damaged as damage:
            verdict.faults.append(Fault(run_id=run_id, book=name, message=f"It is damaged: {damage.cause}."))
    return verdict


def _file_faults(journal: Snapshot) -> Iterator[str]:
    try:
        for (finding,) in journal.query(f"PRAGMA integrity_check({_MOST_FILE_FAULTS})"):
            if finding != "ok":
                yield f"SQLite finds: {' '.join(finding.split())}."
        for (number,) in journal.query("SELECT book FROM checkpoints EXCEPT SELECT id FROM books"):
            yield f"Book number {number} has a checkpoint, but is missing from the list of books."
    except Damaged as damage:
        yield f"It is damaged: {damage.cause}."


def _recount(journal: Snapshot, number: int) -> tuple[Recount, Rollup, int]:
    sql = (
        "SELECT seq, kind, body, checksum, equity, time_ms, open, high, low, close, volume "
        "FROM events WHERE book = ? ORDER BY seq"
    )
    recount, rollup, count = None, Rollup(), 0
    try:
        for count, (seq, kind, body, checksum, equity, *numbers) in enumerate(journal.rows(sql, (number,)), 1):
            if seq != count:
                raise Discrepancy(count, f"This event is missing. The next is {seq}.")
            bar = Bar._make(numbers)  # of any other event, only the time
            if recount is None:
                recount = Recount(json.loads(body))
            elif kind:
                recount.take(seq, kind, bar.time_ms, json.loads(body))
            else:
                recount.take_bar(mark := Mark(seq, bar.time_ms, bar.open, bar.close, equity))
                rollup[rollup_start(bar.time_ms, recount.bar_ms, recount.calendar)] = mark
            if checksum != (text_checksum(seq, bar.time_ms, kind, body) if kind else bar_checksum(seq, bar, equity)):
                raise Discrepancy(seq, f"This {kind or 'bar'} has changed since it was written.")
        if recount is None:
            raise Discrepancy(1, "This event is missing, and so is every other.")
        recount.close_bar()
    except UNREADABLE:
        raise Discrepancy(count, "This event cannot be read.") from None
    return recount, rollup, count


def _check_rollup(journal: Snapshot, number: int, rollup: Rollup) -> None:
    sql = "SELECT start_ms, seq, time_ms, equity, close FROM rollup WHERE book = ? ORDER BY start_ms"
    counted = ((start_ms, bar.seq, bar.time_ms, bar.equity, bar.close) for start_ms, bar in rollup.items())
    for ours, stored in zip_longest(counted, journal.query(sql, (number,))):
        if ours is None:
            raise Discrepancy(None, "The equity rollup goes on past the last bar.")
        if ours != stored:
            raise Discrepancy(ours[1], f"The equity rollup for {iso(ours[0])} does not match this bar.")


def _check_checkpoint(reader: Reader, book: Book, recount: Recount, last_seq: int, finished: bool) -> None:
    def differs(message: str) -> Discrepancy:
        return Discrepancy(book.checkpoint_seq, f"The checkpoint at this event {message}.")

    if book.draft.seq != last_seq:
        raise differs(f"is past the last event, which is {last_seq}")
    try:
        ours, theirs = recounted(recount), reported(book, reader.rollup(book.number))
    except UNREADABLE:
        raise differs("gives no figures") from None
    for name, counted in ours.items():
        if not agree(counted, theirs.get(name)):
            raise differs(f"gives {name} as {_spelt(theirs.get(name))}, but the events give {_spelt(counted)}")
    if finished != ours["finished"]:
        raise differs(f"is of a book that has {'not ' * finished}finished, but the list of books says otherwise")
    for order in book.trader.orders():
        if order_name(order.id) not in recount.orders:
            raise differs(f"rests {order_name(order.id)}, which no event placed")


def _check_tapes(journal: Snapshot, book: Book) -> None:
    sql = "SELECT time_ms, open, high, low, close, volume FROM tapes WHERE book = ? AND role = ?"
    for role, checksum in book.tape_checksums.items():
        is_dropped = role == "play" and (book.played_out or book.is_finished)
        try:
            is_sound = is_dropped or checksum == tape_checksum(map(Bar._make, journal.rows(sql, (book.number, role))))
        except UNREADABLE:
            is_sound = False
        if not is_sound:
            raise Discrepancy(None, f"The bars that it {'plays' if role == 'play' else 'warmed on'} have changed.")


def _spelt(figure: object) -> str:
    return plain(figure) if isinstance(figure, Decimal) else "nothing" if figure is None else str(figure)

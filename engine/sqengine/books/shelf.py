"""Every book of a home folder, kept in step with the journal."""

import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import product

from sqengine.books.book import Book
from sqengine.books.manifest import Manifest
from sqengine.books.restoring import read_book, read_manifest
from sqengine.journal import writing
from sqengine.journal.database import Database
from sqengine.journal.reading import Reader
from sqfeeds.errors import NotFound


class Shelf:
    """Hold `lock` while reading a book, and change books only inside `editing`."""

    def __init__(self, database: Database) -> None:
        self.lock = threading.RLock()
        self.reader = Reader(database)
        self.manifests: dict[str, Manifest] = {}
        self.numbers: dict[str, int] = {}
        self.unfinished: dict[str, Manifest] = {}
        self.roster = secrets.randbelow(10**9)  # so that a restart is a change too
        self.on_commit: set[Callable[[set[str]], None]] = set()
        self.before_commit: list[Callable[[Book], None]] = []  # each may add events
        self.on_roster_change: list[Callable[[], None]] = []
        self._database = database
        self._loaded: dict[str, Book] = {}
        for number, text, finished in self.reader.manifests():
            self._enrol(read_manifest(self.reader, number, text), number, finished)

    def book(self, run_id: str) -> Book:
        """Return a book, restoring it from its checkpoint if it is not in memory."""
        book = self._loaded.get(run_id)
        if book is None:
            if run_id not in self.manifests:
                raise NotFound("This book has just been erased.", "unknown_run")
            book = read_book(self.reader, self.numbers[run_id], self.manifests[run_id])
            if run_id in self.unfinished:
                self._loaded[run_id] = book
        return book

    def books(self, run_ids: Iterable[str]) -> list[Book]:
        """Return those of these books that have not been erased meanwhile."""
        return [self.book(run_id) for run_id in run_ids if run_id in self.manifests]

    def copy(self, run_id: str) -> Book:
        """Return a book as the journal has it, to work on without the lock."""
        with self.lock:
            book = self.book(run_id)
            return read_book(self.reader, book.number, book.manifest)

    def erase(self, run_id: str) -> None:
        with self.lock:
            number = self.book(run_id).number
            with self._database.transaction() as writer:
                writing.erase_book(writer, number)
            for kept in (self.manifests, self.numbers, self.unfinished, self._loaded):
                kept.pop(run_id, None)
            self._committed({run_id}, roster_changed=True)

    def add(self, book: Book) -> None:
        manifest = book.manifest
        with self.lock:
            with self._database.transaction() as writer:
                book.number = writing.add_book(writer, manifest.run_id, manifest.model_dump_json())
                self._write(writer, book)
            self._enrol(manifest, book.number, finished=False)
            self._loaded[manifest.run_id] = book
            self._committed({manifest.run_id}, roster_changed=True)

    @contextmanager
    def editing(self, run_ids: Iterable[str], *, if_present: bool = False) -> Iterator[list[Book]]:
        """Yield books to change. All their events share one commit, and a failure leaves them as they were."""
        with self.lock:
            books = self.books(run_ids) if if_present else list(map(self.book, run_ids))
            try:
                yield books
                changed = [
                    book for book in books if book.draft.rows or book.needs_checkpoint or self._has_new_manifest(book)
                ]
                for book, look in product(changed, self.before_commit):
                    look(book)
                if changed:
                    with self._database.transaction() as writer:
                        for book in changed:
                            self._write(writer, book)
            except BaseException:
                # Memory may be ahead of the journal now, so these are read back from it when next wanted.
                for book in books:
                    self._loaded.pop(book.manifest.run_id, None)
                raise
            finished = [book.manifest.run_id for book in changed if book.is_finished]
            remade = [book for book in changed if self._has_new_manifest(book)]
            for book in remade:
                self._enrol(book.manifest, book.number, book.is_finished)
            for run_id in finished:
                self.unfinished.pop(run_id, None)
                self._loaded.pop(run_id, None)
            self._committed({book.manifest.run_id for book in changed}, roster_changed=bool(finished or remade))

    def _enrol(self, manifest: Manifest, number: int, finished: bool) -> None:
        self.manifests[manifest.run_id] = manifest
        self.numbers[manifest.run_id] = number
        if not finished:
            self.unfinished[manifest.run_id] = manifest

    def _has_new_manifest(self, book: Book) -> bool:
        return book.manifest is not self.manifests.get(book.manifest.run_id, book.manifest)

    def _write(self, writer: sqlite3.Connection, book: Book) -> None:
        if self._has_new_manifest(book):
            writing.write_manifest(writer, book.number, book.manifest.model_dump_json())
        writing.write_draft(writer, book.number, book.draft)
        if book.needs_checkpoint:
            writing.write_checkpoint(writer, book.number, book.draft.seq, book.saved())
            book.checkpoint_seq = book.draft.seq
        if book.played_out or book.is_finished:
            writing.drop_play_tape(writer, book.number)
        if book.is_finished:
            writing.mark_finished(writer, book.number)
        book.draft = writing.Draft(book.draft.seq)

    def _committed(self, run_ids: set[str], roster_changed: bool) -> None:
        self.roster += roster_changed
        for tell in self.on_commit.copy() if run_ids else ():
            tell(run_ids)
        for refresh in self.on_roster_change if roster_changed else ():
            refresh()

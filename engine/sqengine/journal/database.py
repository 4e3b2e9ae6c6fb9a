"""Connections to the journal's file: one writer that waits for the disk, and readers that never wait for it."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from sqengine.journal.answers import CLAIM, Answer
from sqengine.journal.faults import explained
from sqengine.journal.snapshot import SCHEMA_VERSION, Snapshot, Values, logs_of
from sqengine.private_files import replacing

# The log grows while a backup or a large push is under way, and the limit cuts it back afterwards.
_WRITER_SETTINGS = f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = {16 * 2**20};"


class Database:
    def __init__(self, path: Path, *, is_throwaway: bool = False) -> None:
        self.path = path
        self._write_lock = threading.Lock()
        self._readers: SimpleQueue[sqlite3.Connection] = SimpleQueue()
        with explained(self.path, "opened"):
            if not path.exists():
                _create(path)
            Snapshot(path).close()  # which refuses a newer or a broken file without a write
            self._writer = self._connect()
            try:
                self._writer.executescript(_WRITER_SETTINGS + ("PRAGMA synchronous = OFF;" if is_throwaway else ""))
            except BaseException:
                self._writer.close()
                raise

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Yield the writer. What was written is on disk when the block ends, or else none of it is."""
        claim = CLAIM.get()
        with self._write_lock, explained(self.path, "written"), self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer
            if claim and claim.answer and not claim.is_stored:
                claim.write(self._writer)
        if claim and claim.answer:
            claim.is_stored = True

    def recall(self, key_id: str, token: str) -> Answer | None:
        sql = "SELECT fingerprint, status, body FROM answers WHERE key_id = ? AND token = ? AND expires_s >= ?"
        return next(map(Answer._make, self.query(sql, (key_id, token, time.time()))), None)

    def query(self, sql: str, values: Values = ()) -> list[Any]:
        with explained(self.path, "read"):
            try:
                reader = self._readers.get_nowait()
            except Empty:
                reader = self._connect()
            try:
                return reader.execute(sql, values).fetchall()
            finally:
                self._readers.put(reader)

    def close(self) -> None:
        while not self._readers.empty():
            self._readers.get().close()
        with self._write_lock:
            self._writer.close()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)


def _create(path: Path) -> None:
    """A journal appears whole or not at all, so an empty file is never mistaken for a new one."""
    schema = files(__package__).joinpath("schema.sql").read_text()
    with replacing(path) as draft, closing(sqlite3.connect(draft)) as writer:
        writer.executescript(
            f"PRAGMA synchronous = OFF; BEGIN; {schema} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
        )
        for log in logs_of(path):  # of a journal that was deleted, which SQLite would play into this one
            log.unlink(missing_ok=True)

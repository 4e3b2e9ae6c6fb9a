"""The journal's file opened only to be read, which is safe whether or not a sandbox is writing it."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqengine.journal.faults import Damaged, explained
from sqengine.private_files import replacing
from sqfeeds.errors import Conflict, NotFound, Unavailable

SCHEMA_VERSION = 1

Values = Sequence[object] | Mapping[str, object]


class Snapshot:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            raise NotFound(f"There is no journal at {path}. Check the folder, or SQTUI_HOME.", "no_journal")
        with explained(path, "opened"):
            self._reader = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, isolation_level=None)
        try:
            self._check_version()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def still(self) -> Iterator[None]:
        """Read everything in this block as of one moment. The write-ahead log grows meanwhile, so keep it short."""
        self.query("BEGIN")
        try:
            yield
        finally:
            self._reader.rollback()

    def query(self, sql: str, values: Values = ()) -> list[Any]:
        return list(self.rows(sql, values))

    def rows(self, sql: str, values: Values = ()) -> Iterator[Any]:
        with explained(self.path, "read"):
            cursor = self._reader.execute(sql, values)
            while rows := cursor.fetchmany(1_000):
                yield from rows

    def copy_to(self, path: Path) -> None:
        """Write one compact file with no log beside it. Every row is read, so a broken table is not passed on."""
        with replacing(path) as draft:
            try:
                self.query("VACUUM INTO ?", (str(draft),))
            except Damaged:
                raise
            except Unavailable as refusal:  # it is the copy that could not be written
                raise OSError(0, str(refusal.__cause__)) from refusal

    def close(self) -> None:
        self._reader.close()

    def _check_version(self) -> None:
        ((version,),) = self.query("PRAGMA user_version")
        if version > SCHEMA_VERSION:
            raise Conflict(
                f"{self.path} was written by a newer sqtui (journal version {version}; this one reads "
                f"{SCHEMA_VERSION}). It has not been changed. Upgrade sqtui, or set SQTUI_HOME to another folder.",
                "newer_journal",
            )
        if version < 1 or not self.query("SELECT 1 FROM sqlite_master WHERE name = 'checkpoints'"):
            raise Damaged(self.path, "it is empty, or is some other program's")


def logs_of(path: Path) -> list[Path]:
    return [path.with_name(path.name + ending) for ending in ("-wal", "-shm")]

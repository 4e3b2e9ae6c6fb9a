"""What can be wrong with the journal's file, each said with its way out."""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqfeeds.errors import Refusal, Unavailable

# What decoding a stored value raises when the value is not what was written.
UNREADABLE = (ValueError, LookupError, TypeError, ArithmeticError, AttributeError, struct.error)

_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Damaged(Unavailable):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(
            f"The journal at {path} is damaged: {cause}. It has been left as it is. `sqtui verify` says what is still "
            "sound, and `sqtui restore FOLDER` sets it aside and brings back a backup.",
            "journal_damaged",
        )
        self.cause = cause


@contextmanager
def explained(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if str(error).startswith("Could not decode"):  # Python's own error, which goes on to quote all the text
            raise Damaged(path, "some of its text is garbled") from error
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE_CODES:
            raise Damaged(path, str(error)) from error
        raise Unavailable(
            f"The journal at {path} could not be {verb}: {error}. Nothing was changed. "
            "Check the disk's free space and the file's permissions, then try again.",
            "journal_unavailable",
        ) from error


@contextmanager
def decoding(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except UNREADABLE as error:
        raise Damaged(path, f"{what} cannot be read") from error

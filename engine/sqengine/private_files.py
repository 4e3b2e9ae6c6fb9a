"""Files that only their owner may read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqfeeds.errors import Unavailable

OPERATOR_KEY_FILE = "operator.key"
JOURNAL_FILE = "journal.db"


def write_private(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty file that takes this one's place whole, so that a crash leaves either the old or the new."""
    with drafting(path) as draft:
        draft.touch(mode=0o600)
        yield draft


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield a free name, for a file or a folder that moves to `path` once the block has ended well."""
    with written(path):
        for parent in reversed(path.parents):
            if not parent.is_dir():
                parent.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
            draft = Path(folder) / path.name
            yield draft
            _sync(draft)
            draft.replace(path)
        with suppress(OSError):  # not every system can sync a folder
            _sync(path.parent)


@contextmanager
def written(path: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # its reader has had enough
        raise
    except OSError as error:
        message = f"{path} could not be written: {error.strerror}. Check the disk's free space and the folder."
        raise Unavailable(message, "home_unavailable") from error


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

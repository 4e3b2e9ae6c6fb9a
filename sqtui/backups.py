"""Copying a home folder, and bringing a copy back. A backup is itself a home folder."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from sqengine.journal.database import Database
from sqengine.journal.snapshot import Snapshot, logs_of
from sqengine.journal.writing import erase_book
from sqengine.private_files import JOURNAL_FILE, drafting, replacing, written
from sqfeeds.errors import Conflict, Invalid, NotFound
from sqtui.home import OWN_WORK, SECRETS, Home


def back_up(home: Home, folder: Path, *, with_secrets: bool, without: Sequence[str] = ()) -> list[str]:
    """Return the names of the files copied. The folder appears only once it is whole."""
    with closing(Snapshot(home.folder / JOURNAL_FILE)) as journal, written(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise Conflict(f"{folder} exists already, and a backup overwrites nothing. Name a new folder.", "exists")
        with drafting(folder) as draft:
            names = _copy(journal, draft, [*OWN_WORK, *SECRETS] if with_secrets else OWN_WORK)
            if without:
                _erase_books(draft / JOURNAL_FILE, without)
            return names


def restore(home: Home, folder: Path) -> Path | None:
    """Put a backup's files in place of the home folder's own, and return where those have gone, if there were any."""
    if folder == home.folder:
        raise Invalid(f"{folder} is the home folder itself. Name a folder that `sqtui backup` made.", "bad_file")
    with closing(Snapshot(folder / JOURNAL_FILE)) as journal, home.starter_lock(), home.owned(), written(home.folder):
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=home.folder) as drafts:
            draft = Path(drafts) / "home"
            names = _copy(journal, draft, [*OWN_WORK, *SECRETS])
            # The old journal's log must go with it, or SQLite would play it into the new one.
            former = [*(home.folder / name for name in names), *logs_of(home.folder / JOURNAL_FILE)]
            aside = _set_aside(home, [path for path in former if path.exists()])
            for name in names:
                _move(draft / name, home.folder / name)
        return aside


def _copy(journal: Snapshot, folder: Path, patterns: Sequence[str]) -> list[str]:
    source = journal.path.parent
    journal.copy_to(folder / JOURNAL_FILE)
    names = sorted(str(path.relative_to(source)) for pattern in patterns for path in source.glob(pattern))
    for name in names:
        with replacing(folder / name) as draft:
            shutil.copyfile(source / name, draft)
    return [JOURNAL_FILE, *names]


def _erase_books(path: Path, run_ids: Sequence[str]) -> None:
    with closing(Database(path)) as copy, copy.transaction() as writer:
        numbers = dict(writer.execute("SELECT run_id, id FROM books"))
        for run_id in run_ids:
            if run_id not in numbers:
                raise NotFound(f"No book has the id {run_id[:60]!r}. Copy it from `sqtui verify`.", "unknown_run")
            erase_book(writer, numbers[run_id])


def _set_aside(home: Home, paths: Sequence[Path]) -> Path | None:
    if not paths:
        return None
    aside = Path(tempfile.mkdtemp(prefix=time.strftime("replaced-%Y%m%d-%H%M%S-"), dir=home.folder))
    for path in paths:
        _move(path, aside / path.relative_to(home.folder))
    return aside


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(mode=0o700, exist_ok=True)
    source.replace(target)

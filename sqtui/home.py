"""The home folder's files, by which commands find the process that owns it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, ValidationError

from sqengine.private_files import JOURNAL_FILE, OPERATOR_KEY_FILE, write_private, written
from sqfeeds.errors import Conflict, Unavailable

# Patterns of the files that a backup copies beside the journal. A notification command may hold a token.
OWN_WORK = ("templates/*.json", "workstation.json")
SECRETS = ("sources.json", OPERATOR_KEY_FILE, "hosted.json", "agents/*.key", "notify.json")

# Long enough to outlast a command that is only checking whether the lock is free.
_LOCK_SECONDS = 1


class Address(BaseModel):
    url: str
    pid: int
    version: str


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().resolve()
        self.log = self.folder / "sandbox.log"
        self.demo_pointer = self.folder / "demo.path"  # the folder of the demo that was opened last
        self._address = self.folder / "sandbox.json"
        self._lock = self.folder / "sandbox.lock"  # the system frees it however its holder ends
        self._held: os.stat_result | None = None
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            message = f"{self.folder} cannot be the home folder: {error.strerror}. Set SQTUI_HOME to another."
            raise Unavailable(message, "home_unavailable") from None

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Be the one process that may write the journal."""
        lock = FileLock(self._lock)
        with written(self.folder):
            try:
                lock.acquire(timeout=_LOCK_SECONDS, poll_interval=0.01)
            except Timeout:
                raise self._taken() from None
        try:
            self._held = self._lock.stat()
            self.withdraw()
            yield
        finally:
            if not self.has_lost_lock():  # or the address may be a successor's
                self.withdraw()
            lock.release()

    def has_lost_lock(self) -> bool:
        """A lock's file can be deleted under its holder, and then it keeps nobody out."""
        try:
            return not (self._held and os.path.samestat(self._held, self._lock.stat()))
        except FileNotFoundError:
            return True

    def must_be_free(self) -> None:
        if self.is_owned():
            raise self._taken()

    def tighten(self) -> None:
        """A copy or an archive may have brought files here that others can read."""
        for pattern in (*SECRETS, f"{JOURNAL_FILE}*", f"{self.log.name}*"):
            for path in self.folder.glob(pattern):
                with suppress(OSError):  # some file systems have no modes
                    path.chmod(path.stat().st_mode & 0o700)

    def starter_lock(self) -> BaseFileLock:
        return FileLock(self.folder / "start.lock")

    def is_owned(self) -> bool:
        # Probes take turns, or one would mistake another for the owner.
        with written(self.folder), FileLock(self.folder / "probe.lock"):
            try:
                with FileLock(self._lock).acquire(blocking=False):
                    # Whatever address is there was left by a process that died, and its port may be a stranger's now.
                    self.withdraw()
                    return False
            except Timeout:
                return True

    def address(self) -> Address | None:
        """Return where the running sandbox listens, or None if there is none or it is still starting."""
        try:
            return Address.model_validate_json(self._address.read_bytes()) if self.is_owned() else None
        except (FileNotFoundError, ValidationError):
            return None

    def publish(self, address: Address) -> None:
        write_private(self._address, address.model_dump_json())

    def withdraw(self) -> None:
        self._address.unlink(missing_ok=True)

    def operator_key(self) -> str:
        try:
            return (self.folder / OPERATOR_KEY_FILE).read_text().strip()
        except OSError as error:
            message = f"{error.filename} could not be read: {error.strerror}. Run `sqtui stop`, and a new one is made."
            raise Unavailable(message, "home_unavailable") from None

    def _taken(self) -> Conflict:
        where = f" at {address.url}" if (address := self.address()) else ""
        message = f"A sandbox is already running{where} for {self.folder}. Use it, or run `sqtui stop` first."
        return Conflict(message, "already_running")

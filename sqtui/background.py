"""Starting and stopping the process that owns a home folder. Every platform-specific call is here."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from sqengine.private_files import open_private, written
from sqengine.version import __version__
from sqfeeds.errors import Conflict, Unavailable
from sqfeeds.vendors import VENDORS
from sqtui.home import Address, Home

_START_SECONDS = 60
_STOP_SECONDS = 20
_POLL_SECONDS = 0.02
_STARTING = "Starting the sandbox."
_M_ARENA_MAX = -8


def find_running(home: Home) -> Address:
    address = home.address()
    if address is None:
        raise Unavailable(f"No sandbox is running for {home.folder}. `sqtui` starts it.", "not_running")
    return address


def ensure_running(home: Home) -> Address:
    """Return the address of the home folder's sandbox, starting one if none is running."""
    address = home.address()
    if address is None:
        with home.starter_lock():
            address = await_address(home, None if home.is_owned() else launch(home, ["--background"]))
    if address.version != __version__:
        raise Conflict(
            f"The running sandbox is version {address.version}, and this is {__version__}. "
            "Run `sqtui stop`; the next command starts the new one, and the books carry on.",
            "version_mismatch",
        )
    return address


def launch(home: Home, options: Sequence[str], *, tethered: bool = False) -> "subprocess.Popen[bytes]":
    """Start `sqtui serve`, out of reach of this terminal. A tethered one can watch its input for our end."""
    # The sandbox takes vendor keys only through `connect`, so it has no business holding these for months.
    withheld = {name for vendor in VENDORS.values() for name in (*vendor.key_variables, *vendor.secret_variables)}
    environment = {name: value for name, value in os.environ.items() if name not in withheld}
    with written(home.log), open(home.log, "ab", buffering=0, opener=open_private) as log:
        log.write(f"{time.strftime('%F %T')} {_STARTING}\n".encode())
        return subprocess.Popen(
            # -P, so that nothing in the user's folder is imported in place of our own modules.
            [sys.executable, "-P", "-m", "sqtui", "serve", "--log", *options],
            env=environment | {"SQTUI_HOME": str(home.folder)},
            stdin=subprocess.PIPE if tethered else subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )


def await_address(home: Home, process: "subprocess.Popen[bytes] | None") -> Address:
    deadline = time.monotonic() + _START_SECONDS
    while (address := home.address()) is None:
        if not home.is_owned():
            if process is None:  # the last owner was on its way out
                process = launch(home, ["--background"])
            elif process.poll() is not None:
                message = f"The sandbox could not start. {_last_words(home)} (See {home.log}.)"
                raise Unavailable(message, "sandbox_failed")
        if time.monotonic() > deadline:
            raise Unavailable(f"The sandbox did not start in {_START_SECONDS} s. See {home.log}.", "sandbox_failed")
        time.sleep(_POLL_SECONDS)
    return address


def _last_words(home: Home) -> str:
    line = home.log.read_text(errors="replace").strip().rpartition("\n")[2]
    return "It left no message. Check the disk's free space." if _STARTING in line else line.removeprefix("error: ")


def share_one_heap() -> None:
    """glibc gives each thread a heap that never shrinks, so every worker would keep the most that it ever needed."""
    import ctypes

    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def stop(home: Home) -> bool:
    """Stop the home folder's sandbox, and say whether there was one."""
    deadline = time.monotonic() + _STOP_SECONDS
    signalled = None
    while home.is_owned():
        if signalled is None and (address := home.address()):
            signalled = address.pid
            with suppress(ProcessLookupError):
                os.kill(signalled, signal.SIGTERM)
        if time.monotonic() > deadline:
            message = f"The sandbox (process {signalled}) is still running. It is safe to kill: its journal is on disk."
            raise Unavailable(message, "sandbox_stuck")
        time.sleep(_POLL_SECONDS)
    return signalled is not None

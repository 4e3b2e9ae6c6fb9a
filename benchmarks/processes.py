"""What the benchmarks that run real processes share."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from workloads import START_MS

from sqfeeds.clock import FileClock
from sqtui import background
from sqtui.home import Home

SQTUI = str(Path(sys.executable).with_name("sqtui"))


@contextmanager
def fresh_home() -> Iterator[Home]:
    with TemporaryDirectory() as folder:
        FileClock(Path(folder) / "clock").set(START_MS)
        os.environ.update(SQTUI_HOME=folder, SQTUI_PORT="0", SQTUI_CLOCK_FILE=f"{folder}/clock")
        try:
            yield Home(Path(folder))
        finally:
            background.stop(Home(Path(folder)))


@contextmanager
def no_cache() -> Iterator[None]:
    """Processes started meanwhile find no compiled kernel."""
    with TemporaryDirectory() as folder, patch.dict(os.environ, XDG_CACHE_HOME=folder):
        yield


def resident_mb(pid: int) -> float:
    return int(subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], check=True, capture_output=True).stdout) / 1024

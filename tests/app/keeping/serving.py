"""`sqtui serve --no-feeds` as a real process, on the home folder and the clock that the environment names."""

import subprocess
import sys
from contextlib import contextmanager

from sqtui import background

SERVE = [sys.executable, "-P", "-m", "sqtui", "serve", "--no-feeds"]


@contextmanager
def serving(home, *options, wait=True):
    """The block ends in `kill -9`, unless the process has ended already."""
    with subprocess.Popen([*SERVE, "--log", *options]) as process:
        try:
            if wait:
                background.await_address(home, process)
            yield process
        finally:
            process.kill()

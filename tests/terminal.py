"""Opening a command in a real terminal. It needs only the standard library, so that any install can run it.

python tests/terminal.py TEXT COMMAND…
"""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from io import FileIO

PATIENCE_SECONDS = 90


def open_and_quit(command, wanted):
    """Wait until the screen shows this text, press q, and see the command end well."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 44, 160, 0, 0))
    shown, deadline = b"", time.monotonic() + PATIENCE_SECONDS
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process, FileIO(ours, "r+") as line:
        os.close(theirs)
        try:
            with suppress(OSError):  # which is how Linux says that the other end has closed
                while select.select([line], [], [], max(deadline - time.monotonic(), 0))[0]:
                    if not (more := line.read(65_536)):
                        break
                    if wanted.encode() not in shown and wanted.encode() in shown + more:
                        line.write(b"q")
                    shown += more
            assert wanted.encode() in shown, f"{command} never showed {wanted!r}. It ended on {shown[-1_500:]!r}"
            assert process.wait(PATIENCE_SECONDS) == 0, shown[-1_500:]
        finally:
            process.kill()


if __name__ == "__main__":
    open_and_quit(sys.argv[2:], sys.argv[1])

"""Where the sandbox's warnings go."""

import logging
import os
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from sqengine.private_files import open_private, written

MOST_BYTES = 2**20
OLD_LOGS = 3


class _ProcessLog(RotatingFileHandler):
    """Standard output and error follow it from file to file, so that a crash's last words are in the newest."""

    def _open(self) -> TextIOWrapper:
        stream = open(self.baseFilename, "a", encoding="utf-8", errors="replace", opener=open_private)  # noqa: SIM115
        for standard in (1, 2):
            os.dup2(stream.fileno(), standard)
        return stream

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """A log that cannot be written has nowhere to say so."""


def log_to(path: Path | None) -> None:
    """With no path, it is standard error."""
    with written(path or "Standard error"):
        handlers = [_ProcessLog(path, maxBytes=MOST_BYTES, backupCount=OLD_LOGS)] if path else None
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=handlers, force=True)
    logging.getLogger("sqtui.server.process").setLevel(logging.INFO)

"""The one source of the current time. Everything that needs it is handed a `Clock`."""

import time
from pathlib import Path
from typing import Protocol


class Clock(Protocol):
    def now_ms(self) -> int: ...


class SystemClock:
    def now_ms(self) -> int:
        return time.time_ns() // 1_000_000


class ManualClock:
    """A clock that moves only when its owner sets `time_ms`."""

    def __init__(self, time_ms: int) -> None:
        self.time_ms = time_ms

    def now_ms(self) -> int:
        return self.time_ms


class FileClock:
    """Epoch milliseconds in a file, so that one process can set the time of another."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def now_ms(self) -> int:
        return int(self.path.read_text())

    def set(self, time_ms: int) -> None:
        # Replaced whole, so that a reader never sees half a number.
        draft = self.path.with_suffix(".new")
        draft.write_text(str(time_ms))
        draft.replace(self.path)

"""Time the real workstation on a terminal of its own: its first frame, its keys, its idling and its memory."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from processes import SQTUI, fresh_home, no_cache, resident_mb
from table import HEADING, show
from workloads import STRATEGIES, percentile

from sqfeeds.clock import FileClock
from sqfeeds.times import MINUTE_MS
from sqtui import Client
from sqtui.home import Home

BOOKS = MINUTES = 1_000
DEMO_MINUTES = 6
UP, DOWN, PAGE_UP, PAGE_DOWN = b"\x1b[A", b"\x1b[B", b"\x1b[5~", b"\x1b[6~"
# Each is a key that leads up to it, and then the keys that are timed.
KEYS = {
    "moving through the books": (b"1", [DOWN] * 50 + [PAGE_DOWN] * 10),
    "sorting them": (b"1", [b"s"] * 24),
    "moving through the journal": (b"j3v", [UP] * 30 + [PAGE_UP] * 30),
    "changing pane": (b"1", [b"2", b"3", b"1"] * 10),
    "zooming": (b"1", [b"z"] * 20),
}


class Terminal:
    def __init__(self, descriptor: int, pid: int) -> None:
        self._descriptor, self.pid, self._opened = descriptor, pid, time.perf_counter()

    def first_frame_ms(self, wanted: bytes) -> float:
        drawn = b""
        while wanted not in drawn:
            drawn = drawn[-len(wanted) :] + os.read(self._descriptor, 65_536)
        return 1000 * (time.perf_counter() - self._opened)

    def press(self, keys: bytes) -> float:
        """Return the milliseconds until the repaint has been written, and then let the screen settle."""
        start = time.perf_counter()
        os.write(self._descriptor, keys)
        select.select([self._descriptor], [], [], 5)
        elapsed = 1000 * (time.perf_counter() - start)
        self.watch(0.25)
        return elapsed

    def watch(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while select.select([self._descriptor], [], [], max(end - time.perf_counter(), 0))[0]:
            os.read(self._descriptor, 65_536)

    def processor_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def terminal(*arguments: str) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 44, 160, 0, 0))
    with subprocess.Popen([SQTUI, *arguments], stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process.pid)
        finally:
            process.kill()
    os.close(ours)


def first_frame(what: str, most: float, wanted: bytes, *arguments: str) -> None:
    """Each time with an empty cache folder, as on first use."""
    times = []
    for _ in range(5):
        with no_cache(), terminal(*arguments) as opened:
            times.append(opened.first_frame_ms(wanted))
        time.sleep(1)
    show(f"First frame with data, {what}", statistics.median(times) / 1000, "s", most=most)


def small(_: Home) -> None:
    Client.local().create_run(
        {"mode": "direct", "symbol": "BTC-USD", "capital": 1, "data_source": "push", "name": "Book 0"}
    )
    first_frame("one book", 0.7, b"Book 0")
    first_frame("`sqtui demo`", 3, b"BTC trend", "demo")


def large(home: Home) -> None:
    client, clock = Client.local(), FileClock(home.folder / "clock")
    for index in range(BOOKS):
        client.create_run(
            {"mode": "rules", "strategy": STRATEGIES["B"], "data_source": "synthetic", "name": f"Book {index}"}
        )
    clock.set(clock.now_ms() + MINUTES * MINUTE_MS)
    while min(run.bars_seen for run in client.runs().runs) < MINUTES:
        time.sleep(2)
    show(f"Events of {BOOKS:,} books", client.runs().cursor, "events")
    first_frame(f"{BOOKS:,} books", 0.7, b"Book 0")
    with terminal() as opened:
        opened.watch(5)
        for what, (lead, keys) in KEYS.items():
            opened.press(lead)
            times = [opened.press(key) for key in keys]
            show(f"Key to repaint, 95th percentile, {what}", percentile(times, 95), most=50)
        for what, minutes in (("Idle", 0), ("Idle but for a bar of every book each minute", 1)):
            before, seconds = opened.processor_seconds(), 60 if minutes else 15
            clock.set(clock.now_ms() + minutes * MINUTE_MS)
            opened.watch(seconds)
            show(what, 100 * (opened.processor_seconds() - before) / seconds, "% of a core", most=3)
        show("The workstation's memory", resident_mb(opened.pid), "MB")


def long_demo(_: Home) -> None:
    with terminal("demo") as opened:
        opened.watch(5)
        for key in b"++++":
            opened.press(bytes([key]))
        sandbox = int(subprocess.run(["pgrep", "-P", str(opened.pid)], check=True, capture_output=True).stdout)
        for minute in range(1, DEMO_MINUTES + 1):
            opened.watch(60)
            for name, pid in (("workstation", opened.pid), ("sandbox", sandbox)):
                show(f"The demo at full speed, minute {minute}, the {name}'s memory", resident_mb(pid), "MB")


if __name__ == "__main__":
    print(HEADING)
    for benchmark in (small, large, long_demo):
        if not sys.argv[1:] or benchmark.__name__ in sys.argv:
            with fresh_home() as home:
                benchmark(home)

"""How fast each key may call and how many streams it may hold, set to stop a runaway loop and nothing else."""

import math
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from sqengine.sandbox.access import Caller
from sqfeeds.errors import TooFast
from sqtui.server.failures import Refused

# For each sort of request: how many a second, how many at once, and how many a bar that moves a book on earns back.
ALLOWANCES = {"reads": (200, 2_000, 50), "writes": (20, 200, 20), "signals": (0.5, 30, 1)}
MAX_STREAMS_A_KEY = 2_000
MAX_STREAMS = 5_000


def make_room_for_streams() -> None:
    """A shell often allows 256 or 1,024 open files. Past that, the journal itself could not be opened."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 2 * MAX_STREAMS if hard == resource.RLIM_INFINITY else min(2 * MAX_STREAMS, hard)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


@dataclass
class _Bucket:
    spent: float = 0
    at: float = field(default_factory=time.monotonic)


class Limits:
    """The operator has no rate. Bars earn requests, so a pusher goes as fast as it likes for as long as it gets on."""

    def __init__(self) -> None:
        self._buckets: defaultdict[tuple[str, str], _Bucket] = defaultdict(_Bucket)
        self._streams: Counter[str] = Counter()

    def spend(self, caller: Caller, sort: str) -> None:
        if caller.is_operator:
            return
        bucket, (rate, burst, _), now = self._buckets[caller.key_id, sort], ALLOWANCES[sort], time.monotonic()
        bucket.spent, bucket.at = max(bucket.spent - (now - bucket.at) * rate, 0), now
        if bucket.spent + 1 > burst:
            seconds = math.ceil((bucket.spent + 1 - burst) / rate)
            message = f"This key is past {60 * rate:,.0f} {sort} a minute. Wait {seconds} s, and check for a loop."
            raise Refused(429, TooFast(message, "rate_limited"), {"retry-after": str(seconds)})
        bucket.spent += 1

    def earn(self, caller: Caller) -> None:
        for sort, (_, _, earned) in ALLOWANCES.items():
            self._buckets[caller.key_id, sort].spent -= earned

    def check_room_for_stream(self, caller: Caller) -> None:
        advice = "Close some: one /v1/alerts/stream follows every book."
        if self._streams[caller.key_id] >= MAX_STREAMS_A_KEY:
            raise TooFast(f"A key holds at most {MAX_STREAMS_A_KEY:,} streams open. {advice}", "too_many_streams")
        if self._streams.total() >= MAX_STREAMS:
            raise TooFast(f"A sandbox holds at most {MAX_STREAMS:,} streams open. {advice}", "too_many_streams")

    @contextmanager
    def streaming(self, caller: Caller) -> Iterator[None]:
        self.check_room_for_stream(caller)
        self._streams[caller.key_id] += 1
        try:
            yield
        finally:
            self._streams[caller.key_id] -= 1

"""SQLite notices a broken page but not a changed value, so each event and checkpoint carries a CRC.

They show accidents. Whoever can write the file can work them out too.
"""

import struct
import zlib
from collections.abc import Iterable

from sqfeeds.bars import Bar

_BAR = struct.Struct("<7qd")
_LOW_BITS = 2**31 - 1  # which SQLite stores in four bytes


def bar_checksum(seq: int, bar: Bar, equity: int) -> int:
    time_ms, first, high, low, close, volume = bar
    # Adding 0.0 turns -0.0 into the 0.0 that SQLite gives back.
    return zlib.crc32(_BAR.pack(seq, time_ms, first, high, low, close, equity, volume + 0.0)) & _LOW_BITS


def tape_checksum(bars: Iterable[Bar]) -> int:
    """A plain sum, so that a tape can be added to."""
    return sum(bar_checksum(0, bar, 0) for bar in bars)


def text_checksum(*parts: int | str) -> int:
    return zlib.crc32(" ".join(map(str, parts)).encode()) & _LOW_BITS

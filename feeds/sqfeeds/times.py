"""Times as epoch milliseconds, and bar sizes as their names."""

import re
from datetime import UTC, datetime, timedelta
from typing import Final

from sqfeeds.errors import Invalid

SECOND_MS: Final = 1_000
MINUTE_MS: Final = 60_000
HOUR_MS: Final = 3_600_000
DAY_MS: Final = 86_400_000
LAST_MS: Final = 4_102_444_800_000  # 2100-01-01, where the exchange calendar ends

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = {"D": DAY_MS, "h": HOUR_MS, "m": MINUTE_MS}


def to_ms(moment: datetime) -> int:
    """Return epoch milliseconds. A time with no zone is UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)


def to_datetime(time_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=int(time_ms))


def iso(time_ms: int) -> str:
    return to_datetime(time_ms).isoformat().replace("+00:00", "Z")


def size_ms(name: str) -> int:
    """Return the length of a bar size such as `5m`, `4h` or `1D`."""
    match = re.fullmatch(r"([0-9]{1,4})\s*(m|[hHdD])", name.strip())
    length = int(match[1]) * _UNITS[match[2].replace("H", "h").replace("d", "D")] if match else 0
    if not 0 < length <= DAY_MS:
        raise Invalid(
            f"{name[:20]!r} is not a bar size. Use minutes or hours up to one day, such as 1m, 15m, 4h or 1D.",
            "bad_timeframe",
        )
    return length


def size_name(length_ms: int) -> str:
    for suffix, unit in _UNITS.items():
        if length_ms % unit == 0:
            return f"{length_ms // unit}{suffix}"
    return f"{length_ms / SECOND_MS:g}s"

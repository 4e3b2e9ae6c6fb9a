"""Bars that travel inside a request."""

from collections.abc import Sequence
from itertools import groupby

from sqengine.wire.requests import BarInput
from sqfeeds.bars import Bar, Bars
from sqfeeds.fixed import to_fixed


def bars_of(sent: Sequence[BarInput], size_ms: int | None) -> Bars:
    """Return the bars, checked. Of a bar that is repeated, the first counts."""
    firsts = (next(repeats) for _, repeats in groupby(sent, key=lambda bar: bar.time_ms))
    rows = [
        Bar(bar.time_ms, to_fixed(bar.open), to_fixed(bar.high), to_fixed(bar.low), to_fixed(bar.close), bar.volume)
        for bar in firsts
    ]
    return Bars.from_rows(rows, size_ms=size_ms)

"""Bars that travel inside a request."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from sqengine.wire.requests.market import BarInput, PlainBar
from sqfeeds.bars import Bar, Bars
from sqfeeds.fixed import to_fixed


def bars_of(sent: Sequence[BarInput | PlainBar], size_ms: int | None) -> Bars:
    """Return the bars, checked. Of a bar that is repeated, the first counts."""
    firsts = [next(repeats) for _, repeats in groupby(sent, attrgetter("time_ms"))]
    times, *prices, volumes = (list(map(attrgetter(name), firsts)) for name in Bar._fields)
    if firsts and isinstance(firsts[0], PlainBar):
        open, high, low, close = prices
        return Bars.from_arrays(times, open, high, low, close, volumes, size_ms=size_ms)
    return Bars.from_fixed(times, [list(map(to_fixed, column)) for column in prices], volumes, size_ms=size_ms)

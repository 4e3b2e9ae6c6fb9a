"""Bars that travel inside a request."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from sqengine.wire.requests.market import BarInput, PlainBar
from sqfeeds.bars import Bar, Bars, Ints
from sqfeeds.fixed import ONE, to_fixed

_SURELY_NEAREST = 0.25


def bars_of(sent: Sequence[BarInput | PlainBar], size_ms: int | None) -> Bars:
    """Return the bars, checked. Of a bar that is repeated, the first counts."""
    firsts = [next(repeats) for _, repeats in groupby(sent, attrgetter("time_ms"))]
    times, *prices, volumes = (list(map(attrgetter(name), firsts)) for name in Bar._fields)
    to_units = _floats_to_units if firsts and isinstance(firsts[0], PlainBar) else _decimals_to_units
    return Bars.from_fixed(times, list(map(to_units, prices)), volumes, size_ms=size_ms)


def _decimals_to_units(prices: list[Any]) -> Ints:
    return np.array(list(map(to_fixed, prices)), np.int64)


def _floats_to_units(prices: list[Any]) -> Ints:
    """One that lies near half a unit is rounded as it was spelt, which is what the same price as text would get."""
    scaled = np.array(prices, np.float64) * ONE
    units = np.rint(scaled).astype(np.int64)
    doubtful = np.flatnonzero(abs(scaled - units) > _SURELY_NEAREST)
    units[doubtful] = _decimals_to_units([repr(prices[at]) for at in doubtful.tolist()])
    return units

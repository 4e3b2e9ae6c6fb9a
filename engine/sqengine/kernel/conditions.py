"""Edges and logic, shared by the market's columns and the position's own triggers.

Truth has three values, so that a trigger that is warming up holds neither way, even under `not`.
"""

from enum import IntEnum, auto
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from sqengine.kernel.jit import Pass, compilable, compiled_as
from sqengine.kernel.records import Record
from sqfeeds.bars import Floats

Truths = NDArray[np.int8]

FALSE: Final = 0
UNKNOWN: Final = 1
TRUE: Final = 2

# Where a value stands against another. A position's figures stand on neither side while it is flat.
WARMING: Final = 0
NEITHER: Final = 1
ABOVE: Final = 2
BELOW: Final = 3

# A book's stances, as bits.
FLAT: Final = 1
HOLDING: Final = 2

EQUAL_WITHIN: Final = 1e-9


class Edge(IntEnum):
    IS_ABOVE = 0
    IS_BELOW = auto()
    CROSSES_ABOVE = auto()
    CROSSES_BELOW = auto()


class Standing(Record):
    side: int


@compilable
def side_of(left: float, right: float) -> int:
    if left != left or right != right:
        return WARMING
    return ABOVE if left >= right - EQUAL_WITHIN * abs(left) else BELOW


def _as_byte(value: int) -> Any:
    return np.int8(value)


@compiled_as(_as_byte)
def _narrow(value: int) -> int:
    """A byte when compiled. In Python, a numpy scalar would be many times slower than an int."""
    return value


@compilable
def on_edge(edge: int, previous: int, side: int) -> int:
    # Bitwise and in bytes, so that the column pass takes 32 bars at a time.
    wanted = _narrow(ABOVE if (edge == Edge.IS_ABOVE) | (edge == Edge.CROSSES_ABOVE) else BELOW)
    needs_cross = (edge == Edge.CROSSES_ABOVE) | (edge == Edge.CROSSES_BELOW)
    crossed = (previous != wanted) & (previous != WARMING)
    holds = (side == wanted) & (crossed | (not needs_cross))
    return UNKNOWN if side == WARMING else TRUE if holds else FALSE


@Pass
def find_sides(left: Floats, right: Floats, sides: Truths) -> None:
    """Write where one column stands against another, or against a single level, from `sides[1]` on."""
    level, is_level = right[0], len(right) == 1
    for index in range(len(left)):
        sides[index + 1] = side_of(left[index], level if is_level else right[index])


@Pass
def find_truths(
    standing: Standing, sides: Truths, edge: int, truths: Truths, on_rise: np.int8, on_fall: np.int8, wakes: Truths
) -> None:
    """Write a trigger's truths, and add to `wakes` the stances in which each change could make a rule act."""
    sides[0] = standing.side
    for index in range(len(truths)):
        truths[index] = on_edge(edge, int(sides[index]), int(sides[index + 1]))
    standing.side = sides[len(truths)]
    later, woken = truths[1:], wakes[1:]
    for index in range(len(later)):
        woken[index] |= on_rise * (later[index] > truths[index]) + on_fall * (later[index] < truths[index])

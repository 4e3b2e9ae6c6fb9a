"""Curves as the coordinates that the page draws, in a box of 1,000 by 100."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from sqfeeds.times import DAY_MS, iso
from sqtui.plotting.axes import ValueAxis

_WIDTH, _HEIGHT = 1_000, 100
_FINENESS = 1_000
_TIME_LABELS = 6


class Chart(NamedTuple):
    lines: list[str]
    levels: list[tuple[float, str]]  # how far down, as a percentage, and the label
    times: list[str]  # evenly spaced


def chart(
    times: Sequence[int], curves: Sequence[Sequence[Decimal | float]], rows: int, label: Callable[[str], str] = str
) -> Chart:
    """`rows` is about twice the number of levels wanted."""
    every = [float(value) for curve in curves for value in curve]
    axis, span = ValueAxis(min(every), max(every), rows), max(times[-1] - times[0], 1)

    def depth(value: Decimal | float) -> float:
        return _HEIGHT * axis.place(float(value), _FINENESS) / (rows * _FINENESS)

    lines = [
        " ".join(
            f"{_WIDTH * (time - times[0]) / span:.1f},{depth(value):.2f}"
            for time, value in zip(times, curve, strict=True)
        )
        for curve in curves
    ]
    moments = (iso(times[0] + span * step // (_TIME_LABELS - 1)) for step in range(_TIME_LABELS))
    shown = slice(10) if span > 2 * _TIME_LABELS * DAY_MS else slice(5, 16)
    levels = [(round(depth(level), 2), label(text)) for level, text in axis.levels.items()]
    return Chart(lines, levels, [moment[shown].replace("T", " ") for moment in moments])

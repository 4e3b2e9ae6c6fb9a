"""Where values and times fall on a chart, and the round ones that label it."""

import math
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise

from rich.style import Style

from sqfeeds.times import DAY_MS
from sqtui.plotting.canvas import Canvas

AXIS_ROWS = 2

_CELLS_A_TIME_LABEL = 10
_ROWS_A_VALUE_LABEL = 2
_MINUTE_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 180, 240, 360, 720)
_DAY_STEPS = (1, 2, 7, 14)
_MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120, 600)
_CLOSED_AFTER = 2.5  # usual gaps between points
_FIRST_MONDAY = 4  # in days since 1970


class ValueAxis:
    def __init__(self, low: float, high: float, rows: int) -> None:
        margin = 0 if high - low > abs(high) * 1e-9 else abs(high) * 0.001 or 1
        self.low, self.high, self.rows = low - margin, high + margin, rows
        least_step = (self.high - self.low) / max(rows // _ROWS_A_VALUE_LABEL, 3)
        # The widest round step that is still sure to give two labels, unless there are rows for more.
        scale = 10.0 ** math.floor(math.log10(least_step))
        steps = [size * scale for size in (1, 2, 5, 10)]
        step = min(
            next(step for step in steps if step >= least_step),
            max(step for step in steps if 2 * step <= self.high - self.low),
        )
        decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
        if decimals and self.high < 1:
            decimals = max(decimals, min(4 - math.floor(math.log10(abs(self.high) or 1)), 8))
        elif decimals:
            decimals = max(decimals, 2)
        levels = (count * step for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1))
        self.levels = {level: f"{level:z,.{decimals}f}" for level in levels}
        self.labels = {self.place(level): label for level, label in self.levels.items()}
        self.width = max(map(len, self.labels.values()), default=0)

    def place(self, value: float, parts: int = 1) -> int:
        """Return how far down a value lies, in rows that are each cut into this many parts."""
        depth = (self.high - value) / (self.high - self.low)
        return min(max(int(depth * self.rows * parts), 0), self.rows * parts - 1)


class OpenTime:
    """Time from 0 to 1 across some moments, in which a closed market takes no longer than one usual gap."""

    def __init__(self, moments: Iterable[int]) -> None:
        self._moments = sorted(set(moments))
        gaps = [later - earlier for earlier, later in pairwise(self._moments)]
        # Not the median: a thinned curve's points come in close pairs.
        usual = sorted(gaps)[3 * (len(gaps) - 1) // 4] if gaps else 1
        self._elapsed = [0, *accumulate(usual if gap > _CLOSED_AFTER * usual else gap for gap in gaps)]
        self._whole = self._elapsed[-1] or 1
        self.places = {moment: each / self._whole for moment, each in zip(self._moments, self._elapsed, strict=True)}

    def moment_at(self, place: float) -> int:
        elapsed = place * self._whole
        index = bisect_right(self._elapsed, elapsed) - 1
        return self._moments[index] + int(elapsed - self._elapsed[index])


def draw_axes(canvas: Canvas, values: ValueAxis, left: int, moments: Sequence[int], style: Style) -> None:
    """Frame a plot that starts in the column `left`, whose last columns end at these moments."""
    floor = canvas.height - AXIS_ROWS
    for row in range(floor):
        label = values.labels.get(row)
        canvas.write(0, row, (f"{label} ┤" if label else "│").rjust(left), style)
    canvas.write(left - 1, floor, "╰".ljust(canvas.width, "─"), style)
    for column, label in time_ticks(moments).items():
        at = canvas.width - len(moments) + column
        canvas.write(at, floor, "┬", style)
        canvas.write(min(at - len(label) // 2, canvas.width - len(label)), floor + 1, label, style)


def time_ticks(moments: Sequence[int]) -> dict[int, str]:
    """Label the columns in which a round time of the user's zone passes. A new day is labelled with its date."""
    clocks = [time.localtime(moment // 1000) for moment in (moments[0] - 1, *moments)]
    local_ms = [
        moment + clock.tm_gmtoff * 1000 for moment, clock in zip((moments[0] - 1, *moments), clocks, strict=True)
    ]
    minutes, days = [each // 60_000 for each in local_ms], [each // DAY_MS - _FIRST_MONDAY for each in local_ms]
    months = [12 * clock.tm_year + clock.tm_mon - 1 for clock in clocks]

    def date(at: int, _: int) -> str:
        return f"{time.strftime('%b', clocks[at])} {clocks[at].tm_mday}"

    def hour(at: int, step: int) -> str:
        minute = minutes[at] // step * step
        return date(at, step) if days[at] != days[at - 1] else f"{minute // 60 % 24:02}:{minute % 60:02}"

    def month(at: int, _: int) -> str:
        return time.strftime("%b" if clocks[at].tm_year == clocks[at - 1].tm_year else "%Y", clocks[at])

    scales: list[tuple[list[int], Sequence[int], Callable[[int, int], str]]] = [
        (minutes, _MINUTE_STEPS, hour),
        (days, _DAY_STEPS, date),
        (months, _MONTH_STEPS, month),
    ]
    for counts, steps, label in scales:
        for step in steps:
            turns = [at for at in range(1, len(counts)) if counts[at] // step != counts[at - 1] // step]
            if len(turns) <= max(len(moments) // _CELLS_A_TIME_LABEL, 2):
                return _spaced({at - 1: label(at, step) for at in turns} or {0: hour(1, 1)}, len(moments))
    return {}


def _spaced(ticks: dict[int, str], columns: int) -> dict[int, str]:
    """Leave out labels that would touch, keeping dates before hours."""
    kept: dict[int, str] = {}

    def middle(column: int) -> int:
        return min(column, columns - 3)  # the last label is moved in from the edge

    for column, label in sorted(ticks.items(), key=lambda tick: ":" in tick[1]):
        if all(abs(middle(column) - middle(other)) > len(label) + 1 for other in kept):
            kept[column] = label
    return kept

"""Equity against time as terminal text. This is the only module that knows plotext."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from sqengine.wire.replies import EquityPoint
from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS
from sqtui import wording

Colour = str | tuple[int, int, int]

_CELLS_A_TIME_LABEL = 12
_ROWS_A_VALUE_LABEL = 3
_TIME_STEPS = [minutes * MINUTE_MS for minutes in (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720)]
_TIME_PATTERNS = [(60 * DAY_MS, "%b %Y"), (DAY_MS, "%b %d"), (6 * HOUR_MS, "%a %H:%M"), (0, "%H:%M")]


class Palette(NamedTuple):
    equity: Colour = "cyan"
    buy_and_hold: Colour = "gray"
    axes: Colour = "default"


def equity_chart(points: Sequence[EquityPoint], width: int, height: int, palette: Palette) -> Text:
    """Draw at least two points. plotext has one global figure, so call this from one thread only."""
    import plotext

    times = [point.time_ms for point in points]
    lines = [([float(point.equity) for point in points], palette.equity)]
    if all(point.buy_and_hold is not None for point in points):
        lines.insert(0, ([float(point.buy_and_hold or 0) for point in points], palette.buy_and_hold))
    low, high = min(min(values) for values, _ in lines), max(max(values) for values, _ in lines)
    margin = (high - low) * 0.02 or abs(high) * 0.001 or 1

    plotext.clear_figure()
    plotext.limit_size(False, False)
    plotext.plot_size(width, height)
    plotext.theme("clear")
    plotext.ticks_color(palette.axes)
    plotext.xaxes(True, False)
    plotext.yaxes(True, False)
    for values, colour in lines:
        plotext.plot(times, values, marker="braille", color=colour)
    plotext.ylim(low - margin, high + margin)
    plotext.yticks(*_value_ticks(low - margin, high + margin, height // _ROWS_A_VALUE_LABEL))
    plotext.xticks(*_time_ticks(times[0], times[-1], width // _CELLS_A_TIME_LABEL))
    return Text.from_ansi(plotext.build().rstrip("\n"), no_wrap=True, overflow="crop", end="")


def _value_ticks(low: float, high: float, most: int) -> tuple[list[float], list[str]]:
    """Return round values between these two, and their labels."""
    least_step = (high - low) / max(most, 3)
    power = math.floor(math.log10(least_step))
    step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power >= least_step)
    levels = [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return levels, [f"{level:,.{max(-power, 0)}f}" for level in levels]


def _time_ticks(first_ms: int, last_ms: int, most: int) -> tuple[list[int], list[str]]:
    """Return round times of the user's zone between these two, and their labels."""
    least_step_ms = (last_ms - first_ms) / max(most, 2)
    step_ms = next((step for step in _TIME_STEPS if step >= least_step_ms), math.ceil(least_step_ms / DAY_MS) * DAY_MS)
    zone_ms = time.localtime(last_ms / 1000).tm_gmtoff * 1000
    moments = list(range(first_ms + -(first_ms + zone_ms) % step_ms, last_ms + 1, step_ms))
    pattern = next(pattern for step, pattern in _TIME_PATTERNS if step_ms >= step)
    # An hour's grace for whole days, so that a clock change does not label one as the day before.
    grace_ms = HOUR_MS if step_ms >= DAY_MS else 0
    return moments, [wording.local_time(moment + grace_ms, pattern) for moment in moments]

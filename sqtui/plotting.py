"""Equity against time as terminal text. This is the only module that knows plotext."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from sqengine.wire.replies import EquityPoint
from sqfeeds.times import DAY_MS
from sqtui import wording

Colour = str | tuple[int, int, int]

_CELLS_A_TIME_LABEL = 16
_ROWS_A_VALUE_LABEL = 3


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
    levels = _spread(low - margin, high + margin, max(height // _ROWS_A_VALUE_LABEL, 2))
    plotext.yticks(levels, [f"{level:,.{0 if high - low + margin >= 20 else 2}f}" for level in levels])
    moments = _spread(times[0], times[-1], max(width // _CELLS_A_TIME_LABEL, 2))
    plotext.xticks(
        moments, [wording.local_time(int(moment), _time_pattern(times[-1] - times[0])) for moment in moments]
    )
    return Text.from_ansi(plotext.build().rstrip("\n"), no_wrap=True, overflow="crop", end="")


def _spread(first: float, last: float, count: int) -> list[float]:
    return [first + (last - first) * step / (count - 1) for step in range(count)]


def _time_pattern(length_ms: int) -> str:
    if length_ms > 300 * DAY_MS:
        return "%b %Y"
    return "%b %d" if length_ms > 6 * DAY_MS else "%a %H:%M" if length_ms > DAY_MS / 2 else "%H:%M"

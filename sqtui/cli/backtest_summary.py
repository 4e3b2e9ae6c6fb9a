"""A backtest's result, laid out for a terminal."""

from rich.console import Console

from sqengine.wire.replies import Backtest
from sqfeeds.times import iso
from sqtui import wording
from sqtui.cli.output import columns, say
from sqtui.plotting import Palette, equity_chart
from sqtui.results import FIGURES, about_bars

_CHART_HEIGHT = 16
_WIDEST_CHART = 110


def print_backtest(result: Backtest) -> None:
    metrics, data = result.metrics, result.data
    if metrics.halt:
        say(f"HALTED at {iso(metrics.halt.time_ms)}. {metrics.halt.message} The figures end there.\n")
    say(result.english)
    if data:
        say(f"\n{about_bars(data)}")
    if len(result.equity) > 1:
        console = Console()
        # Without colour the two lines could not be told apart.
        points = (
            result.equity
            if console.is_terminal
            else [each.model_copy(update={"buy_and_hold": None}) for each in result.equity]
        )
        console.print("\n[cyan]Equity[/]" + (" and [bright_black]buy-and-hold[/]" if console.is_terminal else ""))
        console.print(equity_chart(points, min(console.width, _WIDEST_CHART), _CHART_HEIGHT, Palette()))
    figures = [(name, f"{figure(metrics):>14}    ") for name, figure in FIGURES.items()]
    half = len(figures) // 2
    say("\n" + columns(left + right for left, right in zip(figures[:half], figures[half:], strict=True)))
    say(f"\n{wording.evidence(metrics)}.")
    for line in [*(f"Flagged: {flag}." for flag in wording.flags(metrics)), *(data.notes if data else ())]:
        say(line)

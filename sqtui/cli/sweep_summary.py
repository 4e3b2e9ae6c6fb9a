"""A sweep's progress and its result, laid out for a terminal."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from textwrap import fill
from threading import Event

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.style import Style

from sqengine.wire.research import Sweep
from sqtui.cli.output import aside, columns, say
from sqtui.plotting.heat import HeatColours, HeatPlot
from sqtui.results import HeatMap, about_bars, about_skipped, folds_table, ranked_table

_TALLEST_MAP = 52
_WIDEST_PROSE = 110
_STEPS_TOLD = 10


@contextmanager
def watched() -> Iterator[tuple[Callable[[Sweep], None], Event]]:
    """Yield what shows progress, and an event that ctrl+c sets. A second ctrl+c ends the command."""
    console, cancel, told = Console(stderr=True), Event(), set[int]()

    def interrupt(*_: object) -> None:
        cancel.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def show(sweep: Sweep) -> None:
        meter.update(task, total=sweep.total, completed=sweep.done)
        step = _STEPS_TOLD * sweep.done // sweep.total
        if meter.disable and step and step not in told:
            told.add(step)
            aside(f"{sweep.done:,} of {sweep.total:,} trials")

    before = signal.signal(signal.SIGINT, interrupt)
    layout = *Progress.get_default_columns(), MofNCompleteColumn()
    try:
        with Progress(*layout, console=console, transient=True, disable=not console.is_terminal) as meter:
            task = meter.add_task("Sweeping", total=None)
            yield show, cancel
    finally:
        signal.signal(signal.SIGINT, before)


def print_sweep(sweep: Sweep, top: int) -> None:
    console = Console()

    def paragraph(text: str) -> None:
        say("\n" + fill(text, min(console.width, _WIDEST_PROSE)))

    data = sweep.data
    say(
        f"{len(sweep.trials):,} trials on {about_bars(data)}"
        if data
        else f"Cancelled after {sweep.done:,} of {sweep.total:,} trials."
    )
    if sweep.trials:
        heat = HeatMap(sweep)
        plot = HeatPlot(heat, heat.place_of(sweep.trials[0]), console.width, _TALLEST_MAP)
        has_colour = console.color_system in ("256", "truecolor") and not console.no_color
        say()
        console.print(plot.text(HeatColours() if has_colour else None, Style(dim=True)))
        say("\n" + _table(ranked_table(sweep, top)))
    if sweep.walk_forward:
        say(
            "\nWalk-forward: the best before each date, traded after it\n"
            + _table(folds_table(sweep, sweep.walk_forward))
        )
    verdict = sweep.verdict.words if sweep.verdict else ""
    for note in filter(None, [about_skipped(sweep), *(data.notes if data else ()), verdict]):
        paragraph(note)


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return columns(map(str.rjust, row, widths) for row in rows)

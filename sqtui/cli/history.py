"""The options that pick a window of a source's history, and fetching it with its progress shown."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sqtui.cli.output import aside

if TYPE_CHECKING:
    from sqengine.research.history import History, Needs
    from sqengine.wire.requests import Window
    from sqfeeds.cache import Progress
    from sqfeeds.feed import Archive

Days = Annotated[int | None, typer.Option(help="Use this many days of a source's history.")]
Start = Annotated[str | None, typer.Option("--from", metavar="DATE", help="Start here, in UTC.")]
End = Annotated[str | None, typer.Option("--to", metavar="DATE", help="End before this, in UTC.")]
BarSize = Annotated[str | None, typer.Option(metavar="SIZE", help="Execute on a source's bars of this size.")]


@contextmanager
def fetching(
    symbol: str, window: "Window", path: Path | None, tz: str | None
) -> Iterator[tuple[str, Callable[["Needs"], "History"]]]:
    """Yield the name of a file or else of a provider, and what gets a strategy's history from it."""
    if path:
        from sqengine.research.history import given_history
        from sqfeeds.files import read_file

        read = read_file(path, symbol=symbol, tz=tz)
        yield path.name, lambda _: given_history(read.bars, window, path.name, read.notes)
    else:
        from sqengine.feeding.history import fetch_history

        with history_of(symbol, window.data_source) as (provider, archive, now_ms):
            yield provider, lambda needs: fetch_history(archive, needs, window, now_ms)


@contextmanager
def history_of(symbol: str, source: str | None) -> Iterator[tuple[str, "Archive", int]]:
    """Yield a provider's name, its history, and the time."""
    from rich.console import Console
    from rich.progress import Progress as Meter

    from sqengine.feeding.archives import open_history
    from sqtui.home import Home
    from sqtui.settings import load_settings

    settings, console = load_settings(), Console(stderr=True)
    clock = settings.clock()
    with Meter(console=console, transient=True, disable=not console.is_terminal) as meter:
        task = meter.add_task(f"Fetching {symbol}", total=None)

        def show(progress: "Progress") -> None:
            doing = f"Fetching {symbol}: {progress.bars:,} bars"
            meter.update(task, total=1, completed=progress.fraction, description=doing)
            if meter.disable:
                aside(f"{doing}, {progress.fraction:.0%}")

        with open_history(Home(settings.home).folder, source, symbol, clock, show) as (provider, archive):
            yield provider, archive, clock.now_ms()

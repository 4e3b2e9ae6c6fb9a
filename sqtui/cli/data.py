"""Commands for bars outside any book."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import BaseModel

from sqengine.phrases import counted
from sqfeeds.symbols import normal_symbol
from sqfeeds.times import DAY_MS, iso, size_ms, size_name
from sqtui.cli.history import Days, End, Start, history_of
from sqtui.cli.output import AsJson, Replace, already_there, columns, report
from sqtui.cli.strategy_source import Source, Zone

if TYPE_CHECKING:
    from sqfeeds.bars import Bars

app = typer.Typer(help="Look at files of bars, and fetch history.", rich_markup_mode=None)


class Shown(BaseModel):
    """How a file was read. `step` is None where one bar cannot tell it, and `zone` where no time needed one."""

    count: int
    step: str | None
    first: dict[str, int | str]
    last: dict[str, int | str]
    zone: str | None
    notes: list[str]


@app.command()
def show(
    file: Annotated[Path, typer.Argument(help="A CSV or Parquet file of bars.")],
    symbol: Annotated[
        str | None, typer.Option(help="Such as SPY or BTC-USD: sets the asset class, and picks among several symbols.")
    ] = None,
    tz: Zone = None,
    as_json: AsJson = False,
) -> None:
    """Say how a file of bars is read."""
    from sqfeeds.files import read_file

    read = read_file(file, symbol=symbol, tz=tz)
    _report(read.bars, read.zone, read.notes, as_json)


@app.command()
def fetch(
    symbol: Annotated[str, typer.Argument(help="Such as SPY or BTC-USD.")],
    bar_size: Annotated[
        str, typer.Option("--bar-size", "--timeframe", metavar="SIZE", help="Such as 1m, 30m or 1D.")
    ] = "1D",
    days: Days = None,
    start: Start = None,
    end: End = None,
    source: Source = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the bars to a CSV or Parquet file.")
    ] = None,
    replace: Replace = False,
    as_json: AsJson = False,
) -> None:
    """Fetch split-adjusted history into the cache, asking only for what it lacks."""
    from sqengine.feeding.history import fetch_window
    from sqengine.strategy.findings import checked
    from sqengine.wire.requests import Window
    from sqfeeds.calendars import Calendar
    from sqfeeds.files.writing import write_bars

    symbol = normal_symbol(symbol)
    window = checked(Window, {"days": days, "from": start, "to": end, "bar_size": bar_size})
    if out and out.suffix.lower() not in (".csv", ".parquet"):
        raise typer.BadParameter("end its name in .csv or .parquet.", param_hint="--out")
    if out and out.exists() and not replace:
        raise already_there(out)
    with history_of(symbol, source) as (_, archive, now_ms):
        calendar = Calendar.of(symbol, extended_hours=size_ms(bar_size) < DAY_MS)
        history = fetch_window(archive, symbol, calendar, size_ms(bar_size), window, now_ms)
    if out:
        write_bars(history.bars, out)
    done = f"From {history.origin.name}" + (f", written to {out}." if out else ".")
    _report(history.bars, None, [done, *history.notes], as_json)


def _report(bars: "Bars", zone: str | None, notes: list[str], as_json: bool) -> None:
    from sqengine.trading.views import bar_fields

    first, last = map(bar_fields, (*bars[:1], *bars[-1:]))
    step = size_name(bars.size_ms).lower() if bars.size_ms else None
    shown = Shown(count=len(bars), step=step, first=first, last=last, zone=zone, notes=notes)
    report(shown, as_json, _text(shown))


def _text(shown: Shown) -> str:
    rows: list[tuple[object, ...]] = [("", "Time (UTC)", "Open", "High", "Low", "Close", "Volume")]
    for label, bar in (("First", shown.first), ("Last", shown.last)):
        time_ms, *values = bar.values()
        rows.append((label, iso(int(time_ms)).replace("T", " ").removesuffix("Z").removesuffix(":00"), *values))
    size = f" of {shown.step}" if shown.step else ""
    return "\n".join([f"{counted(shown.count, 'bar')}{size}", columns(rows), "", *shown.notes])

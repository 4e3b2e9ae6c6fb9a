"""Time the reading of a year of minute bars from files, beside pandas, and from the history cache."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
import polars as pl
from table import HEADING, show
from workloads import START_MS, YEAR_OF_MINUTES, in_turns, median_ms, random_walk

from sqfeeds import Bars, read_bars
from sqfeeds.cache import CachedArchive
from sqfeeds.calendars import Calendar
from sqfeeds.clock import ManualClock
from sqfeeds.feed import Origin
from sqfeeds.synthetic import synthetic_bars
from sqfeeds.times import DAY_MS, MINUTE_MS

ROUNDS = 15
PRICES = pl.col("open", "high", "low", "close")
TIME = pl.col("time")


class Layout(NamedTuple):
    name: str
    frame: pl.DataFrame
    pandas: Callable[[Path], object]
    writing: dict[str, Any] | None = None
    symbol: str = "BTC-USD"


class Synthetic:
    def history_origin(self, symbol: str) -> Origin:
        return Origin("synthetic", whole_volume=True)

    def history(self, symbol: str, size_ms: int, start_ms: int, end_ms: int) -> Bars:
        return synthetic_bars(symbol, size_ms, start_ms, end_ms)


def dated(column: str = "time", **options: Any) -> Callable[[Path], object]:
    return partial(pd.read_csv, parse_dates=[column], **options)


def converted(column: Any, how: dict[str, Any], **options: Any) -> Callable[[Path], object]:
    return lambda path: pd.to_datetime(pd.read_csv(path, **options)[column], **how)


def without_dollars(path: Path) -> object:
    frame = pd.read_csv(path, parse_dates=["time"])
    return [frame[name].str.lstrip("$").astype(float) for name in ("open", "high", "low", "close")]


def layouts(bars: pl.DataFrame) -> Iterator[Layout]:
    def spelled(pattern: str, time: pl.Expr = TIME) -> pl.DataFrame:
        return bars.with_columns(time.dt.strftime(pattern))

    epoch = bars.with_columns(TIME.dt.epoch("ms"))
    new_york = TIME.dt.replace_time_zone("UTC").dt.convert_time_zone("America/New_York")
    turnover = (pl.col("volume") * pl.col("close")).round(4)
    yield Layout("ISO, no zone", spelled("%F %T"), dated())
    yield Layout("ISO with Z", spelled("%FT%TZ"), dated())
    yield Layout("ISO, New York clocks", spelled("%F %T", new_york), dated(), symbol="SPY")
    yield Layout("ISO with changing offsets", spelled("%F %T%:z", new_york), converted("time", {"utc": True}))
    yield Layout(
        "ISO with a symbol and more columns",
        spelled("%F %T+00:00").select(pl.lit("BTC/USD").alias("symbol"), pl.all(), trades=7.0, vwap=turnover / 100),
        dated(),
    )
    yield Layout("ISO, quoted, CRLF", spelled("%F %T"), dated(), {"quote_style": "always", "line_terminator": "\r\n"})
    yield Layout("ISO, semicolons, newest first", spelled("%F %T").reverse(), dated(sep=";"), {"separator": ";"})
    yield Layout("Epoch milliseconds", epoch, converted("time", {"unit": "ms"}))
    yield Layout(
        "Epoch seconds, no header",
        epoch.with_columns(TIME // 1000, trades=7),
        converted(0, {"unit": "s"}, header=None),
        {"include_header": False},
    )
    yield Layout(
        "Epoch, 12 columns of 8 decimals",
        epoch.with_columns(a=TIME + 59_999, b=turnover, c=1234, d=pl.col("volume") / 2, e=turnover / 2, f=0),
        converted(0, {"unit": "ms"}, header=None),
        {"include_header": False, "float_precision": 8},
    )
    yield Layout(
        "Epoch and ISO, two volumes, newest first",
        epoch.with_columns(date=spelled("%F %T")["time"], volume_usd=turnover).rename({"time": "unix"}).reverse(),
        dated("date"),
    )
    yield Layout("Month first, AM and PM", spelled("%-m/%-d/%Y %-I:%M %p"), dated(date_format="%m/%d/%Y %I:%M %p"))
    yield Layout(
        "Day first, decimal commas",
        spelled("%d.%m.%Y %H:%M"),
        dated(sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
        {"separator": ";", "decimal_comma": True},
    )
    yield Layout("Dollar signs", spelled("%F %T").with_columns(("$" + PRICES.cast(str)).name.keep()), without_dollars)
    yield Layout(
        "Date and time apart, tabs",
        spelled("%T").with_columns(date=spelled("%Y.%m.%d")["time"]),
        lambda path: pd.to_datetime((frame := pd.read_csv(path, sep="\t"))["date"] + " " + frame["time"]),
        {"separator": "\t"},
    )


def compare(name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> float:
    our_ms, their_ms = in_turns([ours, theirs], ROUNDS)
    show(f"{name}, {our_ms:,.0f} ms: time against pandas {pd.__version__}'s", our_ms / their_ms, "×")
    return our_ms / their_ms


def files(folder: Path) -> None:
    bars = pl.DataFrame(random_walk(YEAR_OF_MINUTES, seed=1)._asdict()).rename({"time_ms": "time"})
    bars = bars.with_columns(TIME.cast(pl.Datetime("ms")), pl.col("volume").round(5))
    path, ratios = folder / "bars.csv", []
    for layout in layouts(bars):
        layout.frame.write_csv(path, **layout.writing or {})
        ours = partial(read_bars, path, symbol=layout.symbol)
        assert (ours().time_ms == bars["time"].dt.epoch("ms").to_numpy()).all()
        ratios.append(compare(layout.name, ours, partial(layout.pandas, path)))
    for which, ratio in (("median", statistics.median(ratios)), ("worst", max(ratios))):
        show(
            f"CSV of {YEAR_OF_MINUTES:,} bars: time against pandas', {which} of {len(ratios)} layouts",
            ratio,
            "×",
            most=1,
        )
    bars.write_parquet(path := folder / "bars.parquet")
    compare("Parquet", partial(read_bars, path), partial(pd.read_parquet, path))


def cache(folder: Path) -> None:
    clock = ManualClock(START_MS + (YEAR_OF_MINUTES + 60) * MINUTE_MS)
    end_ms = START_MS + YEAR_OF_MINUTES * MINUTE_MS
    for symbol, days in (("BTC-USD", 365), ("SPY", 5 * 365)):
        archive = CachedArchive(folder, Synthetic(), clock)
        warm_up_ms = Calendar.of(symbol).bars_back(end_ms, MINUTE_MS, 500)
        for what, start_ms in (("whole", end_ms - days * DAY_MS), ("warm-up", warm_up_ms)):
            read = partial(archive.history, symbol, MINUTE_MS, start_ms, end_ms)
            show(f"History cache, {symbol}, {what}, {len(read()):,} bars", median_ms(read, ROUNDS))


if __name__ == "__main__":
    print(HEADING)
    with TemporaryDirectory() as scratch:
        cache(Path(scratch))
        files(Path(scratch))

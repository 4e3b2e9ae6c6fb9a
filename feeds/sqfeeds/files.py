"""Bars from a file.

Reading has three steps, so that a new format or spelling touches only one: the file becomes a `_Table` of text cells,
each column of cells becomes numbers, and the numbers become `Bars`. polars is imported late because it is slow to load.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sqfeeds.bars import BadBar, Bars, Floats, Ints
from sqfeeds.calendars import NEW_YORK
from sqfeeds.errors import Invalid
from sqfeeds.fixed import DECIMALS, MAX_PRICE, ONE
from sqfeeds.symbols import is_crypto, normal_symbol
from sqfeeds.times import DAY_MS, LAST_MS, SECOND_MS

if TYPE_CHECKING:
    from polars import DataFrame, Series

_TimeReader = Callable[["Series"], "Series"]

_PRICES = ("open", "high", "low", "close")
_HEADINGS = {
    "time": ("time_ms", "time", "timestamp", "datetime", "date"),
    **{name: (name,) for name in _PRICES},
    "volume": ("volume",),
}
_LIKE_VOLUME = re.compile(r"volume|(?<![a-z])vol(?![a-z])|^v$")
_ZONED_FORMATS = ("%Y-%m-%dT%H:%M:%SZ", "%+", "%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M%#z")
_LOCAL_FORMATS = ("%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d")
_DIGITS_OF_A_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d\d){0,3}(\.0*)?$"
_LEAST_EPOCH_MS = 10_000_000_000  # April 1970 in milliseconds, and past 2099 in seconds
_TIME_ADVICE = "Write times as 2024-01-31T14:30:00Z, as 2024-01-31, or in epoch seconds or milliseconds."


def read_bars(path: str | PathLike[str], *, symbol: str | None = None) -> Bars:
    """Read a CSV file whose header names time, open, high, low, close and, if it has one, volume.

    A date alone is UTC midnight. A time with no zone is New York's if `symbol` is a stock, and otherwise UTC.
    """
    zone = "UTC" if symbol is None or is_crypto(normal_symbol(symbol)) else NEW_YORK.key
    table = _read_csv(Path(path))
    times = _times(table, zone)
    prices = [_prices(table, name) for name in _PRICES]
    order = slice(None, None, -1 if (np.diff(times) < 0).sum() * 2 >= len(times) else 1)
    try:
        return Bars.from_fixed(times[order], [column[order] for column in prices], _volumes(table)[order])
    except BadBar as bad:
        place = table.place(range(len(times))[order][bad.index])
        raise Invalid(f"{place}: the bar {bad.cause}. Correct, move or delete that line.", "bad_bar") from None


@dataclass(frozen=True)
class _Table:
    """Trimmed text under our own column names, with null for an empty cell, and the way back to a row's line."""

    cells: "DataFrame"
    place: Callable[[int], str]

    def refuse(self, column: str, faults: "Series", problem: str) -> None:
        """Raise for the first row that is marked as a fault."""
        if len(rows := faults.arg_true()):
            value = self.cells[column][rows[0]] or ""
            raise Invalid(f"{self.place(rows[0])}: the {column} {value[:40]!r} {problem}", "bad_file")


def _read_csv(path: Path) -> _Table:
    import polars as pl

    text = _read_text(path)
    header_line, header = next(
        ((line, cells) for line, cells in _records(path, text) if "".join(cells).strip()), (0, [])
    )
    if not header:
        raise Invalid(f"{path} is empty. Export the bars again, or name another file.", "bad_file")
    # One column more than the header has, to catch a row that a stray comma has shifted.
    positions = {**_positions(header, f"{path}, line {header_line}"), "extra value": len(header)}
    try:
        records = pl.read_csv(
            text.encode(),
            has_header=False,
            skip_lines=header_line - 1,
            schema={f"column_{at}": pl.String for at in range(len(header) + 1)},
            missing_columns="insert",
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        raise _stray_quote(path, text) from None
    trimmed = {name: pl.nth(at).str.strip_chars() for name, at in positions.items()}
    cells = (
        records.select(pl.when(cell != "").then(cell).alias(name) for name, cell in trimmed.items())
        .with_row_index("record")
        .slice(1)
        .filter(pl.any_horizontal(pl.exclude("record").is_not_null()))
    )
    if cells.is_empty():
        raise Invalid(f"{path} has a header but no bars. Export it again over a longer period.", "bad_file")

    def place(row: int) -> str:
        lines = (line for line, _ in _records(path, text) if line >= header_line)
        return f"{path}, line {next(islice(lines, cells['record'][row], None), header_line)}"

    table = _Table(cells, place)
    table.refuse("extra value", cells["extra value"].is_not_null(), "has no heading. Remove the line's stray comma.")
    return table


def _read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}. Name a CSV file of bars.", "bad_file") from None
    if "\0" in text:
        raise Invalid(f"{path} is not UTF-8 text. Save it as a comma-separated file in UTF-8.", "bad_file")
    return text


def _records(path: Path, text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record with the line it starts on. Slow, so only for the header and for naming a fault."""
    reader = csv.reader((line[0] for line in re.finditer(r".*\n?", text)), skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(
            f"{path}, line {line} is not CSV: {error}. Save it as a comma-separated file.", "bad_file"
        ) from None


def _stray_quote(path: Path, text: str) -> Invalid:
    quoted = [(number, line) for number, line in enumerate(io.StringIO(text), 1) if '"' in line]
    suspects = [(number, line) for number, line in quoted if line.count('"') % 2] or quoted
    found = f", line {suspects[0][0]}: {suspects[0][1].strip()[:80]!r}" if suspects else ""
    return Invalid(f"{path}{found} is not well-formed CSV. Pair or remove its quotation marks.", "bad_file")


def _positions(header: list[str], place: str) -> dict[str, int]:
    """Return where each of our columns stands in the header."""
    headings = [heading.strip().lower() for heading in header]
    positions = {}
    for name, spellings in _HEADINGS.items():
        if found := next((spelling for spelling in spellings if spelling in headings), None):
            if headings.count(found) > 1:
                raise Invalid(f"{place}: more than one column is named {found!r}. Keep one of them.", "bad_file")
            positions[name] = headings.index(found)
    if missing := [name for name in ("time", *_PRICES) if name not in positions]:
        raise Invalid(
            f"{place}: the header {','.join(header)[:80]!r} has no {' or '.join(missing)} column. "
            "Start the file with a comma-separated header such as time,open,high,low,close,volume.",
            "missing_column",
        )
    if "volume" not in positions and (alike := next(filter(_LIKE_VOLUME.search, headings), None)):
        raise Invalid(
            f"{place}: the column {alike[:40]!r} may be the volume. Rename it to volume, or delete it.",
            "missing_column",
        )
    return positions


def _times(table: _Table, zone: str) -> Ints:
    texts = table.cells["time"]
    if texts.str.contains(_DIGITS_OF_A_DATE).all():
        table.refuse("time", texts.is_not_null(), f"could be a date or an epoch time. {_TIME_ADVICE}")
    texts = texts.str.replace(" ", "T", literal=True)
    zoned: list[_TimeReader] = [_epoch_ms, *(partial(_formatted_ms, spelling) for spelling in _ZONED_FORMATS)]
    local: list[_TimeReader] = [partial(_formatted_ms, spelling) for spelling in _LOCAL_FORMATS]
    times = texts.clear(len(texts)).cast(int)
    wall_times = times.clone()
    # A reader that fails is slow, and most files keep to one spelling, so the first row's goes first.
    for read in sorted([*zoned, *local], key=lambda read: read(texts.head(1)).has_nulls()):
        if len(unread := (times.is_null() & wall_times.is_null()).arg_true()):
            (wall_times if read in local else times).scatter(unread, read(texts.gather(unread)))
    in_range = times.zip_with(times.is_not_null(), wall_times).is_between(_LEAST_EPOCH_MS, LAST_MS, closed="left")
    table.refuse("time", ~in_range.fill_null(False), f"is not a time from 1970 to 2099. {_TIME_ADVICE}")
    times = times.zip_with(times.is_not_null(), _utc_ms(wall_times, zone))
    table.refuse("time", times.is_null(), f"falls in a clock change in {zone}. Add its offset, such as -05:00.")
    return times.to_numpy()


def _epoch_ms(texts: "Series") -> "Series":
    # Plain digits only: a spreadsheet's 1.70671E+12 has lost its minutes.
    numbers = texts.cast(float, strict=False).set(~texts.str.contains(r"^\d{1,13}(\.\d*)?$").fill_null(False), None)
    return numbers.zip_with(numbers >= _LEAST_EPOCH_MS, numbers * SECOND_MS).round().cast(int)


def _formatted_ms(spelling: str, texts: "Series") -> "Series":
    return texts.str.to_datetime(spelling, time_unit="ms", strict=False, cache=False).cast(int)


def _utc_ms(wall_times: "Series", zone: str) -> "Series":
    import polars as pl

    if zone == "UTC" or (wall_times % DAY_MS == 0).all():
        return wall_times
    return (
        wall_times.cast(pl.Datetime("ms")).dt.replace_time_zone(zone, ambiguous="null", non_existent="null").cast(int)
    )


def _prices(table: _Table, name: str) -> Ints:
    import polars as pl

    prices = table.cells[name].cast(pl.Decimal(18, DECIMALS), strict=False).to_physical().cast(int)
    table.refuse(
        name,
        ~prices.is_between(1, MAX_PRICE * ONE).fill_null(False),
        f"is not a price from 0.00000001 to {MAX_PRICE:,}. Write a plain number such as 1234.5, or delete the line.",
    )
    return prices.to_numpy()


def _volumes(table: _Table) -> Floats:
    if "volume" not in table.cells or table.cells["volume"].is_null().all():
        return np.zeros(len(table.cells))
    volumes = table.cells["volume"].cast(float, strict=False)
    table.refuse(
        "volume",
        ~(volumes.is_finite() & (volumes >= 0)).fill_null(False),
        "is not a number of 0 or more. Write a plain number such as 1234.5, or 0 if it is not known.",
    )
    return volumes.to_numpy()

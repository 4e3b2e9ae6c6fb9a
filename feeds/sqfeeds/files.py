"""Bars from a file.

Reading has three steps, so that a new format or spelling touches only one: the file becomes a `_Table` of cells, each
column of cells becomes numbers, and the numbers become `Bars`. polars is imported late because it is slow to load.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sqfeeds.bars import LEAST_EPOCH_MS, PRICES, BadBar, Bars, Floats, Ints
from sqfeeds.calendars import NEW_YORK
from sqfeeds.errors import Invalid
from sqfeeds.fixed import DECIMALS, MAX_PRICE, ONE
from sqfeeds.symbols import is_crypto, normal_symbol
from sqfeeds.times import DAY_MS, LAST_MS, SECOND_MS

if TYPE_CHECKING:
    from polars import DataFrame, DataType, Series

_TimeReader = Callable[["Series"], "Series"]

_HEADINGS = {
    "time": ("time_ms", "time", "timestamp", "datetime", "date"),
    **{name: (name,) for name in PRICES},
    "volume": ("volume",),
}
_LIKE_VOLUME = re.compile(r"volume|(?<![a-z])vol(?![a-z])|^v$")
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S%.f")
_DATE_TIMES = [f"%Y-%m-%d{gap}{clock}" for clock in _CLOCKS for gap in "T "]
_LOCAL_FORMATS = [*_DATE_TIMES, "%Y-%m-%d"]
_ZONED_FORMATS = [*(start + zone for zone in ("Z", "+00:00", "%#z") for start in _DATE_TIMES), "%+"]
_FORMATS = [*_LOCAL_FORMATS, *_ZONED_FORMATS]
_DIGITS_OF_A_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d\d){0,3}(\.0*)?$"
_TIME_ADVICE = "Write times as 2024-01-31T14:30:00Z, as 2024-01-31, or in epoch seconds or milliseconds."


def read_bars(path: str | PathLike[str], *, symbol: str | None = None) -> Bars:
    """Read a CSV file whose header names time, open, high, low, close and, if it has one, volume.

    A date alone is UTC midnight. A time with no zone is New York's if `symbol` is a stock, and otherwise UTC.
    """
    zone = "UTC" if symbol is None or is_crypto(normal_symbol(symbol)) else NEW_YORK.key
    table = _read_csv(Path(path))
    times = _times(table, zone)
    prices = [_prices(table, name) for name in PRICES]
    order = slice(None, None, -1 if (np.diff(times) < 0).sum() * 2 >= len(times) else 1)
    try:
        return Bars.from_fixed(times[order], [column[order] for column in prices], _volumes(table)[order])
    except BadBar as bad:
        place, _ = table.locate(range(len(times))[order][bad.index], "time")
        raise Invalid(f"{place}: the bar {bad.cause}. Correct, move or delete that line.", "bad_bar") from None


@dataclass(frozen=True)
class _Table:
    """Cells under our own column names, as trimmed text or as numbers, with null for an empty one."""

    cells: "DataFrame"
    locate: Callable[[int, str], tuple[str, str]]
    """Gives a cell's file and line, and its text as it stands there."""

    def refuse(self, column: str, faults: "Series", problem: str) -> None:
        """Raise for the first row that is marked as a fault."""
        if len(rows := faults.arg_true()):
            place, text = self.locate(rows[0], column)
            raise Invalid(f"{place}: the {column} {text[:40]!r} {problem}", "bad_file")


def _read_csv(path: Path) -> _Table:
    import polars as pl

    text = _read_text(path)
    filled = ((line, cells) for line, cells in _records(path, text) if "".join(cells).strip())
    header_line, header = next(filled, (0, []))
    if not header:
        raise Invalid(f"{path} is empty. Export the bars again, or name another file.", "bad_file")
    # One column more than the header has, to catch a row that a stray comma has shifted.
    positions = {**_positions(header, f"{path}, line {header_line}"), "extra value": len(header)}
    numbers = {**dict.fromkeys(PRICES, _price_type()), "volume": pl.Float64(), "extra value": pl.Float64()}
    # Parsing numbers on the way in is twice as fast, but gives up at any padding or fault.
    for types in (numbers, {}):
        with suppress(pl.exceptions.PolarsError):
            cells = _csv_cells(text, header_line, positions, types)
            break
    else:
        raise _stray_quote(path, text)
    if cells.is_empty():
        raise Invalid(f"{path} has a header but no bars. Export it again over a longer period.", "bad_file")

    def locate(row: int, column: str) -> tuple[str, str]:
        below = (record for record in _records(path, text) if record[0] > header_line)
        line, texts = next(islice(below, cells["record"][row], None), (header_line, []))
        return f"{path}, line {line}", dict(enumerate(texts)).get(positions[column], "").strip()

    table = _Table(cells, locate)
    table.refuse("extra value", cells["extra value"].is_not_null(), "has no heading. Remove the line's stray comma.")
    return table


def _csv_cells(text: str, header_line: int, positions: dict[str, int], types: Mapping[str, "DataType"]) -> "DataFrame":
    """Return the rows that are not blank, each with its count from the header as `record`."""
    import polars as pl

    schema: dict[str, DataType] = {f"column_{at}": pl.String() for at in range(max(positions.values()) + 1)}
    columns = []
    for name, at in positions.items():
        schema[f"column_{at}"] = types.get(name, pl.String())
        cell = pl.col(f"column_{at}")
        columns.append((cell if name in types else cell.str.strip_chars().replace("", None)).alias(name))
    records = pl.scan_csv(
        text.encode(),
        has_header=False,
        skip_lines=header_line - 1,
        skip_rows_after_header=1,
        schema=schema,
        missing_columns="insert",
        truncate_ragged_lines=True,
    )
    cells = records.select(columns).with_row_index("record").collect()
    return cells.filter(pl.any_horizontal(pl.exclude("record").is_not_null())) if cells["time"].has_nulls() else cells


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
    if missing := [name for name in ("time", *PRICES) if name not in positions]:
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
    if all(part.str.contains(_DIGITS_OF_A_DATE).all() for part in (texts.head(100), texts)):
        table.refuse("time", texts.is_not_null(), f"could be a date or an epoch time. {_TIME_ADVICE}")
    times, local = _read_times(texts)
    in_range = times.is_between(LEAST_EPOCH_MS, LAST_MS, closed="left").fill_null(False)
    table.refuse("time", ~in_range, f"is not a time from 1970 to 2099. {_TIME_ADVICE}")
    # Where every time is midnight they are dates, which belong to no zone.
    if zone != "UTC" and (times.filter(local) % DAY_MS != 0).any():
        times = _utc_ms(times, zone).zip_with(local, times)
        table.refuse("time", times.is_null(), f"falls in a clock change in {zone}. Add its offset, such as -05:00.")
    return times.to_numpy()


def _read_times(texts: "Series") -> tuple["Series", "Series"]:
    """Return milliseconds from 1970, null where no reader knows the spelling, and which of them have no zone."""
    readers: list[tuple[_TimeReader, bool]] = [
        (_whole_epoch_ms, False),
        *((partial(_formatted_ms, spelling), spelling in _LOCAL_FORMATS) for spelling in _FORMATS),
        (_fractional_epoch_ms, False),
    ]
    # A reader is slow to fail on a whole column, so the first unread row chooses the next one.
    times = texts.clear(len(texts)).cast(int)
    local = times.is_not_null()
    while (row := times.is_null().arg_max()) is not None and times[row] is None:
        found = next((reader for reader in readers if not reader[0](texts.slice(row, 1)).has_nulls()), None)
        if found is None:
            break
        readers.remove(found)
        read, zoneless = found
        more = read(texts)
        local |= times.is_null() & more.is_not_null() & zoneless
        times = times.fill_null(more)
    return times, local


def _whole_epoch_ms(texts: "Series") -> "Series":
    return _epoch_ms(texts.cast(int, strict=False))


def _fractional_epoch_ms(texts: "Series") -> "Series":
    # No exponents: a spreadsheet's 1.70671E+12 has lost its minutes.
    return _epoch_ms(texts.str.extract(r"^(\d{1,13}\.\d*)$").cast(float)).round().cast(int)


def _epoch_ms(numbers: "Series") -> "Series":
    return numbers.zip_with(numbers >= LEAST_EPOCH_MS, numbers.clip(0) * SECOND_MS)


def _formatted_ms(spelling: str, texts: "Series") -> "Series":
    import polars as pl

    # As a query, which uses every core.
    times = pl.first().str.to_datetime(spelling, time_unit="ms", strict=False, cache=False).cast(int)
    return texts.to_frame().lazy().select(times).collect(engine="streaming").to_series()


def _utc_ms(wall_times: "Series", zone: str) -> "Series":
    import polars as pl

    return (
        wall_times.cast(pl.Datetime("ms")).dt.replace_time_zone(zone, ambiguous="null", non_existent="null").cast(int)
    )


def _price_type() -> "DataType":
    import polars as pl

    return pl.Decimal(18, DECIMALS)


def _prices(table: _Table, name: str) -> Ints:
    prices = table.cells[name].cast(_price_type(), strict=False).to_physical().cast(int)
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

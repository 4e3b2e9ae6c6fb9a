"""Each row's time in UTC, from a column that is typed, counted or spelled out."""

import re
import time
from typing import NamedTuple

import numpy as np
import polars as pl

from sqfeeds.bars import LEAST_EPOCH_MS, Ints
from sqfeeds.files import zones
from sqfeeds.files.cells import DATE, DAY_ZERO, GROUPED_EPOCH
from sqfeeds.files.columns import SAMPLE_ROWS
from sqfeeds.files.spelled import NOT_A_TIME, Readings, read_iso, read_spelled
from sqfeeds.files.table import Table
from sqfeeds.files.zones import Zone
from sqfeeds.symbols import is_crypto
from sqfeeds.times import DAY_MS, LAST_MS, MINUTE_MS, SECOND_MS

_DIGITS_OF_A_DATE = r"^((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)((?:[0-2]\d(?:[0-5]\d){0,2})?)(?:\.0*)?$"
_DAY, _MONTH, _YEAR = r"(0[1-9]|[12]\d|3[01])", r"(0[1-9]|1[0-2])", r"(19|20)?\d\d"
# Each without the zero that it may begin with, which a spreadsheet or a typed column drops.
_PACKED_DATES = (rf"\d?\d{_MONTH}{_DAY}", rf"({_DAY}|[1-9]){_MONTH}{_YEAR}", rf"({_MONTH}|[1-9]){_DAY}{_YEAR}")
_PACKED_CLOCK = r"([01]\d|2[0-3])([0-5]\d){1,2}(\.0*)?"
_YEAR_MS = 366 * DAY_MS
_CUT_BY_A_SPREADSHEET = r"^(\d[.,]?\d*[eE]\+?\d+|\d\d:\d\d[.,]\d|#+)$"  # 1.70671E+12, or 30:00.0 for 14:30:00.000
_SPREADSHEET_1970 = 25_569
_LEAST_EPOCH_SECONDS = 100_000_000  # 1973: fewer digits are likelier a date or a row's number


class Times(NamedTuple):
    ms: Ints
    zone: str | None = None
    are_dates: bool = False


def read_times(table: Table, symbol: str | None, asked: Zone | None) -> Times:
    readings = _readings(table, _stamps(table))
    if readings.ms.min() < 0 or readings.ms.max() >= LAST_MS:
        table.refuse_any(pl.Series((readings.ms < 0) | (readings.ms >= LAST_MS)), "time", NOT_A_TIME)
    unused = f" --tz {asked.name} was not needed." if asked else ""
    if not readings.is_local.any():
        table.notes.append(f"The times carry their own zone or are epoch times, so no zone was assumed.{unused}")
        return Times(readings.ms)
    is_stock = symbol is not None and not is_crypto(symbol)
    # Frames and spreadsheets write a date as its midnight, which a zone must not move to the day before.
    may_be_dates = not readings.has_clock or is_stock or not (asked or readings.zone)
    if may_be_dates and not any((part % DAY_MS).any() for part in (readings.ms[:2], readings.ms)):
        table.notes.append(f"Each date is that trading day, stamped 00:00 UTC.{unused}")
        return Times(readings.ms, are_dates=True)
    zone, reason = _zone(table, readings.zone, asked, symbol)
    table.notes.append(f"Times with no offset were read as {zone.name}, {reason}.")
    return Times(zones.to_utc(table, readings.ms, readings.is_local, zone), zone.name)


def _zone(table: Table, own: Zone | None, asked: Zone | None, symbol: str | None) -> tuple[Zone, str]:
    if asked and not own:
        return asked, "as --tz says"
    if named := own or zones.stated_by(table):
        return named, "as the file says"
    if symbol is None:
        return zones.UTC, "as no --symbol or --tz was given"
    zone, kind = (zones.UTC, "crypto") if is_crypto(symbol) else (zones.EXCHANGE, "a stock")
    return zone, f"as {symbol} is {kind}; --tz names another zone"


def _stamps(table: Table) -> pl.Series:
    """Return the time column, joined with the time of day where that has a column of its own."""
    stamps = table.cells["time"]
    if "clock" not in table.cells:
        return stamps
    dates, clocks = stamps.cast(pl.String), table.cells["clock"].cast(pl.String)
    table.refuse_any(clocks.is_null() | dates.is_null(), "time", NOT_A_TIME)
    if len(dates[0]) == 5:
        days = dates.str.extract(r"^(\d{5})$").cast(pl.Int32) - _SPREADSHEET_1970
        dates = days.cast(pl.Date).cast(pl.String).fill_null(dates)
    if ":" in dates[0]:
        dates = dates.str.replace(r"[ T]00?:00[:.0]*$", "")
    if "minute" in table.cells:
        clocks = clocks + ":" + table.cells["minute"].cast(pl.String).str.zfill(2)
    elif re.match(DAY_ZERO, clocks[0]):
        clocks = clocks.str.replace(DAY_ZERO, "")
    elif any(re.fullmatch(r"0[.,]\d{3,}", clock) for clock in clocks.head(SAMPLE_ROWS)):
        # A spreadsheet's time of day is a fraction of the day.
        seconds = (_counts(clocks) * (DAY_MS // SECOND_MS)).round().cast(pl.Int64, strict=False)
        clocks = (seconds * 10**9).cast(pl.Time, strict=False).cast(pl.String)
    elif clocks[0].isdigit():
        # A spreadsheet drops the zeros that 000500 begins with.
        width = int(clocks.str.len_bytes().to_numpy().max())
        clocks = clocks.str.zfill(width + width % 2)
    return dates + " " + clocks


def _readings(table: Table, stamps: pl.Series) -> Readings:
    kind, count = stamps.dtype, len(stamps)
    if stamps.has_nulls():
        table.refuse_any(stamps.is_null(), "time", NOT_A_TIME)
    if kind in (pl.Datetime, pl.Date):
        is_local = np.full(count, getattr(kind, "time_zone", None) is None)
        return Readings(stamps.dt.epoch("ms").to_numpy(writable=True), is_local, kind != pl.Date)
    if re.match(_DIGITS_OF_A_DATE, str(stamps[0])) and stamps.cast(pl.String).str.contains(_DIGITS_OF_A_DATE).all():
        spelled = stamps.cast(pl.String).str.replace(_DIGITS_OF_A_DATE, "${1} ${2}").str.strip_chars()
        return read_spelled(table, spelled, np.arange(count))
    is_counted = kind.is_numeric() or str(stamps[0]).isdigit()
    if is_counted and _are_packed_dates(stamps):
        problem = "looks like a date and a time, but could be in several orders. Write it as 2024-01-31 14:30."
        table.refuse(0, "time", problem, "ambiguous_date")
    if is_counted and (time_ms := _one_unit(stamps)) is not None:
        return Readings(time_ms, np.zeros(count, np.bool_))
    texts = stamps.cast(pl.String)
    if readings := read_iso(texts):
        return readings
    if DATE.match(texts[0]) and texts.cast(pl.Float64, strict=False).null_count() == count:
        return read_spelled(table, texts, np.arange(count))
    return _counted(table, texts)


def _are_packed_dates(stamps: pl.Series) -> bool:
    """Say whether counts are dates like 2401311430, which as epoch times would be off the minute or years ahead."""
    texts = [str(stamp).lstrip("0") for stamp in stamps.gather_every(len(stamps) // SAMPLE_ROWS + 1)]
    if not any(all(re.fullmatch(date + _PACKED_CLOCK, text) for text in texts) for date in _PACKED_DATES):
        return False
    time_ms = _one_unit(stamps)
    return time_ms is None or bool((time_ms % MINUTE_MS).any() or time_ms.max() > time.time() * SECOND_MS + _YEAR_MS)


def _one_unit(counts: pl.Series) -> Ints | None:
    """Return milliseconds, if every count is an epoch time in the same unit."""
    numbers = counts.cast(pl.Int64, strict=False).fill_null(0).to_numpy(writable=True)
    least, greatest = int(numbers.min()), int(numbers.max())
    for per_second in (1, 10**3, 10**6, 10**9):
        early = _LEAST_EPOCH_SECONDS * per_second
        # Times before 1973 look like those of a coarser unit, except that they count whole minutes.
        if early <= greatest < LAST_MS // SECOND_MS * per_second and (
            least >= early or (least > 0 and not (numbers[numbers < early] % (60 * per_second)).any())
        ):
            if per_second == 1:
                numbers *= SECOND_MS
            elif per_second > SECOND_MS:
                numbers //= per_second // SECOND_MS
            return numbers
    return None


def _counts(texts: pl.Series) -> pl.Series:
    """Return the texts that are numbers, as floats. One with an exponent has lost its last digits, so is left out."""
    text = pl.first()
    digits = pl.when(text.str.contains(GROUPED_EPOCH)).then(text.str.replace_all(r"\D", ""))
    plain = pl.when(text.str.contains(r"^\d+([.,]\d*)?$")).then(text.str.replace(",", ".", literal=True))
    return texts.to_frame().select(digits.otherwise(plain).cast(pl.Float64, strict=False)).to_series()


def _counted(table: Table, texts: pl.Series) -> Readings:
    """Read spreadsheet day numbers, or epoch times of any units among which some rows may be spelled out."""
    counts = _counts(texts).to_numpy()
    if ((counts >= _SPREADSHEET_1970) & (counts < _SPREADSHEET_1970 + LAST_MS // DAY_MS)).all():
        day_ms = np.rint((counts - _SPREADSHEET_1970) * (DAY_MS // SECOND_MS)).astype(np.int64) * SECOND_MS
        problem = "is a spreadsheet's day number that is no whole minute. Format the column as dates and save again."
        table.refuse_any(pl.Series(day_ms % MINUTE_MS != 0), "time", problem)
        table.notes.append("Times were read as a spreadsheet's day numbers, in which 45292 is 2024-01-01.")
        return Readings(day_ms, np.ones(len(texts), np.bool_), bool((day_ms % DAY_MS).any()))
    problem = "has lost digits to a spreadsheet. Export the file again, and do not save it from there."
    table.refuse_any(texts.str.contains(_CUT_BY_A_SPREADSHEET), "time", problem)
    # Each row has its own unit, as files that were joined across a change of unit do.
    scale = np.select([counts < LEAST_EPOCH_MS, counts < LAST_MS, counts < LAST_MS * 1e3], [1e3, 1, 1e-3], 1e-6)
    is_epoch = (counts * scale >= _LEAST_EPOCH_SECONDS * SECOND_MS) & (counts * scale < LAST_MS)
    time_ms = np.rint(np.where(is_epoch, counts * scale, 0)).astype(np.int64)
    readings = Readings(time_ms, np.zeros(len(texts), np.bool_))
    if len(rows := np.flatnonzero(~is_epoch)):
        spelled = read_spelled(table, texts.gather(rows), rows)
        readings.ms[rows], readings.is_local[rows] = spelled.ms, spelled.is_local
        return readings._replace(zone=spelled.zone)
    return readings

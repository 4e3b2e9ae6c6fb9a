"""Which rows are bars of the symbol, and their order."""

from typing import TypeVar

import numpy as np
import polars as pl

from sqfeeds.bars import PRICES, BadBar, Bars, Floats, Ints
from sqfeeds.errors import Invalid
from sqfeeds.files import tickers
from sqfeeds.files.cells import WHOLE_BAR, is_number, is_time, quoted
from sqfeeds.files.stamps import Times
from sqfeeds.files.table import EXTRA, Table
from sqfeeds.phrases import counted
from sqfeeds.times import DAY_MS, iso

_MOST_FOOTER_ROWS = 100

_Column = TypeVar("_Column", Ints, Floats)


def keep_bars(table: Table, symbol: str | None) -> None:
    """Drop a footer, rows with no prices, repeats of the header, and the rows of other symbols."""
    _refuse_unsplit_rows(table)
    _drop_footer(table)
    _drop_empty_rows(table)
    if all(table.cells[name].dtype == pl.String for name in PRICES):
        is_header = pl.all_horizontal(pl.col(name).eq_missing(table.columns.heading(name)) for name in PRICES)
        _drop(table, table.cells.select(is_header).to_series(), "repeating the header")
    if table.cells.is_empty():
        raise Invalid(f"{table.file} has no row with prices. Export it again over a longer period.", "bad_file")
    if EXTRA in table.cells:
        problem = "has no heading. Remove the line's stray separator, or put quotation marks around its numbers."
        table.refuse_any(table.cells[EXTRA].is_not_null(), EXTRA, problem)
    if "symbol" in table.cells:
        _keep_symbol(table, symbol)


def in_order(table: Table, times: Times, prices: list[Ints], volumes: Floats) -> Bars:
    """Return the bars oldest first, with identical repeats merged."""
    rows = _sorted_rows(table, times.ms, [*prices, volumes])
    time_ms, *prices = (_arranged(column, rows) for column in (times.ms, *prices))
    volumes = _arranged(volumes, rows)
    size_ms = DAY_MS if times.are_dates and len(time_ms) == 1 else None
    try:
        return Bars.adopt(time_ms, prices, volumes, size_ms=size_ms)
    except BadBar as bad:
        place, _ = table.row(int(np.arange(len(times.ms))[rows][bad.index]))
        advice = "" if table.columns.is_named else ", or add a header if the columns have another order"
        raise Invalid(f"{table.file}, {place}: the bar {bad.cause}. Correct or delete it{advice}.", "bad_bar") from None


def _arranged(column: _Column, rows: Ints | slice) -> _Column:
    """Rearrange a column in its own memory, as fresh memory costs more than the copying does."""
    kept = column[rows]
    column[: len(kept)] = kept
    return column[: len(kept)]


def _sorted_rows(table: Table, time_ms: Ints, values: list[Ints | Floats]) -> Ints | slice:
    if (time_ms[1:] > time_ms[:-1]).all():
        return slice(None)
    if (time_ms[1:] < time_ms[:-1]).all():
        return slice(None, None, -1)
    rows = time_ms.argsort(kind="stable")
    repeats = np.flatnonzero(np.diff(time_ms[rows]) == 0) + 1
    earlier, later = rows[repeats - 1], rows[repeats]
    if (differs := np.any([column[earlier] != column[later] for column in values], axis=0)).any():
        one, other = int(earlier[differs][0]), int(later[differs][0])
        advice = "Delete the wrong one, or correct its time."
        if 2 * differs.sum() >= len(rows) > 2:
            advice = "So do most rows. If a column tells them apart, name it symbol, or time for a time of day."
        raise Invalid(
            f"{table.file}, {table.row(one)[0]} and {table.row(other)[0]} give different bars for "
            f"{iso(time_ms[one])}. {advice}",
            "bad_bar",
        )
    if len(repeats):
        table.notes.append(f"Merged {counted(len(repeats), 'repeated row')}, the first at {iso(time_ms[later[0]])}.")
    if (time_ms[1:] > time_ms[:-1]).any() and (time_ms[1:] < time_ms[:-1]).any():
        table.notes.append("The rows were out of order, and were sorted by time.")
    return np.delete(rows, repeats)


def _refuse_unsplit_rows(table: Table) -> None:
    """A bar with another separator has no prices in their columns, and must not be skipped as if it had none."""
    for name in ("time", "symbol"):
        if table.cells["open"].has_nulls() and table.cells.schema.get(name) == pl.String:
            unsplit = pl.when(pl.col("open").is_null()).then(name).str.contains(WHOLE_BAR)
            problem = "holds a whole row. Separate its cells as in the other rows."
            table.refuse_any(table.cells.select(unsplit).to_series(), name, problem)


def _drop_footer(table: Table) -> None:
    if table.separator is None:
        return
    footer = []
    for row in reversed(table.cells.tail(_MOST_FOOTER_ROWS).select("time", *PRICES).rows()):
        time, *prices = ("" if cell is None else str(cell) for cell in row)
        is_labelled = bool(time) and not any(map(str.isdigit, time))  # such as Total
        if is_time(time) or (sum(map(is_number, prices)) >= 3 and not is_labelled):
            break
        footer.append(" ".join([time, *prices]).strip())
    if len(footer) < len(table.cells):
        table.cells = table.cells.head(len(table.cells) - len(footer))
        if texts := [text for text in footer if text]:
            table.notes.append(f"Skipped {counted(len(texts), 'line')} below the bars: {quoted(texts[-1], 60)}.")


def _drop_empty_rows(table: Table) -> None:
    first, *_, last = (table.cells[name] for name in sorted(PRICES, key=table.columns.positions.__getitem__))
    if not last.has_nulls() and not (last.dtype.is_float() and last.is_nan().any()):
        return
    table.cells = table.cells.fill_nan(None)
    no_price = {name: pl.col(name).is_null() for name in PRICES}
    if first.dtype == pl.String:
        # A remark such as Holiday or 0.24 Dividend stands where the prices would begin.
        no_price[first.name] |= pl.col(first.name).str.contains(r"\p{L}\p{Ll}{3}")
    empty = table.cells.select(pl.all_horizontal(*no_price.values())).to_series()
    _drop(table, empty, "with no prices")


def _drop(table: Table, unwanted: pl.Series, reason: str) -> None:
    if count := int(unwanted.sum()):
        table.cells = table.cells.filter(~unwanted)
        table.notes.append(f"Skipped {counted(count, 'row')} {reason}.")


def _keep_symbol(table: Table, symbol: str | None) -> None:
    symbols = table.cells["symbol"].cast(pl.String)
    held = [symbols[0]] if symbols.eq_missing(symbols[0]).all() else symbols.unique().to_list()
    held = sorted(each for each in held if each)
    if len(set(map(tickers.bare, held))) > 1:
        spellings = tickers.pick(table.file, held, symbol)
        table.refuse_any(symbols.is_null(), "symbol", "is empty, in a file of several symbols. Fill it in.")
        table.cells = table.cells.filter(symbols.is_in(spellings))
        table.notes.append(f"The file holds several symbols, and only the rows of {quoted(spellings[0])} were taken.")
    elif held and symbol and not tickers.matching(held, symbol):
        table.notes.append(f"The file names {quoted(held[0])}, and its bars were taken as those of {symbol}.")

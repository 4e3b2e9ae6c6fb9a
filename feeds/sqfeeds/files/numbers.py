"""Prices and volumes from cells, in one style of number for the whole file."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from sqfeeds.bars import PRICES, Floats, Ints
from sqfeeds.files.cells import CURRENCY, quoted
from sqfeeds.files.table import Table
from sqfeeds.fixed import DECIMALS, MAX_PRICE, ONE
from sqfeeds.phrases import counted

GREATEST_EXACT_FLOAT = 10_000_000  # up to here a float tells every 0.00000001 from the next

_GROUPING = {".": ",", ",": "."}
_SPACING = r"[ '’\xa0\u202f\u2009]"
_POWERS = {"k": "e3", "K": "e3", "m": "e6", "M": "e6", "b": "e9", "B": "e9", "T": "e12"}
_SCALES = {10**6: r"\b(millions?|mio|mn)\b|\(m\)", 10**3: r"\b(thousands?|1?,?000'?s?)\b|\(k\)"}
_CONTINENTAL_CURRENCY = r"(?:€|EUR|kr\.?|zł|Kč|₺)"
_STYLE_ROWS = 1_000
_CACHED_ROWS = 32_768  # few enough that the steps between a float and its units stay in the processor's cache


def read_numbers(table: Table) -> tuple[list[Ints], Floats]:
    """Return the open, high, low and close as whole numbers of 0.00000001, and the volume."""
    names = [*PRICES, *table.columns.volumes]
    cells = table.cells.select(names)
    texts = [name for name in names if cells[name].dtype == pl.String]
    if texts:
        cells, numbers = _read_texts(cells, texts, _decimal_mark(table, texts))
    else:
        numbers = cells.cast(pl.Float64, strict=False)
    prices = list(np.empty((len(PRICES), len(cells)), dtype=np.int64))
    for name, units in zip(PRICES, prices, strict=True):
        _fill_prices(units, table, numbers[name], cells[name])
    return prices, _volumes(table, numbers)


def shows_decimal_point(cells: Iterable[str]) -> bool:
    return any(map(re.compile(_proof_of(".")).search, cells))


def _proof_of(mark: str) -> str:
    """Match a number that makes sense only with this decimal mark, as 1.5, 0.123 and 1,234,567 do with a point."""
    point, group = f"[{mark}]", f"[{_GROUPING[mark]}]"
    return (
        rf"{point}(\d\d?(\D*$|[eE])|\d{{4}})|(^\D*0?|\d{{4}}|\d({group}|{_SPACING})\d{{3}}){point}\d"
        rf"|{group}\d{{2,3}}{group}\d{{3}}"
    )


def _decimal_mark(table: Table, names: list[str]) -> str:
    cells = table.cells.select(names)
    for rows in (cells.head(_STYLE_ROWS), cells):
        points, commas = (sum(rows.select(pl.all().str.contains(_proof_of(mark)).sum()).row(0)) for mark in ".,")
        if commas > points:
            table.notes.append("Numbers were read with a decimal comma.")
            return ","
        if points:
            return "."
    # Every mark now stands before exactly three digits.
    marks = "[.,]" if _may_group_with_points(table, cells) else ","
    for name in names:
        if name in PRICES or table.separator not in (",", None):
            problem = "could have a decimal mark or a thousands mark. Write one price with two or four decimals."
            table.refuse_any(cells[name].str.contains(rf"\d{marks}\d{{3}}"), name, problem)
    if any(cells.select(pl.all().str.contains(r"[.,]").any()).row(0)):
        table.notes.append("Numbers such as 1.234 were read with a decimal point, and 1,234 as thousands.")
    return "."


def _may_group_with_points(table: Table, cells: pl.DataFrame) -> bool:
    """Say whether anything suggests that 42.580 is a whole number. Without that, it is a price to three decimals."""
    prices = cells.select(pl.col(name) for name in PRICES if name in cells)

    def any_price(pattern: str) -> bool:
        return bool(prices.width) and any(prices.select(pl.all().str.contains(pattern).any()).row(0))

    has_dotted_dates = table.cells["time"].head(1).cast(pl.String).str.contains(r"^\d\d?\.\d\d?\.\d\d").any()
    return (
        table.separator == ";"
        or (table.separator != "," and has_dotted_dates)
        or any_price(rf"\d\s*{_CONTINENTAL_CURRENCY}$")
        or (any_price(r"^\D*\d{3}\D*$") and any_price(r"^\D*\d\.\d{3}"))  # 980, and then 1.020
    )


def _read_texts(cells: pl.DataFrame, names: list[str], mark: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the cells spelled plainly, and as floats. Each costlier spelling is tried only where one is needed."""
    plain = cells
    numbers = cells
    for respell in (_marked, _without_currency, _ungrouped):
        spelled = respell(pl.col(names), mark)
        if respell is not _ungrouped:
            trial = cells.head(_STYLE_ROWS)
            if _unread(trial, trial.select(spelled.cast(pl.Float64, strict=False)), names) == names:
                continue
        plain = plain.with_columns(cells.lazy().select(spelled).collect(engine="streaming"))
        numbers = plain.lazy().select(pl.all().cast(pl.Float64, strict=False)).collect()
        if not (names := _unread(cells, numbers, names)):
            break
    return plain, numbers


def _unread(cells: pl.DataFrame, numbers: pl.DataFrame, names: list[str]) -> list[str]:
    return [name for name in names if numbers[name].null_count() > cells[name].null_count()]


def _marked(text: pl.Expr, mark: str) -> pl.Expr:
    if mark == ".":
        return text
    return pl.when(~text.str.contains(".", literal=True)).then(text.str.replace(",", ".", literal=True))


def _without_currency(text: pl.Expr, mark: str) -> pl.Expr:
    return _marked(text.str.strip_chars("$€£¥ \xa0"), mark)


def _ungrouped(text: pl.Expr, mark: str) -> pl.Expr:
    group = f"([{_GROUPING[mark]}]|{_SPACING})"
    whole = rf"(\d*|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    number = rf"^[-+]?{CURRENCY}?\s*{whole}([{mark}]\d*)?([eE][-+]?\d+|\s?[{''.join(_POWERS)}])?\s*{CURRENCY}?$"
    spaces = dict.fromkeys(" '’\xa0\u202f\u2009", "")
    swaps = {_GROUPING[mark]: "", mark: ".", **spaces, **_POWERS}
    return pl.when(text.str.contains(number)).then(text.str.replace_all(CURRENCY, "").str.replace_many(swaps))


def _fill_prices(units: Ints, table: Table, numbers: pl.Series, cells: pl.Series) -> None:
    start, greatest = 0, 0.0
    for chunk in numbers.get_chunks():
        for offset in range(0, len(chunk), _CACHED_ROWS):
            floats = chunk.slice(offset, _CACHED_ROWS).to_numpy()
            greatest = max(floats.max(), greatest)
            if not (floats.min() > 0.5 / ONE and greatest <= MAX_PRICE):
                table.refuse(
                    start + int(np.argmin((floats > 0.5 / ONE) & (floats <= MAX_PRICE))),
                    numbers.name,
                    f"is not a price from 0.00000001 to {MAX_PRICE:,}. Write it like the others, or delete its row.",
                )
            np.rint(floats * ONE, out=units[start : start + len(floats)], casting="unsafe")
            start += len(floats)
    if greatest > GREATEST_EXACT_FLOAT:
        exact = cells.cast(pl.String).cast(pl.Decimal(18, DECIMALS), strict=False).to_physical().cast(pl.Int64)
        units[:] = exact.fill_null(pl.Series(units)).to_numpy()


def _volumes(table: Table, numbers: pl.DataFrame) -> Floats:
    names = table.columns.volumes
    filled = [name for name in names if (numbers[name].fill_nan(None) != 0).any()] if len(names) > 1 else names
    if not names:
        table.notes.append("The file has no volume column, so every volume is 0.")
        return np.zeros(len(numbers))
    in_units = (name for name in filled if not any(_is_turnover(numbers, name, other) for other in filled))
    name = next(in_units, names[0])
    heading = table.columns.heading(name)
    if others := [quoted(table.columns.heading(other)) for other in names if other != name]:
        table.notes.append(f"The volume is the column {quoted(heading)}, not {' or '.join(others)}.")
    elif re.sub(r"\W|column \d+", "", heading.lower()) not in ("", "v", "vol", "volume"):
        table.notes.append(f"The volume is the column {quoted(heading)}.")
    volumes = numbers[name].to_numpy(writable=True)
    if not (volumes.min() >= 0 and volumes.max() < np.inf):
        _fill_unknown(table, name, volumes)
    if scale := next((scale for scale, unit in _SCALES.items() if re.search(unit, heading, re.I)), None):
        table.notes.append(f"Volumes were multiplied by {scale:,}, as their heading says.")
        np.round(volumes * scale, 2, out=volumes)
    return volumes


def _fill_unknown(table: Table, name: str, volumes: Floats) -> None:
    cells = table.cells[name]
    unknown = (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_null().to_numpy()
    unknown = unknown | (volumes == -1).all()  # how some brokers mark prices that have no volume
    volumes[unknown] = 0
    problem = "is not a number of 0 or more. Write it like the other numbers, or write 0 if it is not known."
    table.refuse_any(pl.Series(~(np.isfinite(volumes) & (volumes >= 0))), name, problem)
    if unknown.all():
        table.notes.append("The volume column is empty, so every volume is 0.")
        return
    if len(table.row(first := int(unknown.argmax()))[1]) < len(table.columns.headings):
        table.refuse(first, name, "is missing, as the line is cut short. Complete it, or delete it.")
    table.notes.append(f"The volume is empty in {counted(int(unknown.sum()), 'row')}, and was taken as 0.")


def _is_turnover(numbers: pl.DataFrame, name: str, other: str) -> bool:
    """Say whether one volume is the other's worth in money."""
    if name == other:
        return False
    rows = numbers.gather_every(len(numbers) // _STYLE_ROWS + 1).filter(pl.col(name) > 0, pl.col(other) > 0)
    ratio, price = (pl.col(name) / pl.col(other)).log(), pl.col("close").log()
    miss, reverse_miss = rows.select(a=(ratio - price).abs().median(), b=(ratio + price).abs().median()).row(0)
    return miss is not None and bool(miss < min(0.2, reverse_miss))

"""A table from a Parquet file."""

import re
from pathlib import Path

import polars as pl

from sqfeeds.errors import Invalid
from sqfeeds.files.cells import quoted
from sqfeeds.files.columns import SAMPLE_ROWS, by_name, by_position
from sqfeeds.files.table import POLARS_FAILURES, RECORD, Table

_NUMBERED = re.compile(r"(column_?|f)?\d+")
_TWO_LEVELS = re.compile(r"\('([^']*)', '([^']*)'\)")  # how pandas names a column under two header rows


def read_table(file: str, source: Path | bytes, symbol: str | None) -> Table:
    try:
        return _table(file, pl.scan_parquet(source, glob=False, hive_partitioning=False), symbol)
    except POLARS_FAILURES as error:
        cause = quoted(str(error).partition("\n")[0], 100)
        raise Invalid(f"{file} is not readable Parquet: {cause}. Download or export it again.", "bad_file") from None


def _table(file: str, stored: pl.LazyFrame, symbol: str | None) -> Table:
    schema = stored.collect_schema()
    frame = stored.select(_readable(pl.nth(at), kind).alias(str(at)) for at, kind in enumerate(schema.dtypes()))

    def texts(first: int, count: int) -> list[list[str]]:
        rows = frame.slice(first, count).select(pl.all().cast(pl.String).fill_null("")).collect().rows()
        return [[cell.strip() for cell in row] for row in rows]

    if not (sample := texts(0, SAMPLE_ROWS)):
        raise Invalid(f"{file} has no bars. Export it again over a longer period.", "bad_file")
    headings = [_TWO_LEVELS.sub(r"\1 \2", name).strip() for name in schema]
    columns = by_position(sample) if all(map(_NUMBERED.fullmatch, headings)) else None
    columns = columns or by_name(file, headings, [], sample, symbol)
    cells = frame.select(pl.col(str(at)).alias(name) for name, at in columns.positions.items()).collect()
    return Table(file, cells.with_row_index(RECORD), columns, lambda row: (f"row {row + 1}", texts(row, 1)[0]))


def _readable(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind.is_nested() or kind == pl.Binary:
        return pl.when(column.is_not_null()).then(pl.lit(str(kind)))
    if kind == pl.Duration:
        return column.dt.total_nanoseconds().cast(pl.Time, strict=False)
    if kind == pl.Float32:
        # Through its shortest spelling, so that 100.1 does not become 100.09999847.
        return column.cast(pl.String).cast(pl.Float64)
    return column if kind.is_numeric() or kind.is_temporal() else column.cast(pl.String)

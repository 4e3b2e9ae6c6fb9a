"""A table from delimited text.

polars splits the file, and parses plain numbers on the way in where it can, which is twice as fast. The standard
library's reader is slower but takes looser quoting and counts lines, so it reads what polars cannot and names faults.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import TextIO

import polars as pl

from sqfeeds.bars import PRICES
from sqfeeds.errors import Invalid
from sqfeeds.files.cells import NO_VALUE
from sqfeeds.files.layout import Layout, find_layout
from sqfeeds.files.numbers import GREATEST_EXACT_FLOAT, shows_decimal_point
from sqfeeds.files.table import EXTRA, POLARS_FAILURES, RECORD, Table

_HEAD_CHARACTERS = 100_000
_PLAIN_NUMBER = re.compile(r"[\d.]+([eE][-+]?\d+)?")
_EPOCH = re.compile(r"\d{9,19}")
_BLOCK_BYTES = 2**16
_BATCH_ROWS = 50_000

_Types = dict[str, type[pl.DataType]]


def read_table(file: str, source: Path | bytes, symbol: str | None) -> Table:
    with _text(source) as text:
        head = text.read(_HEAD_CHARACTERS)
    if "\0" in head:
        raise Invalid(f"{file} is neither UTF-8 text nor Parquet. Save it as CSV UTF-8.", "bad_file")
    lines = head.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    is_cut = len(head) == _HEAD_CHARACTERS and len(lines) > 1
    layout = find_layout(file, lines[:-1] if is_cut else lines, symbol)
    # One column more than the header has, to catch a row that a stray separator has shifted.
    layout.columns.positions[EXTRA] = len(layout.columns.headings)

    def locate(record: int) -> tuple[str, list[str]]:
        line, cells = next(islice(_records(file, source, layout), record, None), (layout.lines_above + 1, []))
        return f"line {line}", cells

    cells = None if _is_loose(head, layout.separator) else _split_quickly(source, layout)
    if cells is None:
        cells = pl.concat(_split_loosely(file, source, layout))
    return Table(file, cells.with_row_index(RECORD), layout.columns, locate, layout.separator)


def _text(source: Path | bytes) -> TextIO:
    binary = source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
    return io.TextIOWrapper(binary, encoding="utf-8-sig", errors="replace", newline="")


def _is_loose(head: str, separator: str) -> bool:
    """Say whether the text has what polars misreads: aligned columns, CR alone, or a space before a quoted cell."""
    return separator == " " or any(re.search(sign, head) for sign in (r"\r[^\n]", rf'{re.escape(separator)} +"'))


def _split_quickly(source: Path | bytes, layout: Layout) -> pl.DataFrame | None:
    # An open quotation mark in a column that is not read would swallow the rows below it unseen.
    if len(layout.columns.positions) <= len(layout.columns.headings) and _count_quotes(source) % 2:
        return None
    with suppress(*POLARS_FAILURES):
        if types := _plain_types(layout):
            cells = _scan(source, layout, types)
            if not (cells["high"] > GREATEST_EXACT_FLOAT).any():
                return cells
    with suppress(*POLARS_FAILURES):
        return _scan(source, layout, {})
    return None


def _count_quotes(source: Path | bytes) -> int:
    if isinstance(source, bytes):
        return source.count(b'"')
    with source.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        # Finding that there are none is much quicker than counting them.
        blocks = iter(partial(file.read, _BLOCK_BYTES), b"") if content.find(b'"') >= 0 else ()
        return sum(block.count(b'"') for block in blocks)


def _plain_types(layout: Layout) -> _Types:
    """Return the types of the columns, if the first rows hold only numbers that can be read in one way."""
    positions = layout.columns.positions

    def cells(*names: str) -> list[str]:
        found = (row[positions[name]] for row in layout.sample for name in names if positions[name] < len(row))
        return [cell for cell in found if cell not in NO_VALUE]

    names = [*PRICES, *layout.columns.volumes]
    numbers = cells(*names)
    are_whole = layout.separator == "," and all(map(str.isdigit, numbers))
    if not all(map(_PLAIN_NUMBER.fullmatch, numbers)) or not (are_whole or shows_decimal_point(numbers)):
        return {}
    types: _Types = {**dict.fromkeys(names, pl.Float64), EXTRA: pl.Boolean}
    return types | {"time": pl.Int64} if all(map(_EPOCH.fullmatch, cells("time"))) else types


def _scan(source: Path | bytes, layout: Layout, types: _Types) -> pl.DataFrame:
    positions = layout.columns.positions
    kinds = {positions[name]: kind for name, kind in types.items()}
    sampled = {row[at] for row in layout.sample for at in kinds if at < len(row)}
    records = pl.scan_csv(
        source,
        glob=False,
        encoding="utf8-lossy",
        has_header=False,
        separator=layout.separator,
        skip_lines=layout.lines_above,
        schema={f"column_{at}": kinds.get(at, pl.String) for at in range(positions[EXTRA] + 1)},
        null_values=sorted(sampled.intersection(NO_VALUE) - {""}) or None,
        missing_columns="insert",
        truncate_ragged_lines=True,
    )
    return records.select(pl.nth(at).alias(name) for name, at in positions.items()).collect()


def _split_loosely(file: str, source: Path | bytes, layout: Layout) -> Iterator[pl.DataFrame]:
    positions = layout.columns.positions
    records = _records(file, source, layout)
    while batch := [cells for _, cells in islice(records, _BATCH_ROWS)]:
        columns = {name: [row[at] if at < len(row) else None for row in batch] for name, at in positions.items()}
        yield pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def _records(file: str, source: Path | bytes, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Yield each record from the first bar on, with the line that it starts on."""
    with _text(source) as text:
        # The added blank line is a record of its own unless a quotation mark is still open.
        lines = chain(islice(text, layout.lines_above, None), ["\n"])
        reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
        line = following = layout.lines_above + 1
        with suppress(csv.Error):
            for cells in reader:
                line, following = following, layout.lines_above + reader.line_num + 1
                yield line, cells
            if not cells:
                return
            following = line
    raise Invalid(f"{file}, line {following} is not well-formed CSV. Pair or remove its quotation marks.", "bad_file")

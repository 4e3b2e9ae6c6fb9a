"""A file's cells under our own column names, with the way back from a cell to its line."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import polars as pl

from sqfeeds.errors import Invalid
from sqfeeds.files.cells import NO_VALUE, NOT_UTF8, PADDING, is_time, quoted
from sqfeeds.files.columns import Columns

RECORD = "record"
EXTRA = "extra value"
# Some damage, such as a quotation mark alone where a number should be, makes polars panic.
POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


@dataclass
class Table:
    """Each column is typed or is trimmed text, with null for no value. `RECORD` counts the rows as they were read."""

    file: str
    cells: pl.DataFrame
    columns: Columns
    locate: Callable[[int], tuple[str, list[str]]]
    """Gives a record's place, such as `line 7`, and its cells as they stand there. Slow, so only for faults."""
    separator: str | None = None

    def __post_init__(self) -> None:
        if texts := [name for name, kind in self.cells.schema.items() if kind == pl.String and not self._is_trim(name)]:
            text = pl.col(texts).str.strip_chars(PADDING)
            self.cells = self.cells.lazy().with_columns(pl.when(~text.is_in(NO_VALUE)).then(text)).collect()

    def _is_trim(self, name: str) -> bool:
        """Say whether a column is times of one width, which need no trimming."""
        texts = self.cells[name]
        if name != "time" or not is_time(first := str(texts.first())) or first != first.strip(PADDING):
            return False
        return bool((texts.str.len_bytes() == len(first)).all())

    @property
    def notes(self) -> list[str]:
        return self.columns.notes

    def row(self, row: int) -> tuple[str, list[str]]:
        return self.locate(self.cells[RECORD][row])

    def cell(self, row: int, column: str) -> str:
        """Name a cell, as in `line 7: the close 'x'`."""
        place, cells = self.row(row)
        parts = [column, "clock", "minute"] if column == "time" else [column]
        found = [self.columns.positions[part] for part in parts if part in self.columns.positions]
        text = " ".join(cells[at].strip() for at in found if at < len(cells))
        return f"{place}: the {column.rstrip('+')} {quoted(text)}"

    def refuse(self, row: int, column: str, problem: str, code: str = "bad_file") -> NoReturn:
        cell = self.cell(row, column)
        advice = NOT_UTF8 * ("\ufffd" in cell)
        raise Invalid(f"{self.file}, {cell} {problem}{advice}", code)

    def refuse_any(self, faults: pl.Series, column: str, problem: str) -> None:
        if faults.any():
            self.refuse(faults.arg_true()[0], column, problem)

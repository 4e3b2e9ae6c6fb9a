"""The top of a text file: its separator, its titles, its header and where its bars begin."""

import csv
import re
from dataclasses import dataclass

from sqfeeds.bars import PRICES
from sqfeeds.errors import Invalid
from sqfeeds.files.cells import PADDING, WHOLE_BAR, is_clock, is_number, is_spelled_time, is_time, quoted
from sqfeeds.files.columns import SAMPLE_ROWS, Columns, by_name, by_position
from sqfeeds.files.headings import meaning
from sqfeeds.phrases import counted

SEPARATORS = "\t;|, "  # a comma or a space may also stand inside a cell, so they are tried last

_MOST_TITLE_LINES = 200
_STATED_ZONE = re.compile(r"(?:time(?:stamp)?s (?:are in|are(?= (?-i:[A-Z]))|in)|time ?zone)[ \t:;,=|\"]+(.+)", re.I)


@dataclass(frozen=True)
class Layout:
    separator: str
    lines_above: int
    """How many lines stand above the first bar."""
    columns: Columns
    sample: list[list[str]]


def find_layout(file: str, lines: list[str], symbol: str | None) -> Layout:
    """Work out a file's layout from its first lines."""
    if not any(line.strip(PADDING + SEPARATORS) for line in lines):
        raise Invalid(f"{file} is empty. Export the bars again, or name another file.", "bad_file")
    best = (0, next(at for at, line in enumerate(lines) if line.strip(PADDING + SEPARATORS)), ",")
    for at, line in enumerate(lines[:_MOST_TITLE_LINES]):
        splits = {separator: _split(line, separator) for separator in SEPARATORS if separator in line}
        if bar := next((separator for separator, cells in splits.items() if by_position([cells])), None):
            above = _split(lines[at - 1], bar) if at else []
            if best[0] >= 2:
                break
            if sum(bool(cell) and not is_number(cell) for cell in above) >= max(len(splits[bar]) - 1, 5):
                best = (0, at - 1, bar)  # a header in words that we do not know, so the order cannot be trusted
                break
            if columns := by_position(_sample(lines[at:], bar)):
                # A first bar with a mistyped time must not pass for a title.
                first = at - (len(above) == len(splits[bar]) and _is_damaged_bar(lines[at - 1]))
                return _layout(lines, first, first, bar, columns)
        for separator, cells in splits.items():
            names = {meaning(cell).name for cell in cells} - {""}
            # A sentence that lists the columns is no header, so a line split at spaces must be mostly headings.
            score = len(names & {"time", *PRICES}) * (separator != " " or 2 * len(names) > len(cells))
            if score > best[0] or (score == best[0] > 1 and at > best[1]):
                best = (score, at, separator)
    return _below_header(file, lines, best[1], best[2], symbol)


def _below_header(file: str, lines: list[str], header: int, separator: str, symbol: str | None) -> Layout:
    headings = _split(lines[header], separator)
    if len(headings) == 1 and headings[0].count(",") + headings[0].count(";") >= len(PRICES):
        raise Invalid(
            f"{file}, line {header + 1}: the whole line is one quoted cell. Remove the quotation marks around each "
            "line, or split the sheet's text into columns before saving it.",
            "bad_file",
        )
    first = header + 1
    while first < len(lines) and not _has_values(lines[first], separator):
        first += 1
    beside = [at for at in (header + 1, header - 1) if 0 <= at < first]
    rows = (_split(lines[at], separator) for at in beside)
    labels = next((row for row in rows if len(row) > 4 and row[1] and row.count(row[1]) >= len(PRICES)), [])
    sample = _sample(lines[first:], separator)
    while len(headings) > 1 and not headings[-1] and not (sample and any(sample[0][len(headings) - 1 :])):
        headings.pop()
    if sample and sum(map(is_number, headings[len(sample[0]) :])) >= len(PRICES):
        raise Invalid(f"{file}, line {header + 1}: a bar has run on from the header. Start a line for it.", "bad_file")
    headings = _aligned(headings, sample)
    columns = by_name(f"{file}, line {header + 1}", headings, labels, sample, symbol)
    if not sample:
        raise Invalid(f"{file} has a header but no bars. Export it again over a longer period.", "bad_file")
    return _layout(lines, header, first, separator, columns)


def _has_values(line: str, separator: str) -> bool:
    return _is_damaged_bar(line) or any(is_number(cell) or is_time(cell) for cell in _split(line, separator))


def _is_damaged_bar(line: str) -> bool:
    """Say whether a line has a year and four prices, which a frame's numbered header has not."""
    return bool(re.search(rf"\d{{4}}.*?(?:{WHOLE_BAR})", line[:200]))


def _aligned(headings: list[str], sample: list[list[str]]) -> list[str]:
    """Add the headings that longer rows lack: over R's row names, or over a time that a space split from its date."""
    if not sample or len(first := sample[0]) <= len(headings):
        return headings
    names = [meaning(heading).name for heading in headings]
    if "time" not in names and is_spelled_time(first[0]):
        return _aligned(["date", *headings], sample)
    if names.count("time") != 1:
        return headings
    at = names.index("time")
    if is_time(first[at]) and is_clock(first[at + 1]) and not is_number(first[at + 1]):
        return [*headings[: at + 1], "time", *headings[at + 1 :]]
    if at <= 1 and first[0].isdigit() and is_time(first[at + 1]) and not is_time(first[at]):
        return _aligned(["", *headings], sample)
    return headings


def _layout(lines: list[str], header: int, first: int, separator: str, columns: Columns) -> Layout:
    titles = [
        text for at, line in enumerate(lines[:first]) if at != header and (text := line.strip(PADDING + separator))
    ]
    if titles:
        columns.notes.insert(0, f"Skipped {counted(len(titles), 'line')} above the bars: {quoted(titles[0], 60)}.")
    if stated := _STATED_ZONE.search("\n".join(titles)):
        columns.stated_zone = stated[1]
    return Layout(separator, first, columns, _sample(lines[first:], separator))


def _sample(lines: list[str], separator: str) -> list[list[str]]:
    return [cells for line in lines[:SAMPLE_ROWS] if any(cells := _split(line, separator))]


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip(PADDING) for cell in cells]

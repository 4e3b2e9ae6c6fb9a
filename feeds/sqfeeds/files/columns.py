"""Which of a file's columns hold the time, the prices, the volume and the symbol."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sqfeeds.bars import PRICES
from sqfeeds.errors import Invalid
from sqfeeds.files import tickers
from sqfeeds.files.cells import (
    DATE,
    NO_VALUE,
    NOT_UTF8,
    is_clock,
    is_number,
    is_spelled_time,
    is_time,
    quoted,
    rough_number,
)
from sqfeeds.files.headings import Meaning, meaning

Rows = Sequence[Sequence[str]]

SAMPLE_ROWS = 50
_MOST_VOLUMES = 4
_NOT_THE_OPEN = re.compile("close|end|last|high|low|expir|updated", re.I)
_NOT_THE_VOLUME = re.compile(r"quote|\b(bid|ask|cum)")
_NOT_A_COUNTED_CLOCK = re.compile(r"\W*(day|period|minute|t)\W*", re.I)  # a weekday, a bar's length or its number
_STILL_THE_PRICE = re.compile("$|adj|day|daily|today")
_QUOTE_SIDES = ("mid", "bid", "ask")


@dataclass
class Columns:
    """Where our columns stand. A time of day of its own is `clock`, and rival volumes are `volume+` and so on."""

    headings: Sequence[str]
    positions: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    stated_zone: str = ""
    is_named: bool = True

    @property
    def volumes(self) -> list[str]:
        return [name for name in self.positions if name.startswith("volume")]

    def heading(self, name: str) -> str:
        return self.headings[self.positions[name]]

    def take(self, name: str, at: int, rivals: Sequence[int] = ()) -> None:
        self.positions[name] = at
        if others := [quoted(self.headings[other]) for other in rivals if other != at][:3]:
            self.notes.append(f"The {name} is the column {quoted(self.headings[at])}, not {' or '.join(others)}.")


def by_name(place: str, headings: Sequence[str], labels: Sequence[str], sample: Rows, symbol: str | None) -> Columns:
    """Find the columns from a header. `labels` is a second header row, which may give each column's symbol."""
    # In a short file, a footer would otherwise outvote the bars on what a column holds.
    sample = [row for row in sample if sum(map(is_number, row)) >= len(PRICES)] or sample
    columns = Columns(headings)
    meanings = _one_series(place, columns, labels, symbol)
    found: dict[str, list[int]] = {}
    for at in sorted(range(len(headings)), key=lambda at: meanings[at].rank):
        found.setdefault(meanings[at].name, []).append(at)
    _take_time(columns, found.get("time", []), sample)
    for name in PRICES:
        rivals = [at for at in found.get(name, []) if at not in columns.positions.values()]
        if not rivals or not _STILL_THE_PRICE.match(meanings[rivals[0]].qualifier):
            continue
        best, *others = rivals
        if any(meanings[at] == meanings[best] and _values(sample, at) != _values(sample, best) for at in others):
            raise Invalid(f"{place}: more than one column is named {quoted(headings[best])}. Keep one.", "bad_file")
        columns.take(name, best, rivals)
        if not others and name not in headings[best].lower() and len(headings[best]) > 1:
            columns.notes.append(f"The {name} is the column {quoted(headings[best])}.")
        elif not others and meanings[best].qualifier.startswith("adj"):
            columns.notes.append(f"The only {name} is the adjusted one, {quoted(headings[best])}.")
    if missing := [name for name in ("time", *PRICES) if name not in columns.positions]:
        raise Invalid(
            f"{place}: the header {quoted(','.join(headings), 80)} has no {' or '.join(missing)} column. "
            "Name the columns time, open, high, low, close and volume." + NOT_UTF8 * ("\ufffd" in "".join(headings)),
            "missing_column",
        )
    _take_volumes(columns, {at: meanings[at].qualifier for at in found.get("volume", [])})
    if "symbol" in found:
        # A ticker says more than an exchange's number for it.
        columns.positions["symbol"] = min(found["symbol"], key=lambda at: _mostly(str.isdigit, sample, at))
    if "zone" in found:
        columns.positions["zone"] = found["zone"][0]
    return columns


def by_position(sample: Rows) -> Columns | None:
    """Take the columns of a file with no header in the usual order, if its first row has the look of a bar."""
    first = sample[0]
    start = next((at for at, cell in enumerate(first[:3]) if is_time(cell)), None)
    if start is None:
        return None
    after = [*first[start + 1 :], ""]
    # A time of day such as 930 passes for a price, except that the bar then begins one cell later.
    is_priced = is_number(after[0]) and (_is_bar(after[:4]) or not _is_bar(after[1:5]))
    has_clock = bool(DATE.fullmatch(first[start])) and is_clock(after[0]) and not is_priced
    if sum(map(is_number, after[has_clock : has_clock + 4])) < 3:
        return None
    width = max(len(row) for row in sample[:2]) if len(sample) < 3 else sorted(map(len, sample))[len(sample) // 2]
    names = ["time", *["clock"] * has_clock, *PRICES, "volume"][: max(width - start, 5 + has_clock)]
    columns = Columns([f"column {at + 1}" for at in range(max(width, start + len(names)))], is_named=False)
    columns.positions = {name: at for at, name in enumerate(names, start)}
    if start and not is_number(first[0]):
        columns.positions["symbol"] = 0
    order = ", ".join(names).replace("time, clock", "date, time")
    while (at := columns.positions.get("volume")) and _is_another_price(sample, columns.positions, at + 1 < width):
        columns.positions["volume"] += 1
        order = order.replace("volume", "another price, volume")
        if at + 1 >= width:
            del columns.positions["volume"]
            order = order.removesuffix(", volume")
    columns.notes.append(f"The file has no header, so its columns were taken as {order}.")
    return columns


def _is_another_price(sample: Rows, positions: dict[str, int], is_followed: bool) -> bool:
    """Say whether the would-be volume keeps within each bar, as an average does, or is the close adjusted."""
    places = [positions[name] for name in ("high", "low", "close", "volume")]
    rows = [[rough_number(row[at]) for at in places] for row in sample if len(row) > places[-1]]
    rows = [row for row in rows if all(number > 0 for number in row[:3]) and row[3] >= 0]
    if len({row[3] for row in rows}) < 2 or not all(row[3] for row in rows):
        return False
    if is_followed and all(low <= other <= high for high, low, _, other in rows):
        return True
    # Between dividends and splits, an adjusted close makes each of the close's moves.
    moves = [(now[2] / was[2] - 1, now[3] / was[3] - 1) for was, now in pairwise(rows) if now[2] != was[2]]
    return 3 * sum(abs(other - own) <= abs(own) / 4 for own, other in moves) > 2 * len(moves)


def _is_bar(cells: Sequence[str]) -> bool:
    if len(cells) != len(PRICES):
        return False
    open, high, low, close = map(rough_number, cells)
    return low <= open <= high and low <= close <= high


def _take_volumes(columns: Columns, qualifiers: dict[int, str]) -> None:
    """Keep the rivals, best first, as only their numbers can settle which is the volume."""
    volumes = [at for at in qualifiers if not _NOT_THE_VOLUME.search(qualifiers[at])] or list(qualifiers)
    for count, at in enumerate(sorted(volumes, key=lambda at: "tick" in qualifiers[at])[:_MOST_VOLUMES]):
        columns.positions["volume" + "+" * count] = at


def _one_series(place: str, columns: Columns, labels: Sequence[str], symbol: str | None) -> list[Meaning]:
    """Return each heading's meaning. Where whole sets of prices stand side by side, only one set keeps its own."""
    meanings = list(map(meaning, columns.headings))
    owners = [(labels[at] if at < len(labels) else "") or each.qualifier for at, each in enumerate(meanings)]
    names: dict[str, set[str]] = {}
    for owner, each in zip(owners, meanings, strict=True):
        names.setdefault(owner, set()).add(each.name)
    whole = [owner for owner in names if names[owner] >= set(PRICES)]
    if not whole or "" in whole:
        return meanings
    chosen = next((side for side in _QUOTE_SIDES if side in whole), whole[0])
    if len(whole) > 1:
        chosen = chosen if chosen in _QUOTE_SIDES else tickers.pick(place, whole, symbol)[0]
        columns.notes.append(f"The file has {len(whole)} sets of prices, and those of {quoted(chosen)} were taken.")
    for at, (owner, each) in enumerate(zip(owners, meanings, strict=True)):
        if owner == chosen == each.qualifier:
            meanings[at] = Meaning(each.name)
        elif owner != chosen and each.name != "time" and (owner in whole or each.name in PRICES):
            meanings[at] = Meaning("")
    return meanings


def _take_time(columns: Columns, named: list[int], sample: Rows) -> None:
    headings = columns.headings
    stamps = [at for at in named if _mostly(is_time, sample, at)]
    if not stamps and (stamps := _unnamed_times(headings, sample)) and headings[stamps[0]]:
        columns.notes.append(f"The time is the column {quoted(headings[stamps[0]])}, which holds dates.")
    if not (candidates := stamps or named):
        return
    if not (_mostly(_is_whole_day, sample, candidates[0]) and _take_clock(columns, candidates[0], named, sample)):
        timed = [at for at in candidates if not _mostly(_is_whole_day, sample, at)]
        columns.take("time", (timed or candidates)[0], named)


def _take_clock(columns: Columns, date: int, named: list[int], sample: Rows) -> bool:
    """Take the date and the time of day that goes with it, if there is one."""
    headings = [heading.lower() for heading in columns.headings]
    counts = [at for at in named if _NOT_A_COUNTED_CLOCK.fullmatch(headings[at]) and _mostly(str.isdigit, sample, at)]
    clocks = [at for at in named if at not in (date, *counts) and _mostly(is_clock, sample, at)]
    if not clocks and len(set(dates := _values(sample, date))) < len(dates):
        # Dates that repeat need a time of day, whatever its heading.
        clocks = [at for at in _free(headings) if _mostly(lambda cell: ":" in cell and is_clock(cell), sample, at)]
    if not clocks:
        return False
    columns.positions |= {"time": date, "clock": clocks[0]}
    if "hour" in headings[clocks[0]] and (minutes := [at for at in counts if "minute" in headings[at]]):
        columns.positions["minute"] = minutes[0]
    return True


def _free(headings: Sequence[str]) -> list[int]:
    return [at for at, heading in enumerate(headings) if not _NOT_THE_OPEN.search(heading)]


def _unnamed_times(headings: Sequence[str], sample: Rows) -> list[int]:
    """Find a frame's index, which is saved under any heading or none: the first column, or the only one of dates."""
    free = _free(headings)
    # Five digits are likelier a row's number than a spreadsheet's day.
    if 0 in free and _mostly(lambda cell: is_time(cell) and len(cell) > 5, sample, 0):
        name = meaning(headings[0]).name
        if not name or (name == "close" and any(meaning(other).name == name for other in headings[1:])):
            return [0]
    dated = [at for at in free if _mostly(is_spelled_time, sample, at)]
    return dated if len(dated) == 1 else []


def _is_whole_day(cell: str) -> bool:
    date = DATE.match(cell)
    return not cell[date.end() :].strip("T0:. ") if date else len(cell) == 5


def _values(sample: Rows, at: int) -> list[str]:
    return [row[at] for row in sample if at < len(row) and row[at] not in NO_VALUE]


def _mostly(test: Callable[[str], bool], sample: Rows, at: int) -> bool:
    values = [cell for cell in _values(sample, at) if any(map(str.isdigit, cell))]
    return 2 * sum(map(test, values)) > len(values)

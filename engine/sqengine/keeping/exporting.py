"""A journal as rows for other programs, read a page at a time so that its size does not matter."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from sqengine.books.manifest import Manifest
from sqengine.books.restoring import read_manifest
from sqengine.journal.faults import decoding
from sqengine.journal.reading import Page, Reader
from sqengine.journal.snapshot import Snapshot
from sqengine.wire.addressing import book_named
from sqfeeds.times import iso

Row = dict[str, Any]

REDACTED = "[secret]"

_PAGE = 2_000
_SHORTEST_SECRET = 8  # anything shorter would be found in ordinary words
_SANDBOX_SECRET = r"sq_s_[0-9A-Za-z]{8,}"
_AMOUNTS = {"qty", "price", "fee", "pnl", "risk", "entry_price", "exit_price", "limit", "stop", "target"}
_AMOUNTS |= {"open", "high", "low", "close", "volume", "equity"}
_PLACE = "run_id book agent seq time time_ms"


class Table(NamedTuple):
    kinds: tuple[str, ...]  # of the events that it is made from
    columns: str


TABLES = {
    "events": Table((), f"{_PLACE} id kind order_id side qty price fee pnl open high low close volume equity details"),
    "orders": Table(
        ("order",),
        f"{_PLACE} order_id symbol side type qty limit stop by rule rationale confidence setup_tag details",
    ),
    "fills": Table(("fill",), f"{_PLACE} order_id symbol side qty price fee lot_id stop target pnl exit_reason flags"),
    "trades": Table(
        ("fill",),
        f"{_PLACE} lot_id symbol side qty entry_time entry_time_ms entry_price exit_price pnl return_pct risk "
        "exit_reason flags",
    ),
    "bars": Table(("bar",), f"{_PLACE} open high low close volume equity source"),
    "notes": Table((), "id agent time time_ms kind title text tags symbol run_id trade_id"),
}


class Export:
    """One table of the named books, or of all, as far as the journal went when this was made."""

    def __init__(self, journal: Snapshot, table: str, books: Collection[str], secrets: Iterable[str]) -> None:
        self.columns = TABLES[table].columns.split()
        self.count = 0
        self._journal, self._reader, self._table = journal, Reader(journal), table
        with journal.still():
            self._newest_id = self._reader.newest_id()
            known = {number: read_manifest(self._reader, number, text) for number, text, _ in self._reader.manifests()}
        self._is_of_all = not books
        self._books = {number: known[number] for number in (_find(known, name) for name in books)} or known
        # An agent may have pasted a key into a rationale or a note.
        spellings = (json.dumps(secret)[1:-1] for secret in secrets if len(secret) >= _SHORTEST_SECRET)
        self._secret = re.compile("|".join([*map(re.escape, sorted(spellings, key=len)[::-1]), _SANDBOX_SECRET]))

    def lines(self) -> Iterator[str]:
        """Yield each row as JSON."""
        for row in self._notes() if self._table == "notes" else self._rows():
            self.count += 1
            yield self._secret.sub(REDACTED, json.dumps(row, separators=(",", ":")))

    def cells(self, text: Callable[[str], str] = str) -> Iterator[list[object]]:
        """Yield each row by `columns`. `details` takes, as JSON, the fields that have no column."""
        for row in map(json.loads, self.lines()):
            cells = [_cell(name, row.pop(name, None), text) for name in self.columns]
            if row and self.columns[-1] == "details":
                cells[-1] = text(json.dumps(row, ensure_ascii=False))
            yield cells

    def _rows(self) -> Iterator[Row]:
        for number, manifest in self._books.items():
            for event in self._events(number):
                with decoding(self._journal.path, f"event {event['seq']} of {manifest.run_id}"):
                    place = {"run_id": manifest.run_id, "book": manifest.name, "agent": manifest.agent}
                    place["time"] = iso(event["time_ms"])
                    rows = _trades(event) if self._table == "trades" else [event]
                yield from (place | row for row in rows)

    def _events(self, number: int) -> Iterator[Row]:
        page = Page(limit=_PAGE, kinds=TABLES[self._table].kinds)
        while events := [each for each in self._reader.events_of(number, page) if each["id"] <= self._newest_id]:
            yield from events
            page = page._replace(after=events[-1]["seq"])

    def _notes(self) -> Iterator[Row]:
        run_ids, after = {manifest.run_id for manifest in self._books.values()}, 0
        while page := self._journal.query("SELECT id, agent, body FROM notes WHERE id > ? LIMIT 200", (after,)):
            for after, agent, body in page:
                with decoding(self._journal.path, f"note {after}"):
                    note = json.loads(body)
                    row = {"id": after, "agent": agent, "time": iso(note["time_ms"]), **note}
                if self._is_of_all or note.get("run_id") in run_ids:
                    yield row


def _find(books: dict[int, Manifest], name: str) -> int:
    found = book_named(name, books.values(), "sqtui books --all")
    return next(number for number, manifest in books.items() if manifest is found)


def _trades(fill: Row) -> list[Row]:
    shared = {name: fill[name] for name in ("seq", "time_ms", "symbol")}
    return [shared | {"entry_time": iso(trade["entry_time_ms"])} | trade for trade in fill.get("trades", ())]


def _cell(name: str, value: object, text: Callable[[str], str]) -> object:
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    if not isinstance(value, str):
        return value
    return Decimal(value) if name in _AMOUNTS and re.fullmatch(r"-?\d+(\.\d+)?", value) else text(value)

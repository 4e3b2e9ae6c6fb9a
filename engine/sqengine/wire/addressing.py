"""Which book or lot a caller means. The sandbox and its clients go by the same rules."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from sqengine.wire.replies import Run
from sqfeeds.errors import Conflict, NotFound


class _Named(Protocol):
    @property
    def run_id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def agent(self) -> str: ...


Book = TypeVar("Book", bound=_Named)
Lots = Sequence[tuple[str, str | None]]  # each lot's id, and that of the order which opened it


def book_meant(runs: Sequence[Run], option: str) -> Run | None:
    """Choose the book for an order, among an agent's on its symbol. `option` is how the caller would name one."""
    direct = [run for run in runs if run.mode != "rules" and (run.pending_state or run.state) != "stopped"]
    # A loop that runs past the end of a replay must not carry on in a live book.
    replays = [run for run in direct if run.replay and not run.replay.finished]
    overrun = replays if all(run.ended for run in replays) else []
    return only_book([run for run in direct if run in overrun or not run.ended], option)


def only_book(books: Sequence[Run], option: str) -> Run | None:
    if len(books) > 1:
        choices = ", ".join(f"{run.run_id} ({run.name})" for run in books[:10])
        message = f"You have several books on {books[0].symbol}. Choose one with {option}: {choices}."
        raise Conflict(message, "many_runs")
    return next(iter(books), None)


def book_named(name: str, books: Iterable[Book], lister: str) -> Book:
    """Return the one book with this name or id. `lister` is the command that shows the same books."""
    found = [book for book in books if name in (book.run_id, book.name)]
    if not found:
        raise NotFound(f"No book is named {name[:60]!r}. `{lister}` lists them.", "unknown_run")
    if len(found) > 1:
        choices = ", ".join(f"{book.run_id} ({book.agent})" for book in found)
        raise Conflict(f"Several books are named {name!r}. Give an id: {choices}.", "many_runs")
    return found[0]


def no_such_lot(held: Lots) -> NotFound:
    message = f"There is no such lot. Open: {_listed(held)}." if held else "This book has no open lot."
    return NotFound(message, "unknown_lot")


def several_lots(held: Lots, other_way: str = "") -> Conflict:
    return Conflict(f"This book holds several lots. Name one of {_listed(held)}{other_way}.", "many_lots")


def _listed(held: Lots) -> str:
    return ", ".join(f"{lot_id} (from {order_id})" for lot_id, order_id in held[:20])

"""What takes the client several calls: finding a book, closing its lots, waiting for an order, and the like."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from sqengine.phrases import counted
from sqengine.wire.addressing import book_meant, no_such_lot, only_book, several_lots
from sqengine.wire.replies import Lot, OrderStatus, Run
from sqengine.wire.words import Control
from sqfeeds.errors import Conflict, Invalid, NotFound
from sqfeeds.symbols import normal_symbol
from sqtui.client import Client

WAITING = ("resting", "pending_approval")

_USUAL_CAPITAL = 100_000
_LOOK_AGAIN_SECONDS = 0.25


def books_on(client: Client, symbol: str | None, run_id: str | None = None, *, stopped: bool = False) -> list[Run]:
    """Return the book that is named, or else all of the caller's on a symbol, or on any."""
    symbol = symbol and normal_symbol(symbol)
    if run_id is None:
        runs = client.runs(stopped=stopped).runs
        if symbol and not all(run.symbol for run in runs):
            raise Conflict("This sandbox does not say what each book trades. Choose one with --run.", "many_runs")
        # The operator's key sees every agent's books, and an order must never land in one by chance.
        name = client.account().name if client.is_sqtui and runs else ""
        return [run for run in runs if symbol in (None, run.symbol) and name in ("", run.agent)]
    if session := [] if run_id.startswith("rn_") else session_books(client, run_id):
        return [run for run in session if symbol in (None, run.symbol)] or _none_on(symbol, session)
    run = client.run(run_id)
    if symbol and run.symbol not in ("", symbol):
        raise Invalid(f"{run_id} trades {run.symbol}, not {symbol}. Check the symbol and --run.", "wrong_symbol")
    return [run]


def session_books(client: Client, session: str | None, *, own: bool = True) -> list[Run]:
    """Return the books of a replay session, or with None those of all that are not finished."""
    runs = [
        run
        for run in client.runs().runs
        if run.replay and (run.replay.session == session or not (session or run.replay.finished))
    ]
    name = client.account().name if own and runs else None
    runs = [run for run in runs if name in (None, run.agent)]
    # A name may be used again once its session has ended.
    return [run for run in runs if not run.ended] or runs


def _none_on(symbol: str | None, session: list[Run]) -> NoReturn:
    raise NotFound(f"That session has {', '.join(run.symbol for run in session)}, not {symbol}.", "wrong_symbol")


def direct_book(client: Client, symbol: str, run_id: str | None = None) -> Run | None:
    """Return the caller's one book that takes orders on this symbol, if there is one."""
    return (only_book if run_id else book_meant)(books_on(client, symbol, run_id), "--run")


def first_book(client: Client, symbol: str) -> dict[str, Any]:
    """Return the request for the book that an order makes by itself."""
    request: dict[str, Any] = {"mode": "direct", "symbol": normal_symbol(symbol), "capital": _USUAL_CAPITAL}
    if client.is_sqtui:
        # It is named, so that of two orders at once only one can make it.
        request |= {"capital": client.account().book_capital, "name": f"{request['symbol']} direct"}
    return request


def book_for_orders(client: Client, symbol: str, run_id: str | None, order: Mapping[str, Any]) -> Run:
    """Return the caller's book, making it only for an order that it would take."""
    if book := direct_book(client, symbol, run_id):
        return book
    request = first_book(client, symbol)
    if not client.is_sqtui:
        from sqtui.hosted import published

        published.order(order)
    elif (foreseen := client.preview_first_order(request, order)).rejection and foreseen.code != "no_price":
        raise Invalid(foreseen.rejection, foreseen.code or "rejected")
    try:
        return client.create_run(request)
    except Conflict as refusal:
        if refusal.code == "name_taken" and (book := direct_book(client, symbol)):
            return book
        raise


def lot_meant(client: Client, run_id: str, name: str | None) -> Lot:
    """Return the lot with this id, or that this order opened, or else the only one."""
    held = client.positions(run_id).positions
    lots = [lot for lot in held if name in (None, lot.lot_id, lot.order_id)]
    if len(lots) != 1:
        raise (several_lots if lots else no_such_lot)([(lot.lot_id, lot.order_id) for lot in held])
    return lots[0]


def outcome_of(client: Client, run_id: str, order_id: str, seconds: float) -> OrderStatus:
    """Wait until an order has stopped resting, or for this long."""
    give_up = time.monotonic() + seconds
    while (status := client.order(run_id, order_id)).status in WAITING and time.monotonic() < give_up:
        time.sleep(_LOOK_AGAIN_SECONDS)
    return status


def control_each(client: Client, runs: Sequence[Run], verb: Control) -> None:
    """One book's refusal stops none of the rest. One that has been stopped or erased meanwhile needs nothing."""
    refused = []
    for run in runs:
        try:
            client.control(run.run_id, verb)
        except (Conflict, NotFound) as refusal:
            refused += [f"{run.name}: {refusal.message}"] * (refusal.code not in ("stopped", "unknown_run"))
    if refused:
        raise Conflict(f"{counted(len(refused), 'book')} of {len(runs):,} would not {verb}. {refused[0]}", "not_all")

"""Acting on a book. Each of these returns only once its events are on disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from sqengine.books.book import Book
from sqengine.books.commands import Command
from sqengine.books.manifest import PUSH
from sqengine.books.shelf import Shelf
from sqengine.feeding.inline import bars_of
from sqengine.kernel.codes import SizeType, State
from sqengine.sandbox.access import Caller, visible_book
from sqengine.sandbox.sources import Sources
from sqengine.trading.controls import find_lot, find_order, with_exits
from sqengine.trading.direct import Rejected, ready_atr
from sqengine.wire import replies
from sqengine.wire.requests import ExitsRequest, OrderRequest, PushRequest
from sqfeeds.bars import Bars
from sqfeeds.errors import Conflict, Forbidden, Invalid
from sqfeeds.fixed import to_decimal
from sqfeeds.times import iso, size_name

Control = Literal["pause", "resume", "flatten", "stop"]


class Trading:
    def __init__(self, shelf: Shelf, sources: Sources) -> None:
        self._shelf = shelf
        self._sources = sources

    def push_bars(self, caller: Caller, run_id: str, request: PushRequest) -> replies.Pushed:
        """Feed a book its next bars, all or none."""
        with self._acting(caller, run_id) as (book, _):
            manifest = book.manifest
            if manifest.source != PUSH:
                message = f'This book is fed by {manifest.source}. To push bars, make one with "data_source": "push".'
                raise Conflict(message, "has_feed")
            try:
                bars = book.trader.calendar.admit(bars_of(request.bars, manifest.bar_ms), manifest.bar_ms)
                self._refuse_older(book, bars)
                accepted = book.feed(bars)
            except Invalid as refusal:
                if refusal.code != "bar_straddles_period":
                    raise
                hint = f"This book takes {size_name(manifest.bar_ms)} bars, as set by bar_size when it was made."
                raise Invalid(f"{refusal} {hint}", refusal.code) from None
            equity = to_decimal(book.trader.account.equity)
            return replies.Pushed(
                accepted=accepted, ignored=len(request.bars) - accepted, equity=equity, last_seq=book.draft.seq
            )

    def place_order(self, caller: Caller, run_id: str, request: OrderRequest) -> replies.OrderAck:
        with self._acting(caller, run_id) as (book, arrival_ms):
            if book.manifest.strategy is not None:
                raise Conflict(
                    'Rules place this book\'s orders. To place your own, make a book with the mode "direct".',
                    "rules_book",
                )
            try:
                order_id = book.place(request, caller.name, arrival_ms)
            except Rejected as refusal:
                rejected = refusal
                asked = request.model_dump(mode="json", exclude_defaults=True) | {"symbol": book.manifest.setup.symbol}
                book.note("rejection", arrival_ms, code=refusal.code, message=refusal.message, by=caller.name, **asked)
            else:
                return replies.OrderAck(
                    order_id=order_id,
                    earliest_fill_ms=_effective_ms(book, arrival_ms),
                    market_open=not book.manifest.is_live or book.trader.calendar.is_open(arrival_ms),
                )
        raise rejected

    def cancel_order(self, caller: Caller, run_id: str, order_id: str) -> replies.Ack:
        with self._acting(caller, run_id) as (book, arrival_ms):
            order = find_order(book.trader, order_id)
            if book.paused_by_operator and order.size_type == SizeType.POSITION_PCT:
                caller.must_operate("cancel the closing order of a book that they paused")
            # An order that no bar could have met yet has nothing to dodge.
            unmet = book.manifest.is_live and book.bar_at_or_after(order.active_ms) >= arrival_ms
            command = Command(verb="cancel", arrival_ms=arrival_ms, by=caller.name, order_id=order_id)
            return _send(book, command, "cancelled", at_once=unmet)

    def change_exits(self, caller: Caller, run_id: str, lot_id: str, request: ExitsRequest) -> replies.Ack:
        with self._acting(caller, run_id) as (book, arrival_ms):
            atr = ready_atr(book.trader, request.stop_loss, request.take_profit)
            with_exits(find_lot(book.trader, lot_id), request, atr)  # so that a bad change is refused now
            command = Command(
                verb="exits", arrival_ms=arrival_ms, by=caller.name, lot_id=lot_id, exits=request, atr=atr
            )
            return _send(book, command, "changed")

    def control(self, caller: Caller, run_id: str, verb: Control) -> replies.Ack:
        with self._acting(caller, run_id) as (book, arrival_ms):
            if verb == "resume":
                _check_resume(caller, book)
            if verb != "stop":
                book.paused_by_operator = verb != "resume" and (book.paused_by_operator or caller.is_operator)
            account, is_live = book.trader.account, book.manifest.is_live
            command = Command(verb=verb, arrival_ms=arrival_ms, by=caller.name, at_last_close=not is_live)
            nothing_at_stake = account.position == 0 and account.order_count == 0 and not book.waiting
            return _send(book, command, "done", at_once=verb == "stop" and nothing_at_stake)

    @contextmanager
    def _acting(self, caller: Caller, run_id: str) -> Iterator[tuple[Book, int]]:
        """Yield a book that the caller may change, and the time at which a command to it arrives."""
        caller.must_trade()
        manifest = visible_book(self._shelf, caller, run_id)
        with self._shelf.editing([run_id]) as (book,):
            if book.intended_state == State.STOPPED:
                raise Conflict(
                    "This book is stopped for good. Its journal is kept; make a new book to trade.", "stopped"
                )
            yield book, book.arrival(self._sources.now_ms(manifest.source))

    def _refuse_older(self, book: Book, bars: Bars) -> None:
        """Refuse a bar from before the last one, unless it repeats the journal exactly, as a retried push does."""
        older = bars[: bars.index_at(book.last_bar.time_ms)] if book.last_bar else None
        if older and book.last_bar:
            known = set(self._shelf.reader.bars_between(book.number, int(older.time_ms[0]), book.last_bar.time_ms))
            for bar in older:
                if bar not in known:
                    raise Conflict(
                        f"The bar at {iso(bar.time_ms)} is older than this book's last, at "
                        f"{iso(book.last_bar.time_ms)}, and a fed bar is final. Push only later bars.",
                        "bar_out_of_order",
                    )


def _check_resume(caller: Caller, book: Book) -> None:
    if book.intended_state == State.HALTED:
        caller.must_operate("resume a halted book")
    elif book.paused_by_operator and not caller.is_operator:
        raise Forbidden("The operator paused this book, so only they can resume it.", "operator_only")


def _send(book: Book, command: Command, done: str, *, at_once: bool = False) -> replies.Ack:
    applied = book.send(command, at_once=at_once)
    return replies.Ack(
        run_id=book.manifest.run_id,
        status=done if applied else "pending",
        state=book.intended_state.name.lower(),
        effective_ms=_effective_ms(book, command.arrival_ms),
    )


def _effective_ms(book: Book, arrival_ms: int) -> int | None:
    return book.bar_at_or_after(arrival_ms) if arrival_ms else None

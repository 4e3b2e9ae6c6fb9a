"""Acting on a book. Each of these returns only once its events are on disk."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import Any, TypeVar

from sqengine.books import splitting
from sqengine.books.approval import foresee, hold_if_over
from sqengine.books.book import REASON_FIELDS, Book
from sqengine.books.commands import Command
from sqengine.books.redating import follow_clock
from sqengine.books.shelf import Shelf
from sqengine.feeding.inline import bars_of
from sqengine.journal.answers import answered
from sqengine.kernel.codes import SizeType, State
from sqengine.kernel.rungs import arming_time
from sqengine.sandbox.access import Caller, visible_book
from sqengine.sandbox.attention import Attention
from sqengine.sandbox.policies import Policies
from sqengine.sandbox.sources import Sources
from sqengine.trading.controls import find_lot, find_order, with_exits
from sqengine.trading.direct import Rejected, left_to_close, place_order, ready_atr
from sqengine.trading.encoding import lot_name, order_name
from sqengine.trading.preview import copy_of
from sqengine.trading.views import guard_use
from sqengine.version import __version__
from sqengine.wire import replies
from sqengine.wire.addressing import no_such_lot, several_lots
from sqengine.wire.requests import (
    ClosePositionRequest,
    CloseRequest,
    ExitsRequest,
    OrderRequest,
    PushRequest,
    SourceRequest,
    SplitRequest,
)
from sqengine.wire.words import PUSH, SYNTHETIC, Control
from sqfeeds.bars import Bars
from sqfeeds.errors import Conflict, Forbidden, Invalid, Refusal
from sqfeeds.fixed import plain, to_decimal
from sqfeeds.times import iso, size_name

R = TypeVar("R", bound=replies.Reply)

# More are traded on a copy of the book, so that other books wait only while they are written.
_MOST_BARS_UNDER_LOCK = 2_000

MAX_WAITING = 1_000


class Trading:
    def __init__(self, shelf: Shelf, sources: Sources, policies: Policies, attention: Attention) -> None:
        self._policies, self._attention = policies, attention
        self._shelf = shelf
        self._sources = sources

    def push_bars(self, caller: Caller, run_id: str, request: PushRequest) -> replies.Pushed:
        """Feed a book its next bars, all or none."""
        caller.must_trade()
        manifest = visible_book(self._shelf, caller, run_id)
        sent = bars_of(request.bars, manifest.bar_ms)
        copy, accepted = None, 0
        if len(sent) > _MOST_BARS_UNDER_LOCK and manifest.source == PUSH:
            with suppress(Refusal):  # which is raised again below, after any that should come first
                accepted, copy = self._push(trial := self._shelf.copy(run_id), sent), trial
        with self.acting(caller, run_id) as (book, _):
            if manifest.source != PUSH:
                message = f'This book is fed by {manifest.source}. To push bars, make one with "data_source": "push".'
                raise Conflict(message, "has_feed")
            if not (copy and book.adopt(copy)):
                accepted = self._push(book, sent)
            equity = to_decimal(book.trader.account.equity)
            ignored = len(request.bars) - accepted
            return answered(replies.Pushed(accepted=accepted, ignored=ignored, equity=equity, last_seq=book.draft.seq))

    def place_order(self, caller: Caller, run_id: str, request: OrderRequest) -> replies.OrderAck:
        return self.place_orders(caller, run_id, [request], lambda acks: acks[0])

    def place_orders(
        self,
        caller: Caller,
        run_id: str,
        requests: Sequence[OrderRequest],
        reply: Callable[[list[replies.OrderAck]], R],
    ) -> R:
        """Place all of these or, journalling the reason, none."""
        with self.acting(caller, run_id) as (book, arrival_ms):
            must_take_orders(book)
            try:
                if len(requests) > 1:
                    trial = copy_of(book.trader)
                    for request in requests:
                        place_order(trial, request, book.moment(arrival_ms))
                acks = [self._place(caller, book, request, arrival_ms) for request in requests]
            except Rejected as refusal:
                if refusal.code == "paused" and not caller.is_operator and self._is_held(book):
                    refusal = Rejected("The operator has paused this, so it takes only exits. Wait for them.", "paused")
                rejected = answered(refusal)
                asked = requests[0].model_dump(mode="json", exclude_defaults=True) | {
                    "symbol": book.manifest.setup.symbol
                }
                book.note("rejection", arrival_ms, code=refusal.code, message=refusal.message, by=caller.name, **asked)
            else:
                self._attention.forget(caller)
                return answered(reply(acks))
        raise rejected

    def _is_held(self, book: Book) -> bool:
        return book.paused_by_operator or bool(self._policies.of(book.manifest.agent).paused)

    def _place(self, caller: Caller, book: Book, request: OrderRequest, arrival_ms: int) -> replies.OrderAck:
        identity = _identity(book, request)
        guards = {guard.name: [round(guard.used, 2), guard.limit] for guard in guard_use(book.trader)}
        record = identity | {"guards": guards} | ({} if caller.is_operator else {"seen": self._attention.seen(caller)})
        # Nobody would be there to approve each step of a replay, unless its own book asks for that.
        policy = None if book.manifest.replay else self._policies.of(book.manifest.agent).policy.approval
        thresholds = [each for each in (book.manifest.approval, policy) if each is not None and not caller.is_operator]
        if thresholds and (held := hold_if_over(book, request, min(thresholds), caller.name, arrival_ms, record)):
            ack = order_ack(book, held, arrival_ms, **identity)
            return ack.model_copy(update={"status": "pending_approval", "resting": False, "earliest_fill_ms": None})
        return order_ack(book, book.place(request, caller.name, arrival_ms, record), arrival_ms, **identity)

    def preview_order(self, caller: Caller, run_id: str, request: OrderRequest) -> replies.Preview:
        manifest = visible_book(self._shelf, caller, run_id)
        now_ms = self._sources.now_ms(manifest.connection)
        with self._shelf.lock:
            return preview_on(self._shelf.book(run_id), request, now_ms)

    def close_lot(self, caller: Caller, run_id: str, lot_id: str, request: CloseRequest) -> replies.OrderAck:
        with self.acting(caller, run_id) as (book, arrival_ms):
            _must_have_bars_to_come(book)
            return order_ack(book, book.close_lot(lot_id, request, caller.name, arrival_ms), arrival_ms)

    def close_position(self, caller: Caller, run_id: str, request: ClosePositionRequest) -> replies.Closing:
        """Close these lots in one commit, or none. A lot that is wholly closing already is passed over."""
        with self.acting(caller, run_id) as (book, arrival_ms):
            _must_have_bars_to_come(book)
            held = [(lot_name(lot.id), order_name(lot.order_id), lot) for lot in book.trader.lots()]
            meant = [each for each in held if request.lot_id in (None, each[0]) and request.order_id in (None, each[1])]
            if not meant:
                raise no_such_lot([each[:2] for each in held])
            if len(meant) > 1 and (request.qty or not request.all):
                raise several_lots([each[:2] for each in held], ", or close all by a share")
            orders = []
            for lot_id, order_id in [each[:2] for each in meant if left_to_close(book.trader, each[2])]:
                ack = order_ack(book, book.close_lot(lot_id, request, caller.name, arrival_ms), arrival_ms)
                orders.append(replies.ClosingOrder(**dict(ack), lot_id=lot_id, opened_by=order_id))
            return answered(replies.Closing(orders=orders))

    def cancel_order(self, caller: Caller, run_id: str, order_id: str) -> replies.Ack:
        with self.acting(caller, run_id) as (book, arrival_ms):
            if order_id in book.pending:
                book.settle_pending(order_id, "cancelled", arrival_ms, by=caller.name)
                return ack_of(book, "cancelled", arrival_ms)
            order = find_order(book.trader, order_id)
            if book.paused_by_operator and order.size_type == SizeType.POSITION_PCT:
                caller.must_operate("cancel the closing order of a book that they paused")
            if order_id in book.cancelling:
                return ack_of(book, "pending", arrival_ms)
            # An order that no bar could have met yet has nothing to dodge.
            unmet = book.manifest.is_live and book.bar_at_or_after(order.active_ms) >= arrival_ms
            command = Command(verb="cancel", arrival_ms=arrival_ms, by=caller.name, order_id=order_id)
            return _send(book, command, "cancelled", at_once=unmet)

    def change_exits(self, caller: Caller, run_id: str, lot_id: str, request: ExitsRequest) -> replies.Ack:
        with self.acting(caller, run_id) as (book, arrival_ms):
            _refuse_while_in_doubt(book)
            _check_room_to_wait(book)
            atr = ready_atr(book.trader, request.stop_loss, request.take_profit)
            with_exits(find_lot(book.trader, lot_id), request, atr)  # so that a bad change is refused now
            command = Command(
                verb="exits", arrival_ms=arrival_ms, by=caller.name, lot_id=lot_id, exits=request, atr=atr
            )
            return _send(book, command, "changed")

    def control(self, caller: Caller, run_id: str, verb: Control) -> replies.Ack:
        with self.acting(caller, run_id) as (book, arrival_ms):
            agent, record = book.manifest.agent, self._policies.of(book.manifest.agent)
            if verb != "stop" and not caller.is_operator:
                _check_room_to_wait(book)
            if verb == "resume":
                _check_resume(caller, book)
                if record.paused:
                    raise Conflict(f"{agent} itself is paused. The operator must resume that first.", "agent_paused")
            elif caller.is_operator and run_id in record.paused_books:  # it is now paused on its own account
                self._policies.change(agent, paused_books=[each for each in record.paused_books if each != run_id])
            at_once = verb == "stop" and _has_nothing_at_stake(book, arrival_ms)
            if verb in ("flatten", "stop") and not at_once:
                _refuse_while_in_doubt(book)
            if verb != "stop":
                book.paused_by_operator = verb != "resume" and (book.paused_by_operator or caller.is_operator)
            command = Command(
                verb=verb,
                arrival_ms=arrival_ms,
                by=caller.name,
                at_last_close=book.played_out or (verb == "stop" and not book.manifest.is_live),
                lifts_halt=verb == "resume" and book.intended_state == State.HALTED,
            )
            ack = _send(book, command, "done", at_once=at_once)
            still_closing = verb in ("flatten", "stop") and book.trader.account.position != 0
            return answered(ack.model_copy(update={"status": "pending"})) if still_closing else ack

    def rebind(self, caller: Caller, run_id: str, request: SourceRequest) -> replies.Ack:
        """Move a live book to another source, from the first bar that opens at or after now."""
        caller.must_trade()
        manifest = visible_book(self._shelf, caller, run_id)
        symbol, is_made_up = manifest.setup.symbol, request.data_source == SYNTHETIC
        if not manifest.is_live or is_made_up != (manifest.source == SYNTHETIC):
            message = f"A book on {manifest.source} bars cannot move to {request.data_source[:60]}. Make a new one."
            raise Conflict(message, "cannot_rebind")
        feeder = self._sources.feeder(request.data_source, symbol)
        feeder.check_symbol(symbol)
        old = self._sources.feeders.get(manifest.former or manifest.connection)
        is_delivering = old is not None and old.health().state in ("live", "polling")
        with self.acting(caller, run_id, even_if_stopping=True) as (book, arrival_ms):
            if feeder.connection == book.manifest.connection:
                return ack_of(book, "done", arrival_ms)
            former = old.connection if old and old is not feeder and is_delivering else None
            book.bind(feeder.provider, feeder.connection, caller.name, arrival_ms, former)
            ack = ack_of(book, "pending" if book.manifest.former else "done", arrival_ms)
            # Before the commit, so that a feeder which has had this book before cannot take it for caught up.
            feeder.on_subscribed(symbol)
        return ack

    def answer_split(self, caller: Caller, run_id: str, request: SplitRequest) -> replies.Ack:
        with self.acting(caller, run_id, even_if_stopping=True) as (book, _):
            caller.must_operate("say whether a stock has split")
            if not (jump := book.intake.jump):
                raise Conflict("This book is not waiting to hear of a split.", "no_question")
            splitting.settle(book, jump, request.ratio, caller.name, self._shelf.reader)
            return ack_of(book, "done", jump.time_ms)

    @contextmanager
    def acting(self, caller: Caller, run_id: str, *, even_if_stopping: bool = False) -> Iterator[tuple[Book, int]]:
        """Yield a book that the caller may change, and the time at which a command to it arrives."""
        caller.must_trade()
        manifest = visible_book(self._shelf, caller, run_id)
        now_ms = self._sources.now_ms(manifest.connection, manifest.former)  # before any wait for the lock
        with self._shelf.editing([run_id]) as (book,):
            # A stopped book that still holds a position needs a bar to close it, which its source may never give.
            if book.is_finished or (book.intended_state == State.STOPPED and not even_if_stopping):
                raise Conflict(
                    "This book is stopped for good. Its journal is kept; make a new book to trade.", "stopped"
                )
            follow_clock(book, now_ms)
            yield book, book.arrival(now_ms)

    def _push(self, book: Book, sent: Bars) -> int:
        bar_ms = book.manifest.bar_ms
        try:
            bars = book.trader.calendar.admit(sent, bar_ms)
            self._refuse_older(book, bars)
            return book.feed(bars)
        except Invalid as refusal:
            if refusal.code != "bar_straddles_period":
                raise
            hint = f"This book takes {size_name(bar_ms)} bars, as set by bar_size when it was made."
            raise Invalid(f"{refusal} {hint}", refusal.code) from None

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


def preview_on(book: Book, request: OrderRequest, now_ms: int) -> replies.Preview:
    must_take_orders(book)
    return foresee(book, request, book.arrival(now_ms))


def must_take_orders(book: Book) -> None:
    if book.manifest.strategy is not None:
        message = 'Rules place this book\'s orders. To place your own, make a book with the mode "direct".'
        raise Conflict(message, "rules_book")
    _must_have_bars_to_come(book)


def _must_have_bars_to_come(book: Book) -> None:
    if book.played_out and book.manifest.replay:
        raise Conflict("This replay is over, so no order can fill. Finish or stop it, then start another.", "ended")
    if book.played_out:
        raise Conflict("This book's last bar has been played, so no order can fill. Flatten or stop it.", "ended")
    _refuse_while_in_doubt(book)


def _identity(book: Book, request: OrderRequest) -> dict[str, str]:
    """Orders that mean the same have the same canonical form, however they were spelt and whatever reason they gave."""
    terms = request.model_dump(mode="json", exclude_none=True, exclude={"qty", *REASON_FIELDS})
    terms |= {"symbol": book.manifest.setup.symbol} | (
        {"size": {"type": "qty", "value": plain(request.qty)}} if request.qty else {}
    )
    canonical = json.dumps(terms, sort_keys=True, separators=(",", ":"))
    return {"canonical": canonical, "sha256": sha256(canonical.encode()).hexdigest(), "version": __version__}


def order_ack(book: Book, order_id: str, arrival_ms: int, **identity: Any) -> replies.OrderAck:
    is_open = not book.manifest.is_live or book.trader.calendar.is_open(arrival_ms)
    earliest_ms = _effective_ms(book, arrival_ms)
    return answered(replies.OrderAck(order_id=order_id, earliest_fill_ms=earliest_ms, market_open=is_open, **identity))


def _refuse_while_in_doubt(book: Book) -> None:
    """Nobody can tell whether a price or a quantity is meant in old shares or new until that is settled."""
    if book.intake.jump:
        checking = "This book is checking whether its stock has split. Try again in a moment."
        raise Conflict(
            splitting.question(book, book.intake.jump) if book.intake.has_asked else checking, "split_unsettled"
        )


def _check_room_to_wait(book: Book) -> None:
    """Every checkpoint holds all that wait, and over a weekend no bar comes to clear them."""
    if len(book.waiting) >= MAX_WAITING:
        message = f"A book holds at most {MAX_WAITING:,} changes that wait for its next bar. Try again after that."
        raise Conflict(message, "too_many_changes")


def _check_resume(caller: Caller, book: Book) -> None:
    if book.intended_state == State.HALTED:
        caller.must_operate("resume a halted book")
    elif book.paused_by_operator and not caller.is_operator:
        raise Forbidden("The operator paused this book, so only they can resume it.", "operator_only")


def _has_nothing_at_stake(book: Book, arrival_ms: int) -> bool:
    """Say whether no bar from before this time, however late it comes, could make the book trade."""
    trader = book.trader
    if trader.account.position or trader.account.order_count or trader.rung_count or book.waiting:
        return False
    if book.bar_at_or_after(min(arming_time(trader.desk), arrival_ms)) < arrival_ms:
        return False
    # Rules need one bar to fire and the next to fill.
    return book.manifest.strategy is None or book.bar_at_or_after(book.next_bar_ms + 1) >= arrival_ms


def _send(book: Book, command: Command, done: str, *, at_once: bool = False) -> replies.Ack:
    return ack_of(book, done if book.send(command, at_once=at_once) else "pending", command.arrival_ms)


def ack_of(book: Book, status: str, arrival_ms: int) -> replies.Ack:
    state, effective_ms = book.intended_state.name.lower(), _effective_ms(book, arrival_ms)
    return answered(replies.Ack(run_id=book.manifest.run_id, status=status, state=state, effective_ms=effective_ms))


def _effective_ms(book: Book, arrival_ms: int) -> int | None:
    return book.bar_at_or_after(arrival_ms) if arrival_ms else None

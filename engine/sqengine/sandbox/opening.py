"""Making, renaming and erasing books."""

import logging
import secrets
from dataclasses import replace
from itertools import count
from typing import Any

from sqengine.books.book import Book
from sqengine.books.commands import Command
from sqengine.books.intake import Warmup
from sqengine.books.manifest import Manifest
from sqengine.books.shelf import Shelf
from sqengine.books.summary import summarise
from sqengine.feeding.inline import bars_of
from sqengine.journal.answers import answered, unanswered
from sqengine.kernel.codes import State
from sqengine.sandbox.access import OPERATOR, Caller, visible_book
from sqengine.sandbox.agents import Agents
from sqengine.sandbox.peeking import may_know
from sqengine.sandbox.policies import check_budget, held_to
from sqengine.sandbox.reels import Cutter
from sqengine.sandbox.sources import Sources
from sqengine.sandbox.trading import Trading, preview_on
from sqengine.strategy.document import Strategy
from sqengine.strategy.findings import Finding, checked, within
from sqengine.strategy.forms import Costs
from sqengine.strategy.library import Library
from sqengine.strategy.lints import lints
from sqengine.strategy.setup import Setup
from sqengine.trading.trader import Trader
from sqengine.version import __version__
from sqengine.wire import replies
from sqengine.wire.requests import FirstOrderRequest, RenameRequest, RunRequest
from sqengine.wire.words import PLAY, PUSH, REPLAY
from sqfeeds.bars import Bars
from sqfeeds.clock import Clock
from sqfeeds.errors import Conflict, Invalid, Refusal
from sqfeeds.fixed import to_decimal
from sqfeeds.times import MINUTE_MS, size_ms, size_name

log = logging.getLogger(__name__)

MAX_BOOKS = 10_000
# Fewer, so that one agent in a loop cannot shut the rest out.
MAX_BOOKS_AN_AGENT = 2_000


class Opening:
    def __init__(
        self, shelf: Shelf, sources: Sources, library: Library, clock: Clock, agents: Agents, trading: Trading
    ) -> None:
        self._agents, self._trading = agents, trading
        self._cutter = Cutter(shelf, sources)
        self._library = library
        self._shelf = shelf
        self._sources = sources
        self._clock = clock

    def create(self, caller: Caller, request: RunRequest) -> replies.Run:
        caller.must_trade()
        if request.agent not in (None, caller.name):
            caller.must_operate("hand a book to another agent")
        self._check_room(caller)  # before history is fetched for it, and again once no other can be added
        book, warmup, findings = self._draft(caller, request)
        manifest, policies = book.manifest, self._agents.policies
        with self._shelf.lock:
            self._check_room(caller)
            record = policies.of(manifest.agent)
            if not caller.is_operator and record.policy.budget:
                check_budget(record.policy, manifest.setup.capital, self._agents.spent(manifest))
            book.manifest = manifest.model_copy(update={"name": self._free_name(manifest, request.name is not None)})
            book.note("created", manifest.created_ms, by=caller.name, **_birth_record(book.manifest))
            if warmup is not None:
                book.warm(warmup)
            book.intake.was_born_priced = book.intake.last is not None
            if record.paused:
                policies.change(manifest.agent, paused_books=[*record.paused_books, manifest.run_id])
                book.paused_by_operator = True
                book.send(Command(verb="pause", arrival_ms=book.arrival(0), by=OPERATOR.name), at_once=True)
            run = summarise(book, manifest.created_ms, may_know(self._shelf, caller, book))
            run.findings = findings
            answered(run)
            self._shelf.add(book)
        return run

    def preview_first_order(self, caller: Caller, request: FirstOrderRequest) -> replies.Preview:
        book, warmup, _ = self._draft(caller, request.run)
        if warmup is not None:
            book.warm(warmup)
        return preview_on(book, request.order, self._clock.now_ms())

    def _draft(self, caller: Caller, request: RunRequest) -> tuple[Book, Warmup | Refusal | None, list[Finding]]:
        """Do all the slow work of making a book, with no lock held and nothing stored."""
        document = strategy = None
        if request.strategy is not None:
            document = self._library.document(request.strategy, request.symbol, request.capital)
            strategy = checked(Strategy, document, under="/strategy")
        named_size = size_ms(request.bar_size) if request.bar_size else None
        inline = request.play.bars if request.play else request.replay and request.replay.bars
        tape = bars_of(inline, named_size) if inline else None
        setup = _setup(request, strategy, named_size or (tape.size_ms if tape else None))
        if not caller.is_operator:
            setup = held_to(self._agents.policies.of(caller.name).policy, setup, has_rules=strategy is not None)
        reel = request.replay and self._cutter.cut(caller, request, request.replay, setup, tape)
        if reel:
            tape, setup = reel.bars, setup.model_copy(update={"symbol": reel.symbol})
        source = REPLAY if reel else PLAY if tape else request.data_source or self._sources.default()
        feeder = None if tape or source == PUSH else self._sources.feeder(source, setup.symbol)
        doubt = None
        if feeder:
            if named_size not in (None, MINUTE_MS):
                raise Invalid("A live book is fed 1m bars. Leave bar_size out, or push your own bars.", "bad_bar_size")
            doubt = feeder.check_symbol(setup.symbol)
            listed = self._sources.increments(feeder, setup.symbol)
            setup = setup.model_copy(update={name: value for name, value in listed.items() if not getattr(setup, name)})
        manifest = Manifest(
            run_id=f"rn_{secrets.token_hex(6)}",
            name=request.name or (strategy.name if strategy else f"{setup.symbol} {'replay' if reel else 'direct'}"),
            agent=request.agent or caller.name,
            created_ms=self._clock.now_ms(),
            setup=setup,
            strategy=document,
            source=feeder.provider if feeder else source or PUSH,
            connection=feeder.connection if feeder else source or PUSH,
            bar_ms=MINUTE_MS if feeder else named_size or (tape and tape.size_ms) or size_ms(setup.timeframe),
            replay=reel.terms if reel else None,
            approval=request.approval,
            bars_a_second=request.play.speed if request.play else None,
        )
        book = Book(manifest)
        if tape:
            book.keep_tape("play", _playable(book, tape))
        warmup: Warmup | Refusal | None = reel.warmup if reel else None
        try:
            warmup = feeder.warmup_for(book) if feeder else warmup
        except Refusal as refusal:
            log.warning("No warm-up for %s yet; the feeder will try again: %s", setup.symbol, refusal)
        findings = []
        if strategy:
            warmed = warmup.segments if isinstance(warmup, Warmup) else []
            price = int(tape.open[0]) if tape else int(warmed[-1].close[-1]) if warmed else None
            warnings = lints(strategy.model_copy(update=dict(setup)), to_decimal(price) if price else None)
            findings = [within(document, warning) for warning in warnings]
        if doubt:
            findings.append(Finding(severity="warning", code="symbol_unchecked", pointer="/symbol", message=doubt))
        return book, warmup, findings

    def rename(self, caller: Caller, run_id: str, request: RenameRequest) -> replies.Run:
        caller.must_trade()
        visible_book(self._shelf, caller, run_id)
        with self._shelf.editing([run_id]) as (book,):
            if (was := book.manifest.name) != request.name:
                renamed = book.manifest.model_copy(update={"name": request.name})
                self._free_name(renamed, was_chosen=True)
                book.manifest = renamed
                book.note("renamed", book.arrival(self._clock.now_ms()), by=caller.name, name=request.name, was=was)
            return answered(summarise(book, self._clock.now_ms(), may_know(self._shelf, caller, book)))

    def erase(self, caller: Caller, run_id: str) -> replies.Ack:
        """An agent cannot hide its past: its book is stopped and archived, and only the operator can purge it."""
        caller.must_trade()
        erased = replies.Ack(run_id=run_id, status="erased", state="stopped")
        with self._shelf.lock:
            manifest = visible_book(self._shelf, caller, run_id)
            if caller.is_operator:
                self._agents.forget(manifest)
                answered(erased)
                self._shelf.erase(run_id)
                return erased
            if self._shelf.book(run_id).intended_state != State.STOPPED:
                with unanswered():
                    self._trading.control(caller, run_id, "stop")
            with self._shelf.editing([run_id]) as (book,):
                book.manifest = book.manifest.model_copy(update={"archived": True})
                book.note("archived", book.arrival(self._clock.now_ms()), by=caller.name)
                return answered(erased)

    def _check_room(self, caller: Caller) -> None:
        with self._shelf.lock:
            agents = [manifest.agent for manifest in self._shelf.unfinished.values()]
        advice = "books that are not stopped. Stop or erase some."
        if len(agents) >= MAX_BOOKS:
            raise Conflict(f"A sandbox holds at most {MAX_BOOKS:,} {advice}", "too_many_books")
        if not caller.is_operator and agents.count(caller.name) >= MAX_BOOKS_AN_AGENT:
            raise Conflict(f"An agent has at most {MAX_BOOKS_AN_AGENT:,} {advice}", "too_many_books")

    def _free_name(self, manifest: Manifest, was_chosen: bool) -> str:
        own = (
            self._shelf.book(run_id)
            for run_id, other in self._shelf.unfinished.items()
            if other.agent == manifest.agent
        )
        taken = {book.manifest.name for book in own if book.intended_state != State.STOPPED}
        if manifest.name not in taken:
            return manifest.name
        if was_chosen:
            raise Conflict(
                f"{manifest.agent} already has a book named {manifest.name!r}. Choose another.", "name_taken"
            )
        return next(name for number in count(2) if (name := f"{manifest.name} {number}") not in taken)


def _setup(request: RunRequest, strategy: Strategy | None, bar_ms: int | None) -> Setup:
    """Merge the request into the strategy's terms, with the costs spelt out so that later defaults never move them."""
    given = {name: value for name in Setup.model_fields if (value := getattr(request, name)) is not None}
    if strategy:
        setup = Setup.of(strategy).model_copy(update=given | {"costs": (request.costs or Costs()).over(strategy.costs)})
    else:
        setup = checked(Setup, {"timeframe": size_name(max(bar_ms or 0, MINUTE_MS))} | given)
    return setup.model_copy(update={"costs": Costs(**setup.full_costs()._asdict())})


def _playable(book: Book, tape: Bars) -> Bars:
    """Return the bars to play, refusing now whatever would be refused halfway through."""
    setup, bar_ms = book.manifest.setup, book.manifest.bar_ms
    bars = replace(book.trader.calendar.admit(tape, bar_ms), size_ms=bar_ms)
    if not Trader(setup, None, bar_ms).warm(bars):
        raise Invalid(
            f"None of these bars lies in {setup.symbol}'s market hours. Check the symbol and times.", "no_bars"
        )
    return bars


def _birth_record(manifest: Manifest) -> dict[str, Any]:
    terms = manifest.setup.model_dump(mode="json", exclude_none=True)
    named = {"name": manifest.name, "agent": manifest.agent, "mode": manifest.mode, "source": manifest.source}
    named["data_source"] = manifest.connection
    return named | terms | {"bar_size": size_name(manifest.bar_ms), "version": __version__}

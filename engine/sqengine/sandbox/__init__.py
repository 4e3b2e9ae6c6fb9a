"""Every operation that a caller can ask for, written once. Routes and commands are thin layers over these."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sqengine.books.shelf import Shelf
from sqengine.feeding.player import Player
from sqengine.journal.database import Database
from sqengine.kernel.codes import State
from sqengine.sandbox.agents import Agents
from sqengine.sandbox.alarms import Alarms
from sqengine.sandbox.attention import Attention
from sqengine.sandbox.authoring import Authoring
from sqengine.sandbox.briefing import Briefer
from sqengine.sandbox.connections import Connections
from sqengine.sandbox.keys import Keys
from sqengine.sandbox.leaderboard import Leaderboard
from sqengine.sandbox.market import MarketReader
from sqengine.sandbox.memory import Memory
from sqengine.sandbox.notebook import Notebook
from sqengine.sandbox.notifier import Notifier
from sqengine.sandbox.opening import Opening
from sqengine.sandbox.oversight import Oversight
from sqengine.sandbox.overview import Overview
from sqengine.sandbox.policies import Policies
from sqengine.sandbox.records import Records
from sqengine.sandbox.replays import Replays
from sqengine.sandbox.research import Research
from sqengine.sandbox.signals import Signals
from sqengine.sandbox.sources import Mode, Sources
from sqengine.sandbox.trading import Trading
from sqengine.strategy.library import Library
from sqengine.version import __version__
from sqengine.wire.replies import Status
from sqfeeds.clock import Clock


@dataclass(frozen=True)
class Sandbox:
    clock: Clock
    shelf: Shelf
    keys: Keys
    sources: Sources
    connections: Connections
    opening: Opening
    trading: Trading
    records: Records
    overview: Overview
    research: Research
    authoring: Authoring
    agents: Agents
    briefer: Briefer
    market: MarketReader
    database: Database
    attention: Attention
    replays: Replays
    oversight: Oversight
    notebook: Notebook
    memory: Memory
    signals: Signals
    leaderboard: Leaderboard
    started: float = field(default_factory=time.monotonic)

    def status(self) -> Status:
        feeds = self.connections.feed_statuses()
        with self.shelf.lock:
            running = sum(self.shelf.book(run_id).intended_state == State.RUNNING for run_id in self.shelf.unfinished)
        ages = [feed.newest_bar_age_ms for feed in feeds if feed.newest_bar_age_ms is not None]
        return Status(
            server="sqtui",
            version=__version__,
            demo=self.sources.mode == "demo",
            now_ms=self.clock.now_ms(),
            uptime_s=round(time.monotonic() - self.started, 1),
            books_running=running,
            roster=self.shelf.roster,
            feeds_open=sum(feed.state in ("live", "polling") for feed in feeds),
            feeds=feeds,
            fetching=self.sources.fetches(),
            default_source=self.sources.default(),
            newest_market_event_age_ms=min(ages, default=None),
        )


@contextmanager
def open_sandbox(home: Path, clock: Clock, mode: Mode = "live") -> Iterator[Sandbox]:
    """Run a home folder's books until the block ends. The caller sees to it that no other process does."""
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(home / "journal.db", is_throwaway=mode == "demo")))
        policies = Policies(database)
        keys = Keys(database, home, clock, policies)
        shelf, library, attention = Shelf(database), Library(home), Attention()
        sources = stack.enter_context(closing(Sources(home, shelf, clock, mode)))
        research = stack.enter_context(closing(Research(shelf, sources, library, clock)))
        records, trading = Records(shelf, clock), Trading(shelf, sources, policies, attention)
        agents, notebook = (
            Agents(shelf, keys, policies, trading, has_feeds=mode == "live"),
            Notebook(database, shelf, clock),
        )
        opening = Opening(shelf, sources, library, clock, agents, trading)
        Alarms(shelf, clock, keys.last_call_ms)
        stack.enter_context(closing(Notifier(home, shelf)))
        # Bars start to flow only now that all who watch them are in place.
        player = stack.enter_context(closing(Player(shelf)))
        for refresh in (sources.refresh, player.refresh):
            shelf.on_roster_change.append(refresh)
            refresh()
        yield Sandbox(
            clock=clock,
            database=database,
            shelf=shelf,
            keys=keys,
            sources=sources,
            connections=Connections(sources, shelf, clock),
            opening=opening,
            trading=trading,
            records=records,
            overview=Overview(shelf, records),
            research=research,
            authoring=Authoring(library, sources),
            agents=agents,
            attention=attention,
            briefer=Briefer(shelf, records, agents, clock, attention),
            market=MarketReader(shelf, sources, clock, attention),
            replays=Replays(shelf, records, attention),
            oversight=Oversight(shelf, trading, records),
            notebook=notebook,
            memory=Memory(shelf, records, notebook, attention, clock),
            signals=Signals(shelf, opening, trading, agents),
            leaderboard=Leaderboard(shelf, records, is_demo=mode == "demo"),
        )

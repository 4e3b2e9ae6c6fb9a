"""A book as it stands, and its answers to commands and bars."""

from typing import Any

from pydantic import Field

from sqengine.strategy.findings import Finding
from sqengine.strategy.forms import Number
from sqengine.wire.replies.base import ZERO, Reply
from sqengine.wire.replies.journal import Event
from sqengine.wire.replies.market import Bar
from sqengine.wire.replies.orders import Lot, PendingOrder, RestingOrder
from sqengine.wire.replies.results import Halt


class TriggerReading(Reply):
    rule: str
    english: str
    holds: bool | None = Field(None, description="At the last decision bar; null while it is warming up.")
    values: dict[str, float | None] = Field({})


class Readings(Reply):
    triggers: list[TriggerReading]


class GuardUse(Reply):
    name: str
    used: float
    limit: float


class ReplayState(Reply):
    session: str
    blind: bool
    bars: int
    truth: str | None = Field(None, description="What is replayed. If blind, the agent is told once it has finished.")
    finished: bool = Field(False, description="Until then, orders that name no book are still meant for this one.")


class Positions(Reply):
    cash: Number
    equity: Number
    realized_pnl: Number = ZERO
    fees: Number = ZERO
    positions: list[Lot] = Field([])
    resting: list[RestingOrder] = Field([])
    pending: list[PendingOrder] = Field([], description="Orders that wait for the operator's approval.")
    last_bar: Bar | None = None
    guards: list[GuardUse] = Field([])


class Run(Reply):
    run_id: str
    name: str = ""
    state: str = "running"
    pending_state: str | None = Field(None, description="The state that takes effect with the next bar.")
    halt: Halt | None = None
    mode: str = ""
    agent: str = ""
    symbol: str = ""
    timeframe: str = ""
    bar_size: str = ""
    source: str = Field("", description="A provider, push, play or synthetic.")
    data_source: str = Field("", description="The connection that it is bound to.")
    guards: dict[str, Any] = Field({})
    created_ms: int | None = None
    bars_seen: int = 0
    warming: str | None = Field(None, description='Such as "37/200" while indicators lack history.')
    starting_capital: Number | None = None
    cash: Number | None = None
    equity: Number | None = None
    day_start_equity: Number | None = Field(None, description="A live book's equity at `day_start_ms`.")
    peak_equity: Number | None = None
    position: Number = Field(ZERO, description="Negative when short.")
    resting: int | list[Any] = Field(0, description="The number of resting orders.")
    last_bar_ms: int | None = None
    last_close: Number | None = None
    next_bar_ms: int | None = Field(None, description="When the bar after the last one opens, on a live feed.")
    stale: bool = Field(False, description="The market is open, and its bars have stopped coming.")
    question: str | None = Field(None, description="What the operator must answer before it trades on.")
    pending: int = Field(0, description="The number of orders that wait for approval.")
    replay: ReplayState | None = None
    archived: bool = Field(False, description="Its agent has erased it, and no longer sees it.")
    ended: bool = Field(False, description="Its last bar has been played.")
    last_seq: int = 0
    qty_step: Number | None = Field(None, description="These two are fixed by the first bar, unless they were set.")
    tick: Number | None = None
    findings: list[Finding] = Field([], description="When the book is made, its strategy's warnings.")
    spark: list[float] = Field([], description="Equity over the book's life, for a sparkline.")


class Retired(Reply):
    """Stopped dollar books summed, so that a total does not jump when one stops."""

    capital: Number = ZERO
    pnl: Number = ZERO
    today: Number = ZERO


class Runs(Reply):
    runs: list[Run]
    retired: dict[str, Retired] = Field({}, description="With `day_start_ms`: for live books, and for practice ones.")
    cursor: int = Field(0, description="The id of the newest event of any book, to start a stream after.")


class Ack(Reply):
    """A command is on disk. It takes effect on the first bar that opens at or after `effective_ms`."""

    run_id: str = ""
    status: str = "accepted"
    state: str = ""
    effective_ms: int | None = None


class Pushed(Reply):
    accepted: int = 0
    ignored: int = Field(0, description="Repeats, and bars outside market hours.")
    equity: Number | None = None
    last_seq: int = 0


class Step(Reply):
    type: str = Field(description="bar, end, or on a live book waiting")
    bar: Bar | None = None
    events: list[Event] = Field([])
    stepped: int | None = Field(None, description="How many bars were replayed.")
    others: dict[str, Bar] = Field({}, description="The last bar of each other book of the session.")
    last_seq: int | None = None
    next_open_ms: int | None = None

"""Agents, their totals and their keys."""

from typing import Any

from pydantic import Field

from sqengine.strategy.forms import Number
from sqengine.wire.replies.base import ZERO, Reply
from sqengine.wire.replies.books import Run
from sqengine.wire.replies.journal import Event


class Totals(Reply):
    """Books summed. Stopped and erased ones still count towards the return."""

    books: int = Field(0, description="Those still trading, as are `cash` and `equity`.")
    cash: Number = ZERO
    equity: Number = ZERO
    pnl: Number = ZERO
    return_pct: float | None = None
    drawdown_pct: float | None = Field(None, description="Measured only under a policy that limits it.")


class Account(Reply):
    name: str
    policy: dict[str, Any] = Field({})
    book_capital: Number = Field(ZERO, description="Of a book that a verb or a signal would make now.")
    paused: str | None = Field(None, description="Why all its books are paused.")
    live: Totals = Field(default_factory=Totals, description="Books on a vendor's prices.")
    practice: Totals = Field(default_factory=Totals, description="Books on pushed, played or synthetic bars.")
    keys: list[str] = Field([], description="The scope of each key in use.")
    last_call_ms: int | None = Field(None, description="Since the sandbox started.")


class Accounts(Reply):
    agents: list[Account]
    new_agents: dict[str, Any] = Field({}, description="The policy that a new name gets.")


class Briefing(Reply):
    now_ms: int
    account: Account
    runs: list[Run]
    events: list[Event] = Field(description="Outcomes, and what others did, since the last briefing.")
    untold: dict[str, int] = Field({}, description="How many earlier events of each book are left to its journal.")
    warnings: list[str]


class KeyInfo(Reply):
    id: str
    name: str
    scope: str
    created_ms: int
    revoked: bool = False


class NewKey(KeyInfo):
    key: str


class Keys(Reply):
    keys: list[KeyInfo]

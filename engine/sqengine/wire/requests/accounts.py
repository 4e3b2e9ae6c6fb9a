"""Agents' policies and keys."""

from decimal import Decimal

from pydantic import Field

from sqengine.strategy.forms import (
    Capital,
    Costs,
    Guards,
    Percent,
    Symbol,
)
from sqengine.wire.requests.base import AgentName, Approval, Request
from sqengine.wire.words import Scope


class Policy(Request):
    """What an agent's books must keep to. What is left out is open."""

    budget: Capital | None = Field(None, description="The most capital in its books at once, less what others lost.")
    symbols: list[Symbol] | None = Field(None, min_length=1, max_length=1_000)
    guards: Guards = Field(default_factory=Guards, description="Its books get these, or their own if tighter.")
    costs: Costs = Field(default_factory=Costs, description="Its books pay these, or their own if higher.")
    account_drawdown_pct: Percent | None = Field(None, description="Past this, all its books are flattened.")
    approval: Approval = None
    book_capital: Capital = Field(Decimal(100_000), description="Of a book that a one-shot verb makes by itself.")


class KeyRequest(Request):
    name: AgentName
    scope: Scope = "trade"

"""Orders, from their preview to their receipt, and the lots that they open."""

from typing import Any

from pydantic import Field

from sqengine.strategy.forms import Number
from sqengine.wire.replies.base import ZERO, Reply
from sqengine.wire.replies.journal import Event, Fill
from sqengine.wire.replies.results import Trade


class Preview(Reply):
    """What an order would do if it filled at its own price, or else at the last close."""

    rejection: str | None = None
    code: str | None = Field(None, description="Of the rejection, if the order would not even rest.")
    last: Number | None = Field(None, description="The last close.")
    opens: Number = Field(ZERO, description="The quantity of the new lot.")
    closes: Number = ZERO
    price: Number | None = None
    value: Number = ZERO
    fee: Number = ZERO
    pnl: Number | None = Field(None, description="Of what it closes.")
    stop: Number | None = None
    target: Number | None = None
    risk: Number | None = Field(None, description="What the new lot loses at its stop, before costs.")
    risk_pct: float | None = None
    position: Number = Field(ZERO, description="Afterwards, as is `cash`.")
    cash: Number = ZERO
    flags: list[str] = Field([])


class Lot(Reply):
    lot_id: str = ""
    order_id: str | None = Field(None, description="The order that opened it.")
    symbol: str = ""
    side: str = Field(description="long or short")
    qty: Number
    entry_price: Number | None = None
    entry_time_ms: int | None = None
    stop: Number | None = None
    target: Number | None = None
    trailing: bool = False
    rung: int | None = Field(None, description="The rung of a ladder that holds it, the first to be reached being 1.")
    unrealized_pnl: Number | None = Field(None, description="At the last close, net of the entry fee.")


class RestingOrder(Reply):
    id: str
    order_id: str = ""
    symbol: str = ""
    side: str
    qty: Number | None = Field(None, description="Null where the size is worked out at the fill.")
    size: dict[str, str] | None = None
    type: str = "market"
    limit: Number | None = None
    stop: Number | None = None
    stop_loss: dict[str, str] | None = None
    take_profit: dict[str, str] | None = None
    reduce_only: bool = False
    rung: int | None = None
    expires_ms: int | None = None


class PendingOrder(Reply):
    """An order that waits for the operator."""

    run_id: str
    order_id: str
    book: str
    agent: str
    symbol: str
    order: dict[str, Any] = Field(description="As it was sent.")
    sha256: str
    asked_ms: int
    expires_ms: int
    preview: Preview


class Approvals(Reply):
    approvals: list[PendingOrder]


class OrderAck(Reply):
    order_id: str
    status: str = "resting"
    earliest_fill_ms: int | None = None
    market_open: bool = True
    resting: bool = True
    canonical: str | None = Field(None, description="Its terms in one fixed spelling, as the journal has them.")
    sha256: str | None = None
    version: str | None = None


class ClosingOrder(OrderAck):
    lot_id: str
    opened_by: str


class Closing(Reply):
    orders: list[ClosingOrder]


class OrderStatus(Reply):
    order_id: str
    status: str = Field(description="pending_approval, vetoed, resting, filled, cancelled, expired or rejected")
    message: str | None = Field(None, description="Why it was rejected or cancelled.")
    order: Event
    fills: list[Fill] = Field([])


class Receipt(OrderStatus):
    """Why an order was placed, and what came of it. `order` has what its agent had `seen`, and its book's `guards`."""

    signal: Event | None = Field(None, description="For a rule's order, the values that fired it.")
    approvals: list[Event] = Field([])
    trades: list[Trade] = Field([], description="Those that it closed, or that closed the lot that it opened.")
    open_lot: Lot | None = None

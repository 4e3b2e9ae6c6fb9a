"""Placing, changing, approving and closing orders."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sqengine.strategy.forms import (
    Name,
    Percent,
    Price,
    Quantity,
    Size,
    Stop,
    Target,
    problem,
    stop_needed_by,
)
from sqengine.wire.requests.base import Request, epoch_ms
from sqengine.wire.requests.books import RunRequest
from sqengine.wire.words import MAX_RATIONALE
from sqfeeds.times import LAST_MS


class OrderRequest(Request):
    side: Literal["buy", "sell"]
    qty: Quantity | None = None
    size: Size | None = None
    type: Literal["market", "limit", "stop", "stop_limit"] = "market"
    limit: Price | None = None
    stop: Price | None = Field(None, description="The price that triggers a stop order.")
    stop_loss: Stop | None = None
    take_profit: Target | None = None
    tif: Annotated[Literal["gtc", "day"] | int, BeforeValidator(lambda tif: _time_in_force(tif))] = "gtc"
    reverse: bool = False
    rationale: str | None = Field(None, max_length=MAX_RATIONALE)
    confidence: float | None = Field(None, ge=0, le=1)
    setup_tag: Name | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.qty is None) == (self.size is None):
            raise problem("bad_size", "Give either qty or size.", "qty")
        for name in ("limit", "stop"):
            needed, given = name in self.type, getattr(self, name) is not None
            if needed and not given:
                raise problem("missing_field", f"Add {name!r}, the price that a {self.type} order waits for.", name)
            if given and not needed:
                way_out = "Set the order's type" + (", or protect an entry with stop_loss" if name == "stop" else "")
                raise problem("wrong_type", f"A {self.type} order takes no {name!r}. {way_out}.", name)
        size_type, target_type = (form.type if form else "" for form in (self.size, self.take_profit))
        if not self.stop_loss and (message := next(stop_needed_by(size_type, target_type, "stop_loss"), None)):
            raise problem("needs_stop", message, "stop_loss")
        return self


def _time_in_force(value: Any) -> Any:
    if isinstance(value, str) and value.lower() in ("gtc", "day"):
        return value.lower()
    expiry = epoch_ms(value) if isinstance(value, datetime) or str(value)[:1].isdigit() else None
    if not re.fullmatch(r"[0-9]{1,13}", str(expiry)) or int(str(expiry)) >= LAST_MS:
        raise problem("bad_tif", 'Time in force is "gtc", "day", or an expiry time in epoch milliseconds or ISO.')
    return int(str(expiry))


class ExitsRequest(Request):
    """A field that is left out keeps its level, and null removes it."""

    stop_loss: Stop | None = None
    take_profit: Target | None = None
    rationale: str | None = Field(None, max_length=MAX_RATIONALE)

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.model_fields_set & {"stop_loss", "take_profit"}:
            raise problem("missing_field", "Give stop_loss, take_profit or both.", "stop_loss")
        return self


class CloseRequest(Request):
    """How much of a lot to close. With neither field, all of it."""

    qty: Quantity | None = None
    pct: Percent | None = None
    rationale: str | None = Field(None, max_length=MAX_RATIONALE)

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if self.qty and self.pct:
            raise problem("bad_size", "Give qty or pct, not both.", "qty")
        return self


class ClosePositionRequest(CloseRequest):
    """Which lots to close: one by its id or its order's, or all, or with none of these the only one."""

    lot_id: Name | None = None
    order_id: Name | None = Field(None, description="The order that opened the lot.")
    all: bool = False


class ApproveRequest(Request):
    sha256: str | None = Field(None, max_length=64, description="Approve it only if it is this order.")


class VetoRequest(Request):
    reason: str = Field(min_length=1, max_length=MAX_RATIONALE, description="The agent is told this.")


class FirstOrderRequest(Request):
    """An order on a book that has not been made yet."""

    run: RunRequest
    order: OrderRequest

"""Commands that wait for their bar, so that none can act on a price that its sender had already seen."""

from typing import Literal

from pydantic import BaseModel

from sqengine.kernel.codes import State
from sqengine.trading import controls
from sqengine.trading.events import Event
from sqengine.trading.trader import Trader
from sqengine.wire.requests import ExitsRequest
from sqengine.wire.words import Control

Verb = Literal["cancel", "exits"] | Control


class Command(BaseModel, frozen=True):
    verb: Verb
    arrival_ms: int
    by: str
    order_id: str = ""
    lot_id: str = ""
    exits: ExitsRequest | None = None
    atr: float = 0
    at_last_close: bool = False  # no bar will come to close the position
    lifts_halt: bool = False  # sent by the operator to a book that they could see was halted

    def state_after(self, state: State) -> State:
        if self.verb in ("pause", "flatten"):
            return State.PAUSED if state == State.RUNNING else state
        if self.verb == "resume" and (state == State.PAUSED or self.lifts_halt):
            return State.RUNNING
        return State.STOPPED if self.verb == "stop" else state

    def subject(self) -> Event:
        """Return the fields that say what this is and what it is about."""
        fields = self.exits.model_dump(mode="json", exclude_unset=True) if self.exits else {}
        named = {name: value for name in ("order_id", "lot_id") if (value := getattr(self, name))}
        return {"command": self.verb, "by": self.by, **named, **fields}

    def apply(self, trader: Trader) -> list[Event]:
        if self.exits:
            return controls.change_exits(trader, self.lot_id, self.exits, self.atr)
        if self.verb == "cancel":
            return controls.cancel_order(trader, self.order_id)
        if self.verb == "stop":
            return controls.stop(trader, at_last_close=self.at_last_close)
        if self.verb == "flatten":
            return controls.flatten(trader, at_last_close=self.at_last_close)
        return controls.pause(trader) if self.verb == "pause" else controls.resume(trader, lifts_halt=self.lifts_halt)

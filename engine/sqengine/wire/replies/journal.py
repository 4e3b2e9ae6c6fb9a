"""Events, fills, and digests of them."""

from typing import Any

from pydantic import Field

from sqengine.strategy.forms import Number
from sqengine.wire.replies.base import ZERO, Reply


class Event(Reply):
    """One entry of a journal. Its other fields depend on its kind."""

    seq: int
    kind: str
    time_ms: int = 0
    id: int | None = Field(None, description="Rises across all books; the cursor of the all-books stream.")
    run_id: str | None = None

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name] if name in self.__dict__ else (self.model_extra or {})[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self.__dict__.get(name, (self.model_extra or {}).get(name, default))


class Events(Reply):
    events: list[Event]
    next_after_seq: int | None = None


class Fill(Reply):
    seq: int = 0
    time_ms: int = 0
    order_id: str = ""
    symbol: str = ""
    side: str
    qty: Number
    price: Number
    fee: Number = ZERO
    flags: list[str] = Field([])


class Fills(Reply):
    fills: list[Fill]


class BookDigest(Reply):
    run_id: str
    name: str
    fills: int = 0
    pnl: Number = Field(ZERO, description="The change in equity.")
    refusals: int = 0
    alerts: list[str] = Field([])


class Digest(Reply):
    """What has happened since an event, for the books that moved most."""

    since_ms: int | None = None
    fills: int = 0
    books: list[BookDigest] = Field([])
    more_books: int = 0

"""The state of the sandbox and of its sources."""

from pydantic import Field

from sqengine.wire.replies.base import Reply


class FeedStatus(Reply):
    provider: str
    id: str = ""
    name: str = Field("", description="The provider or, where that has several connections, the label.")
    state: str = Field(description="idle, connecting, live, polling, retrying, spent, failed or bad_key")
    detail: str = ""
    newest_bar_age_ms: int | None = None
    stale_symbols: int = 0


class Fetch(Reply):
    """History that is being fetched."""

    bar_size: str
    fraction: float
    bars: int


class Status(Reply):
    server: str = ""
    version: str = ""
    demo: bool = False
    now_ms: int | None = None
    uptime_s: float = 0
    books_running: int = 0
    roster: int = Field(0, description="Changes whenever a book is made, renamed, moved, finished or erased.")
    feeds_open: int = 0
    feeds: list[FeedStatus] = Field([])
    fetching: list[Fetch] = Field([])
    default_source: str | None = Field(
        None, description="The source of a book that names none; null if by asset class."
    )
    newest_market_event_age_ms: int | None = None


class DemoClock(Reply):
    now_ms: int
    paused: bool
    minutes_a_second: float


class SymbolAge(Reply):
    symbol: str
    age_ms: int | None = Field(None, description="Since its newest bar closed.")
    stale: bool = False


class Source(Reply):
    id: str
    provider: str
    label: str = ""
    key_hint: str = ""
    feeding: list[str] = Field([])
    feed: FeedStatus | None = None
    symbols: list[SymbolAge] = Field([])


class Sources(Reply):
    """`provider`, `key_hint` and `feeding` are the first connection's."""

    connected: bool = False
    sources: list[Source] = Field([])
    keyless: list[Source] = Field([])
    live_required: bool = False
    provider: str | None = None
    key_hint: str | None = None
    feeding: list[str] = Field([])


class Connected(Reply):
    connected: bool
    id: str = ""
    provider: str = ""
    label: str = ""
    summary: str = ""
    replaced: bool = False
    disconnected: list[str] = Field([])
    books_waiting: int = 0

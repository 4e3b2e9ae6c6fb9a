"""The one shape of a source of live bars and history."""

from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Literal, Protocol

from sqfeeds.bars import Bar, Bars

FeedState = Literal["idle", "connecting", "live", "retrying", "failed"]


@dataclass(frozen=True)
class Health:
    """How a feed is doing. `detail` is a sentence for the operator and never holds a key."""

    state: FeedState
    detail: str = ""


class Listener(Protocol):
    """Hears a feed, on the feed's own thread. Neither call may block."""

    def on_subscribed(self, symbol: str) -> None:
        """The stream has begun or resumed for this symbol, so earlier bars may have been missed."""

    def on_bar(self, symbol: str, bar: Bar) -> None:
        """A one-minute bar has closed."""


class Feed(Protocol):
    def whole_volume(self, symbol: str) -> bool:
        """Say whether this feed's volume is the whole market's."""

    def history(self, symbol: str, size_ms: int, start_ms: int, end_ms: int) -> Bars:
        """Fetch the split-adjusted bars that open at or after `start_ms` and have closed by `end_ms`.

        Blocks, and raises a `Refusal` on failure.
        """

    def watch(self, symbols: Set[str]) -> None:
        """Stream exactly these symbols from now on. Returns at once."""

    def health(self) -> Health: ...

    def close(self) -> None: ...


FeedOpener = Callable[[Listener], Feed]

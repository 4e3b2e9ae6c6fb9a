"""Vendor keys, in a file that only its owner can read. Nothing else stores them."""

import secrets
from functools import partial
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from sqengine.private_files import write_private
from sqengine.wire.words import SYNTHETIC
from sqfeeds.bars import Bar
from sqfeeds.clock import Clock
from sqfeeds.errors import Conflict, Invalid
from sqfeeds.feed import Feed, FeedOpener
from sqfeeds.synthetic import SyntheticFeed
from sqfeeds.vendors import VENDORS, Credentials


class Connection(BaseModel):
    id: str
    provider: str
    key: str = Field(repr=False)
    secret: str | None = Field(repr=False)

    @property
    def credentials(self) -> Credentials:
        return Credentials(self.key, self.secret)


class _Stored(BaseModel):
    version: int = 1
    connections: list[Connection] = []


class Vault:
    """Holds one connection for each provider."""

    def __init__(self, home: Path) -> None:
        self._path = home / "sources.json"
        try:
            stored = _Stored.model_validate_json(self._path.read_bytes()) if self._path.exists() else _Stored()
        except ValidationError:
            # The error would quote the keys.
            raise Invalid(f"{self._path} is damaged. Delete it, and connect your keys again.", "bad_file") from None
        self.connections = {connection.provider: connection for connection in stored.connections}

    def choose(self, name: str | None) -> Connection:
        """Return the connection with this id or provider, or with no name the first."""
        for connection in self.connections.values():
            if name in (None, connection.id, connection.provider):
                return connection
        missing = "No market data is connected" if name is None else f"No source {name[:60]!r} is connected"
        raise Conflict(
            f"{missing}. Run `sqtui connect {name if name in VENDORS else next(iter(VENDORS))}`, "
            "or use the source synthetic, or bars of your own.",
            "no_data_source",
        )

    def opener(self, source: str, clock: Clock) -> FeedOpener:
        """Return what opens the feed of a connected provider, or of the synthetic market."""
        if source == SYNTHETIC:
            return partial(SyntheticFeed, clock)
        return partial(VENDORS[source].open, self.connections[source].credentials, clock)

    def store(self, provider: str, credentials: Credentials) -> Connection:
        existing = self.connections.get(provider)
        name = existing.id if existing else f"ds_{secrets.token_hex(6)}"
        connection = Connection(id=name, provider=provider, key=credentials.key, secret=credentials.secret)
        self._save(self.connections | {provider: connection})
        return connection

    def remove(self, provider: str) -> None:
        self._save({name: connection for name, connection in self.connections.items() if name != provider})

    def _save(self, connections: dict[str, Connection]) -> None:
        write_private(self._path, _Stored(connections=list(connections.values())).model_dump_json(indent=2))
        self.connections = connections


def open_for_history(home: Path, name: str | None, clock: Clock) -> tuple[str, Feed]:
    """Return a source's name and a feed that streams nothing, so that it can be used beside a running sandbox."""
    vault = Vault(home)
    source = name if name == SYNTHETIC else vault.choose(name).provider
    return source, vault.opener(source, clock)(_Deaf())


class _Deaf:
    def on_subscribed(self, symbol: str) -> None: ...

    def on_bar(self, symbol: str, bar: Bar) -> None: ...

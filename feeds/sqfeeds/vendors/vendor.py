"""The one shape of a vendor."""

import re
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from sqfeeds.clock import Clock
from sqfeeds.errors import Invalid
from sqfeeds.vendors.credentials import Credentials

if TYPE_CHECKING:
    from sqfeeds.feed import Feed, Listener


class _Adapter(Protocol):
    """What a vendor's module defines."""

    def prove(self, credentials: Credentials) -> str: ...

    def open_feed(self, credentials: Credentials, clock: Clock, listener: "Listener") -> "Feed": ...


@dataclass(frozen=True)
class Vendor:
    """What is known of a vendor without loading its module, which has the vendor's name and loads on first use."""

    name: str
    title: str
    key_variables: tuple[str, ...]
    secret_variables: tuple[str, ...]
    key_help: str

    @property
    def needs_secret(self) -> bool:
        return bool(self.secret_variables)

    def prove(self, credentials: Credentials) -> str:
        """Try the key with one cheap request and say what it gives. Blocks, and raises a `Refusal` on failure."""
        self._check(credentials)
        return self._adapter().prove(credentials)

    def open(self, credentials: Credentials, clock: Clock, listener: "Listener") -> "Feed":
        """Return a feed, which contacts the vendor only once it is asked for bars."""
        self._check(credentials)
        return self._adapter().open_feed(credentials, clock, listener)

    def _adapter(self) -> _Adapter:
        return cast(_Adapter, import_module(f"{__package__}.{self.name}"))

    def _check(self, credentials: Credentials) -> None:
        # HTTP libraries echo a header that they cannot send, so such a key must never reach one.
        parts = {"key": credentials.key, **({"secret": credentials.secret or ""} if self.needs_secret else {})}
        for part, text in parts.items():
            if not re.fullmatch(r"[!-~]+", text):
                fault = "holds a space or a character that no key has" if text else "is missing"
                raise Invalid(f"The {self.title} {part} {fault}. Copy it again. {self.key_help}", "bad_vendor_key")

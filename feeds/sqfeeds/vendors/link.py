"""One socket to a vendor, kept open and subscribed for as long as it has symbols."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from sqfeeds.bars import Bar
from sqfeeds.feed import Health, Listener
from sqfeeds.vendors.credentials import Credentials

log = logging.getLogger(__name__)

# websockets logs every frame at DEBUG, the one with the key too. Nothing can enable a logger outside the tree.
_SILENT = logging.Logger("silent", logging.CRITICAL + 1)

_FIRST_WAIT_SECONDS = 0.5
_CROWDED_WAIT_SECONDS = 4.0
_LONGEST_WAIT_SECONDS = 30.0
_STEADY_SECONDS = 60.0
_CLOSE_SECONDS = 0.5


@dataclass(frozen=True)
class Subscribed:
    """The vendor's answer to a request: every symbol that it now streams."""

    symbols: frozenset[str]


@dataclass(frozen=True)
class Declined:
    """The vendor's refusal of a request, which leaves the other symbols streaming."""

    reason: str


@dataclass(frozen=True)
class Closed:
    """A minute bar that has closed."""

    symbol: str
    bar: Bar


class Interrupted(Exception):
    """The socket is of no more use, but a new one may be."""


class Crowded(Interrupted):
    """The vendor wants fewer connections, so a quick retry would make things worse."""


class Rejected(Exception):
    """No new socket would fare better."""


class Dialect(Protocol):
    """What is particular to one vendor's socket. Any method may raise `Interrupted` or `Rejected`."""

    title: str
    url: str
    credentials: Credentials
    timeout_seconds: float

    def carries(self, symbol: str) -> bool: ...

    def log_in(self, socket: ClientConnection) -> Awaitable[None]: ...

    def request(self, symbol: str, subscribe: bool) -> str: ...

    def read(self, frame: str | bytes) -> Iterator[Subscribed | Declined | Closed]: ...


class Link:
    """Lives on one event loop. Other threads may only read `health`."""

    def __init__(self, dialect: Dialect, listener: Listener) -> None:
        self.dialect = dialect
        self.health = Health("idle")
        self._listener = listener
        self._wanted: frozenset[str] = frozenset()
        self._held: frozenset[str] = frozenset()
        self._announced: frozenset[str] = frozenset()
        self._declined: dict[str, str] = {}
        self._changed = asyncio.Event()
        self._answers: asyncio.Queue[Subscribed | Declined] = asyncio.Queue()
        self._one_socket = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None
        self._wait_seconds = _FIRST_WAIT_SECONDS

    def watch(self, symbols: frozenset[str]) -> None:
        if symbols == self._wanted or self.health.state == "failed":
            return
        self._wanted = symbols
        self._announced &= symbols
        self._declined.clear()
        self._changed.set()
        if self._task is None:
            self.health = Health("connecting", f"Connecting to {self.dialect.title}.")
            self._task = asyncio.create_task(self._stay_connected())
        elif not symbols:
            self._task.cancel()
            self._task, self.health = None, Health("idle")

    async def _stay_connected(self) -> None:
        now = asyncio.get_running_loop().time
        # A cancelled task may still be closing its socket, and vendors allow one at a time.
        async with self._one_socket:
            while self._task is asyncio.current_task():
                began = now()
                try:
                    await self._converse()
                except Rejected as error:
                    self._report(Health("failed", str(error)))
                    return
                except Exception as error:
                    if self._task is not asyncio.current_task():
                        return
                    if now() - began > _STEADY_SECONDS:
                        self._wait_seconds = _FIRST_WAIT_SECONDS
                    await self._back_off(self._interruption(error))

    async def _back_off(self, interruption: Interrupted) -> None:
        self._report(Health("retrying", f"{interruption} Trying again."))
        wait = max(self._wait_seconds, _CROWDED_WAIT_SECONDS if isinstance(interruption, Crowded) else 0)
        self._wait_seconds = min(2 * wait, _LONGEST_WAIT_SECONDS)
        await asyncio.sleep(random.uniform(wait / 2, wait))

    def _interruption(self, error: Exception) -> Interrupted:
        title, cause = self.dialect.title, self.dialect.credentials.quote(error)
        match error:
            case Interrupted():
                return error
            case TimeoutError():
                return Interrupted(f"{title} did not answer within {self.dialect.timeout_seconds:g} s.")
            case InvalidStatus() if error.response.status_code == 429:
                return Crowded(f"{title} has had too many attempts to connect (HTTP 429).")
            case ConnectionClosed():
                return Interrupted(f"The connection to {title} was lost.")
            case OSError() | WebSocketException():
                return Interrupted(f"Cannot reach {title}: {cause}.")
        return Interrupted(f"{title} sent something unexpected ({type(error).__name__}: {cause}).")

    async def _converse(self) -> None:
        self._held = self._announced = frozenset()
        self._declined, self._answers = {}, asyncio.Queue()
        patience = self.dialect.timeout_seconds
        opening = connect(self.dialect.url, open_timeout=patience, close_timeout=_CLOSE_SECONDS, logger=_SILENT)
        async with opening as socket:
            async with asyncio.timeout(patience):
                await self.dialect.log_in(socket)
            jobs = [asyncio.create_task(self._listen(socket)), asyncio.create_task(self._steer(socket))]
            try:
                await asyncio.gather(*jobs)
            finally:
                for job in jobs:
                    job.cancel()

    async def _listen(self, socket: ClientConnection) -> None:
        while True:
            for event in self.dialect.read(await socket.recv()):
                if isinstance(event, Closed):
                    self._wait_seconds = _FIRST_WAIT_SECONDS
                    if event.symbol in self._announced:
                        self._tell(self._listener.on_bar, event.symbol, event.bar)
                    continue
                if isinstance(event, Subscribed):
                    self._held = event.symbols
                    self._announce()
                self._answers.put_nowait(event)

    async def _steer(self, socket: ClientConnection) -> None:
        """Ask for one symbol at a time, since a vendor refuses a whole request for one symbol too many."""
        while True:
            self._changed.clear()
            self._announce()
            if symbol := min(self._held - self._wanted, default=None):
                await self._ask(socket, symbol, subscribe=False)
                if symbol in self._held:
                    raise Interrupted(f"{self.dialect.title} would not stop sending {symbol}.")
            elif symbol := min(self._wanted - self._held - self._declined.keys(), default=None):
                answer = await self._ask(socket, symbol, subscribe=True)
                if symbol not in self._held and not self._changed.is_set():
                    self._declined[symbol] = answer.reason if isinstance(answer, Declined) else "Check the symbol."
            else:
                self._report(self._settled_health())
                await self._changed.wait()

    async def _ask(self, socket: ClientConnection, symbol: str, subscribe: bool) -> Subscribed | Declined:
        self._answers = asyncio.Queue()  # anything in the old one answered no request of ours
        async with asyncio.timeout(self.dialect.timeout_seconds):
            await socket.send(self.dialect.request(symbol, subscribe))
            return await self._answers.get()

    def _settled_health(self) -> Health:
        if not self._declined:
            return Health("live")
        reasons = " ".join(dict.fromkeys(self._declined.values()))
        return Health("retrying", f"{self.dialect.title} will not send {', '.join(self._declined)}. {reasons}")

    def _announce(self) -> None:
        before, self._announced = self._announced, self._held & self._wanted
        for symbol in sorted(self._announced - before):
            self._tell(self._listener.on_subscribed, symbol)

    def _report(self, health: Health) -> None:
        if self._task is None:
            return
        if health.detail and health != self.health:
            log.warning("%s", health.detail)
        self.health = health

    def _tell(self, hear: Callable[..., None], *news: object) -> None:
        try:
            hear(*news)
        except Exception:
            # The listener's fault with one symbol must not cost the others their socket.
            log.exception("The listener of %s failed", self.dialect.title)

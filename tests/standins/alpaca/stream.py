"""The stand-in's stream side."""

import asyncio
import json
import logging
from contextlib import suppress
from dataclasses import dataclass, field

import msgpack
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from sqfeeds.times import SECOND_MS
from tests.standins.alpaca.wire import CRYPTO_PATH, HOST, POLL_SECONDS, well_formed, wire_bar

STREAM_ERRORS = {
    400: "invalid syntax",
    401: "not authenticated",
    402: "auth failed",
    403: "already authenticated",
    404: "auth timeout",
    405: "symbol limit exceeded",
    406: "connection limit exceeded",
    407: "slow client",
    409: "insufficient subscription",
    410: "invalid subscribe action for this feed",
    500: "internal error",
}

_AUTH_SECONDS = 10
_CHANNELS = {"bars": ("b", 0), "updatedBars": ("u", 30 * SECOND_MS)}  # message type, and delay after the close


class StreamServer:
    def __init__(self, vendor, tapes):
        self._vendor = vendor
        self._tapes = tapes
        self.clients = []
        self.holding = False

    async def start(self):
        # Silent, or a test that looks for keys in the client's DEBUG log would find the server's copy.
        silent = logging.Logger("silent", logging.CRITICAL + 1)
        self._server = await serve(self._talk, HOST, 0, process_request=self._admit, logger=silent, close_timeout=0.1)
        return self._server.sockets[0].getsockname()[1]

    async def stop(self):
        await self.drop()
        self._server.close()
        await self._server.wait_closed()

    async def drop(self):
        clients, self.clients = self.clients, []
        for client in clients:
            client.socket.transport.abort()

    def _admit(self, socket, request):
        self._vendor.handshakes += 1
        status = self._vendor.handshake_status if request.path in ("/v2/iex", "/v2/sip", CRYPTO_PATH) else 404
        return socket.respond(status, "refused") if status else None

    async def _talk(self, socket):
        client = _Client(socket)
        self.clients.append(client)
        pump = asyncio.create_task(self._pump(client))
        try:
            if not self._vendor.greets:
                await socket.wait_closed()
            await client.send({"T": "success", "msg": "connected"})
            if await self._log_in(client):
                while True:
                    await client.send(self._obey(client, await client.receive()))
        except ConnectionClosed:
            pass
        finally:
            pump.cancel()
            self.clients = [other for other in self.clients if other is not client]

    async def _log_in(self, client):
        headers, path = client.socket.request.headers, client.socket.request.path
        keys = (headers.get("APCA-API-KEY-ID"), headers.get("APCA-API-SECRET-KEY"))
        try:
            async with asyncio.timeout(_AUTH_SECONDS):
                while keys == (None, None):
                    command = await client.receive()
                    if command.get("action") == "auth":
                        keys = (command.get("key", ""), command.get("secret"))
                    else:
                        await client.send(error_message(401 if command else 400))
        except TimeoutError:
            reply = error_message(404)
        else:
            if keys != (self._vendor.key, self._vendor.secret):
                reply = error_message(402)
            elif path == "/v2/sip":
                reply = error_message(409)
            elif any(other.logged_in and other.socket.request.path == path for other in self.clients):
                reply = error_message(406)
            else:
                client.logged_in, reply = True, {"T": "success", "msg": "authenticated"}
        await client.send(reply)
        return client.logged_in

    def _obey(self, client, command):
        action = command.pop("action", None)
        crypto = client.socket.request.path == CRYPTO_PATH
        if action not in ("subscribe", "unsubscribe"):
            return error_message(403 if action == "auth" else 400)
        if command.keys() - client.channels.keys():
            return error_message(410)
        if not all(well_formed(name, crypto) for names in command.values() for name in names):
            return error_message(400)
        if (
            action == "subscribe"
            and len(set().union(*client.channels.values(), *command.values())) > self._vendor.symbol_limit
        ):
            return error_message(405)
        now = self._vendor.clock.now_ms()
        for channel, names in command.items():
            for name in names:
                if action == "subscribe":
                    client.channels[channel].setdefault(name, now)
                else:
                    client.channels[channel].pop(name, None)
        return {"T": "subscription", **{channel: sorted(names) for channel, names in client.channels.items()}}

    async def _pump(self, client):
        with suppress(ConnectionClosed):
            while True:
                await asyncio.sleep(POLL_SECONDS)
                now = (
                    self._vendor.clock.now_ms()
                )  # read first, so that holding and then moving the clock lets nothing by
                due = [] if self.holding else self._take_due(client, now)
                for at in range(0, len(due), 100):
                    await client.send(*due[at : at + 100])

    def _take_due(self, client, now):
        due = []
        for channel, (kind, delay) in _CHANNELS.items():
            cursors = client.channels[channel]
            for name in cursors.keys() & self._tapes.keys():
                for bar in self._tapes[name].closed(cursors[name] - delay, now - delay):
                    sent = bar._replace(volume=bar.volume + 1) if kind == "u" else bar
                    message = {"T": kind, "S": name, **wire_bar(sent, client.binary)}
                    due.append(((bar.time_ms + delay, name), message))
                cursors[name] = max(cursors[name], now)
        return [message for _, message in sorted(due, key=lambda entry: entry[0])]


def error_message(code):
    return {"T": "error", "code": code, "msg": STREAM_ERRORS[code]}


@dataclass(eq=False)
class _Client:
    """One socket. Each channel maps a symbol to the time up to which it has been sent."""

    socket: ServerConnection
    logged_in: bool = False
    channels: dict = field(default_factory=lambda: {name: {} for name in (*_CHANNELS, "trades", "quotes", "dailyBars")})

    @property
    def binary(self):
        return self.socket.request.headers.get("Content-Type") == "application/msgpack"

    async def send(self, *messages):
        await self.socket.send(msgpack.packb(messages) if self.binary else json.dumps(messages))

    async def receive(self):
        """Return the next command, which is empty if it cannot be read."""
        frame = await self.socket.recv()
        try:
            return dict(msgpack.unpackb(frame) if self.binary else json.loads(frame))
        except (TypeError, ValueError):
            return {}

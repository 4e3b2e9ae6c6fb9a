"""A stand-in for Alpaca's market data on loopback sockets, for a free key.

It shares no wire code with the feed that it tests. To run it by hand:

    python -m tests.standins.alpaca FILE --symbol SPY --clock-file PATH --start 2024-03-01T14:30Z --speed 60
"""

import argparse
import asyncio
import json
import logging
import re
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, urlsplit

import msgpack
import numpy as np
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from sqfeeds.bars import Bars
from sqfeeds.calendars import NEW_YORK, Calendar
from sqfeeds.clock import FileClock
from sqfeeds.errors import Refusal
from sqfeeds.files import read_bars
from sqfeeds.fixed import ONE
from sqfeeds.symbols import is_crypto, normal_symbol
from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, iso, to_datetime, to_ms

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

_HOST = "127.0.0.1"
_POLL_SECONDS = 0.01
_AUTH_SECONDS = 10
_CRYPTO_STREAM = "/v1beta3/crypto/us"
_CHANNELS = {"bars": ("b", 0), "updatedBars": ("u", 30 * SECOND_MS)}  # message type, and delay after the close
_UNITS = {"Min": MINUTE_MS, "Hour": HOUR_MS, "Day": DAY_MS}
_UNAUTHORIZED = "<html><head><title>401 Authorization Required</title></head><body>nginx</body></html>"


class AlpacaStandIn:
    """Serves the given bars, keyed by the sandbox's spelling of each symbol, as the clock passes their closes.

    The attributes that `__init__` sets without an underscore may be changed or read while it runs.
    """

    key = "PKSTANDIN0123456787Q"
    secret = "standInSecret0123456789abcdefghijklmnopq"

    def __init__(self, bars, clock):
        self.clock = clock
        self.page_size = 4_000  # under the 10,000 that clients ask for, so that pages are short
        self.symbol_limit = 30
        self.crypto_day_start_ms = 0
        self.serves_forming_bars = False  # whether a coarse bar appears before its period is over
        self.greets = True
        self.handshake_status = None  # an HTTP status with which to refuse new sockets
        self.requests = []  # the path and query of each REST request
        self.handshakes = 0
        self._tapes = {symbol.replace("-", "/"): _Tape(symbol, series) for symbol, series in bars.items()}
        self._clients = []
        self._holding = False
        self._rest_failure = None

    def __enter__(self):
        with ExitStack() as stack:
            rest = stack.enter_context(_RestServer((_HOST, 0), _RestHandler))
            rest.answer = self._answer
            threading.Thread(target=rest.serve_forever, args=[_POLL_SECONDS], daemon=True).start()
            stack.callback(rest.shutdown)
            self._loop = asyncio.new_event_loop()
            stack.callback(self._loop.close)
            thread = threading.Thread(target=self._loop.run_forever, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._loop.call_soon_threadsafe, self._loop.stop)
            stream_port = self._on_loop(self._start_stream())
            stack.callback(lambda: self._on_loop(self._stop_stream()))
            self._stop = stack.pop_all().close
        self.data_url = f"http://{_HOST}:{rest.server_address[1]}"
        self.stream_url = f"ws://{_HOST}:{stream_port}"
        self.environment = {"SQTUI_ALPACA_DATA_URL": self.data_url, "SQTUI_ALPACA_STREAM_URL": self.stream_url}
        return self

    def __exit__(self, *_):
        self._stop()

    @property
    def subscribed(self):
        """The symbols whose bars are being streamed, in the sandbox's spelling."""
        return {name.replace("/", "-") for client in list(self._clients) for name in list(client.channels["bars"])}

    @property
    def connections(self):
        return len(self._clients)

    def drop_connections(self):
        """Cut every socket with no goodbye. Bars that were held back from them are lost."""
        self._on_loop(self._drop())

    def hold_stream(self):
        """Be a late vendor: stream no bars until `release_stream`. REST is not held."""
        self._holding = True

    def release_stream(self):
        self._holding = False

    def fail_rest(self, status=500, body=None):
        """Answer every request thus until `restore_rest`. A body that is text is sent as HTML, any other as JSON."""
        self._rest_failure = _Reply(status, {"message": "request failed"} if body is None else body)

    def restore_rest(self):
        self._rest_failure = None

    def send(self, *messages):
        """Send these messages, as one frame, to every socket."""
        for client in list(self._clients):
            self._on_loop(client.send(*messages))

    def send_error(self, code):
        self.send(_error(code))

    def _on_loop(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def _answer(self, path, query, headers):
        self.requests.append((path, query))
        crypto = path.startswith(_CRYPTO_STREAM)
        keys = (headers["APCA-API-KEY-ID"], headers["APCA-API-SECRET-KEY"])
        if failure := self._rest_failure:
            return failure
        if keys != (self.key, self.secret) and not (crypto and keys == (None, None)):
            return _Reply(401, _UNAUTHORIZED)
        try:
            if path in ("/v2/stocks/bars", f"{_CRYPTO_STREAM}/bars"):
                return self._page(query, crypto)
            if path in ("/v2/stocks/bars/latest", f"{_CRYPTO_STREAM}/latest/bars"):
                return self._latest(query, crypto)
        except (KeyError, ValueError) as error:
            return _Reply(400, {"message": str(error)})
        return _Reply(404, {"message": "Not Found"})

    def _page(self, query, crypto):
        now = self.clock.now_ms()
        delayed = not crypto and query.get("feed", "sip") == "sip"
        latest = now - 15 * MINUTE_MS if delayed else now
        start = to_ms(datetime.fromisoformat(query["start"])) if "start" in query else now // DAY_MS * DAY_MS
        end = to_ms(datetime.fromisoformat(query["end"])) if "end" in query else latest
        if delayed and end > latest:
            return _RECENT_SIP
        timeframe = re.fullmatch(r"([1-5]?\d)(Min|Hour|Day)", query["timeframe"])
        limit = int(query.get("limit", 1_000))
        if not timeframe or not 0 < limit <= 10_000 or end < start:
            raise ValueError("invalid timeframe, limit or range")
        size = int(timeframe[1]) * _UNITS[timeframe[2]]
        day_start = self.crypto_day_start_ms if size == DAY_MS else 0
        skip, room = int(query.get("page_token", 0)), min(limit, self.page_size)
        page, passed = {}, 0
        for name, tape in self._named_tapes(query, crypto):
            bars = tape.aggregate(size, day_start, now, self.serves_forming_bars).between(start, end + 1)
            bars = bars[::-1] if query.get("sort") == "desc" else bars
            if rows := [_wire(bar) for bar in bars[max(skip - passed, 0) : max(skip + room - passed, 0)]]:
                page[name] = rows
            passed += len(bars)
        return _Reply(200, {"bars": page, "next_page_token": str(skip + room) if skip + room < passed else None})

    def _latest(self, query, crypto):
        if not crypto and query.get("feed") == "sip":
            return _RECENT_SIP
        now, tapes = self.clock.now_ms(), self._named_tapes(query, crypto)
        return _Reply(200, {"bars": {name: _wire(bar) for name, tape in tapes for bar in tape.closed(0, now)[-1:]}})

    def _named_tapes(self, query, crypto):
        names = sorted(query["symbols"].split(","))
        for name in names:
            if not _well_formed(name, crypto):
                raise ValueError(f"invalid symbol: {name}")
        return [(name, self._tapes[name]) for name in names if name in self._tapes]

    async def _start_stream(self):
        # Silent, or a test that looks for keys in the client's DEBUG log would find the server's copy.
        silent = logging.Logger("silent", logging.CRITICAL + 1)
        self._server = await serve(self._talk, _HOST, 0, process_request=self._admit, logger=silent, close_timeout=0.1)
        return self._server.sockets[0].getsockname()[1]

    async def _stop_stream(self):
        await self._drop()
        self._server.close()
        await self._server.wait_closed()

    async def _drop(self):
        clients, self._clients = self._clients, []
        for client in clients:
            client.socket.transport.abort()

    def _admit(self, socket, request):
        self.handshakes += 1
        status = self.handshake_status if request.path in ("/v2/iex", "/v2/sip", _CRYPTO_STREAM) else 404
        return socket.respond(status, "refused") if status else None

    async def _talk(self, socket):
        client = _Client(socket)
        self._clients.append(client)
        pump = asyncio.create_task(self._pump(client))
        try:
            if not self.greets:
                await socket.wait_closed()
            await client.send({"T": "success", "msg": "connected"})
            if await self._log_in(client):
                while True:
                    await client.send(self._obey(client, await client.receive()))
        except ConnectionClosed:
            pass
        finally:
            pump.cancel()
            self._clients = [other for other in self._clients if other is not client]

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
                        await client.send(_error(401 if command else 400))
        except TimeoutError:
            reply = _error(404)
        else:
            if keys != (self.key, self.secret):
                reply = _error(402)
            elif path == "/v2/sip":
                reply = _error(409)
            elif any(other.logged_in and other.socket.request.path == path for other in self._clients):
                reply = _error(406)
            else:
                client.logged_in, reply = True, {"T": "success", "msg": "authenticated"}
        await client.send(reply)
        return client.logged_in

    def _obey(self, client, command):
        action = command.pop("action", None)
        crypto = client.socket.request.path == _CRYPTO_STREAM
        if action not in ("subscribe", "unsubscribe"):
            return _error(403 if action == "auth" else 400)
        if command.keys() - client.channels.keys():
            return _error(410)
        if not all(_well_formed(name, crypto) for names in command.values() for name in names):
            return _error(400)
        if action == "subscribe" and len(set().union(*client.channels.values(), *command.values())) > self.symbol_limit:
            return _error(405)
        now = self.clock.now_ms()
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
                await asyncio.sleep(_POLL_SECONDS)
                now = self.clock.now_ms()  # read first, so that holding and then moving the clock lets nothing by
                due = [] if self._holding else self._take_due(client, now)
                for at in range(0, len(due), 100):
                    await client.send(*due[at : at + 100])

    def _take_due(self, client, now):
        due = []
        for channel, (kind, delay) in _CHANNELS.items():
            cursors = client.channels[channel]
            for name in cursors.keys() & self._tapes.keys():
                for bar in self._tapes[name].closed(cursors[name] - delay, now - delay):
                    sent = bar._replace(volume=bar.volume + 1) if kind == "u" else bar
                    message = {"T": kind, "S": name, **_wire(sent, client.binary)}
                    due.append(((bar.time_ms + delay, name), message))
                cursors[name] = max(cursors[name], now)
        return [message for _, message in sorted(due, key=lambda entry: entry[0])]


class _Tape:
    """One symbol's bars, and when each closes."""

    def __init__(self, symbol, bars):
        self.calendar = Calendar.of(symbol)
        self.size = bars.size_ms or MINUTE_MS
        self.bars = self.calendar.admit(bars, DAY_MS) if self.size == DAY_MS else bars
        self.closes = self.bars.time_ms + self.size
        self.regular = np.ones(len(self.bars), dtype=bool)
        if not is_crypto(symbol) and len(self.bars):
            self.days = (self.bars.time_ms - self.calendar.day_shift_ms) // DAY_MS
            first, opens, closes = self.calendar.sessions(int(self.days[0]), int(self.days[-1]))
            opens, self.session_closes = opens[self.days - first], closes[self.days - first]
            self.regular = (opens <= self.bars.time_ms) & (self.bars.time_ms < self.session_closes)
            if self.size == DAY_MS:
                self.closes = self.session_closes

    def closed(self, after_ms, by_ms):
        return self.bars[slice(*self.closes.searchsorted([after_ms, by_ms], side="right"))]

    def aggregate(self, size, day_start_ms, now, forming):
        bars = self.closed(0, now)
        if size < self.size or not len(bars):
            return bars[:0]
        if size == DAY_MS and not self.calendar.always_open:
            return self._stock_days(bars, now, forming)
        stamps = (bars.time_ms - day_start_ms) // size * size + day_start_ms
        periods = _merged(replace(bars, time_ms=stamps))
        return periods if forming else periods[periods.time_ms + size <= now]

    def _stock_days(self, bars, now, forming):
        """Prices are the regular session's, volume is the whole day's, and the stamp is New York's midnight."""
        days, known = self.days[: len(bars)], self.regular[: len(bars)]
        known = known if forming else known & (self.session_closes[: len(bars)] <= now)
        if not known.any():
            return bars[:0]
        merged = _merged(replace(bars, time_ms=days)[known])
        dates = [to_datetime(day * DAY_MS) for day in merged.time_ms]
        stamps = np.array([to_ms(moment.replace(tzinfo=NEW_YORK)) for moment in dates])
        return replace(merged, time_ms=stamps, volume=np.bincount(days, bars.volume)[merged.time_ms])


def _merged(bars):
    """Merge neighbours that have the same stamp."""
    stamps, firsts, counts = np.unique(bars.time_ms, return_index=True, return_counts=True)
    high, low = np.maximum.reduceat(bars.high, firsts), np.minimum.reduceat(bars.low, firsts)
    volume = np.add.reduceat(bars.volume, firsts)
    return Bars(stamps, bars.open[firsts], high, low, bars.close[firsts + counts - 1], volume, None)


def _wire(bar, binary=False):
    stamp = msgpack.Timestamp.from_unix_nano(bar.time_ms * 1_000_000) if binary else iso(bar.time_ms)
    prices = {name: units / ONE for name, units in zip("ohlc", bar[1:5], strict=True)}
    traded = bar.volume > 0
    return {"t": stamp, **prices, "v": bar.volume, "n": int(traded), "vw": prices["c"] if traded else 0}


def _well_formed(name, crypto):
    return re.fullmatch(r"[A-Z0-9]+/[A-Z]+" if crypto else r"[A-Z][A-Z0-9.]*", name)


def _error(code):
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


@dataclass(frozen=True)
class _Reply:
    status: int
    body: object


_RECENT_SIP = _Reply(403, {"message": "subscription does not permit querying recent SIP data"})


class _RestServer(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


class _RestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        reply = self.server.answer(url.path, dict(parse_qsl(url.query)), self.headers)
        html = isinstance(reply.body, str)
        content = (reply.body if html else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/html" if html else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        """Keep requests off the terminal."""


def main():
    parser = argparse.ArgumentParser(description="Serve a file's bars as Alpaca would, on a clock that this drives.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--symbol", required=True, type=normal_symbol)
    parser.add_argument("--clock-file", required=True, type=Path)
    parser.add_argument("--start", type=datetime.fromisoformat, help="UTC unless it has a zone (default: first bar)")
    parser.add_argument("--speed", type=float, default=1.0, help="times real time (default: 1)")
    options = parser.parse_args()
    try:
        bars = read_bars(options.file, symbol=options.symbol)
    except Refusal as refusal:
        parser.error(refusal.message)
    start_ms = to_ms(options.start) if options.start else int(bars.time_ms[0])
    clock = FileClock(options.clock_file)
    clock.set(start_ms)
    with AlpacaStandIn({options.symbol: bars}, clock) as alpaca, suppress(KeyboardInterrupt):
        variables = {**alpaca.environment, "APCA_API_KEY_ID": alpaca.key, "APCA_API_SECRET_KEY": alpaca.secret}
        variables["SQTUI_CLOCK_FILE"] = options.clock_file.resolve()
        print(*(f"export {name}={value}" for name, value in variables.items()), sep="\n", flush=True)
        began = time.monotonic()
        while True:
            time.sleep(_POLL_SECONDS)
            clock.set(start_ms + int((time.monotonic() - began) * options.speed * SECOND_MS))


if __name__ == "__main__":
    main()

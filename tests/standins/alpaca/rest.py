"""The stand-in's REST side."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, urlsplit

from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS, to_ms
from tests.standins.alpaca.wire import CRYPTO_PATH, HOST, well_formed, wire_bar

_UNITS = {"Min": MINUTE_MS, "Hour": HOUR_MS, "Day": DAY_MS}
_UNAUTHORIZED = "<html><head><title>401 Authorization Required</title></head><body>nginx</body></html>"


@dataclass(frozen=True)
class Reply:
    status: int
    body: object


_RECENT_SIP = Reply(403, {"message": "subscription does not permit querying recent SIP data"})


class RestServer(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, vendor, tapes):
        super().__init__((HOST, 0), _RestHandler)
        self._vendor = vendor
        self._tapes = tapes
        self.failure = None

    def answer(self, path, query, headers):
        self._vendor.requests.append((path, query))
        crypto = path.startswith(CRYPTO_PATH)
        keys = (headers["APCA-API-KEY-ID"], headers["APCA-API-SECRET-KEY"])
        if failure := self.failure:
            return failure
        if keys != (self._vendor.key, self._vendor.secret) and not (crypto and keys == (None, None)):
            return Reply(401, _UNAUTHORIZED)
        try:
            if path in ("/v2/stocks/bars", f"{CRYPTO_PATH}/bars"):
                return self._page(query, crypto)
            if path in ("/v2/stocks/bars/latest", f"{CRYPTO_PATH}/latest/bars"):
                return self._latest(query, crypto)
        except (KeyError, ValueError) as error:
            return Reply(400, {"message": str(error)})
        return Reply(404, {"message": "Not Found"})

    def _page(self, query, crypto):
        now = self._vendor.clock.now_ms()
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
        day_start = self._vendor.crypto_day_start_ms if size == DAY_MS else 0
        skip, room = int(query.get("page_token", 0)), min(limit, self._vendor.page_size)
        page, passed = {}, 0
        for name, tape in self._named_tapes(query, crypto):
            bars = tape.aggregate(size, day_start, now, self._vendor.serves_forming_bars).between(start, end + 1)
            bars = bars[::-1] if query.get("sort") == "desc" else bars
            if rows := [wire_bar(bar) for bar in bars[max(skip - passed, 0) : max(skip + room - passed, 0)]]:
                page[name] = rows
            passed += len(bars)
        return Reply(200, {"bars": page, "next_page_token": str(skip + room) if skip + room < passed else None})

    def _latest(self, query, crypto):
        if not crypto and query.get("feed") == "sip":
            return _RECENT_SIP
        now, tapes = self._vendor.clock.now_ms(), self._named_tapes(query, crypto)
        return Reply(200, {"bars": {name: wire_bar(bar) for name, tape in tapes for bar in tape.closed(0, now)[-1:]}})

    def _named_tapes(self, query, crypto):
        names = sorted(query["symbols"].split(","))
        for name in names:
            if not well_formed(name, crypto):
                raise ValueError(f"invalid symbol: {name}")
        return [(name, self._tapes[name]) for name in names if name in self._tapes]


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

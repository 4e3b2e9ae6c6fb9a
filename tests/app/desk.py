"""Small bars and strategies, and a sandbox served on loopback, for tests that come in through its doors."""

from contextlib import ExitStack
from datetime import datetime

import httpx

from sqengine.sandbox import open_sandbox
from sqfeeds.clock import ManualClock
from sqfeeds.times import MINUTE_MS, to_ms
from sqtui import Client
from sqtui.server.process import serving_in_thread

FREE = {"fee_bps": 0, "slippage_bps": 0}


def at(text):
    return to_ms(datetime.fromisoformat(text))


START = at("2024-03-08T15:00:00Z")


def bar(minute, prices, volume=1_000_000):
    """Return the bar `minute` minutes after START, from "open/high/low/close" or one flat price."""
    parts = str(prices).split("/")
    named = dict(zip(("open", "high", "low", "close"), parts * (4 // len(parts)), strict=True))
    return {"time_ms": START + minute * MINUTE_MS, **named, "volume": volume}


def crossing(level=100, **changes):
    """A strategy that buys ten as the close crosses above a level, and closes as it crosses back."""
    edge = {"trigger": "price.level", "value": level}
    buy = {"action": "buy", "size": {"type": "qty", "value": 10}, "reason": "broke out"}
    rules = [
        {"id": "in", "when": edge | {"edge": "crosses_above"}, "then": buy},
        {"id": "out", "when": edge | {"edge": "crosses_below"}, "then": {"action": "close"}},
    ]
    return {"name": "Crossing", "symbol": "BTC-USD", "timeframe": "1m", "capital": 10_000, "rules": rules} | changes


def kinds(events):
    return [event.kind for event in events]


class Served:
    def __init__(self, home, mode, now_ms=START):
        self.home, self.mode = home, mode
        self.clock = ManualClock(now_ms)
        home.mkdir(exist_ok=True)
        self.start()

    def start(self):
        self._stack = ExitStack()
        self.sandbox = self._stack.enter_context(open_sandbox(self.home, self.clock, self.mode))
        self.url = self._stack.enter_context(serving_in_thread(self.sandbox))
        self.key = (self.home / "operator.key").read_text().strip()
        self.client = self.client_with(self.key)
        self.http = self._stack.enter_context(
            httpx.Client(base_url=self.url, headers={"authorization": f"Bearer {self.key}"}, verify=False)
        )

    def stop(self):
        self._stack.close()

    def restart(self):
        self.stop()
        self.start()

    def client_with(self, key):
        return self._stack.enter_context(Client(self.url, key))

    def agent(self, name, scope="trade"):
        return self.client_with(self.client.create_key(name, scope).key)

    def direct(self, client=None, **fields):
        request = {"mode": "direct", "symbol": "BTC-USD", "capital": 10_000, "costs": FREE} | fields
        return (client or self.client).create_run(request).run_id

"""The face that every stand-in has, with the faults that tests can ask for."""

import random
import threading
from contextlib import ExitStack

from sqfeeds.times import MINUTE_MS, SECOND_MS
from sqfeeds.vendors import VENDORS
from tests.standins.tape import Tape
from tests.standins.web import Reply, WebServer


class StandIn:
    """Serves the given bars, keyed by the sandbox's spelling of each symbol, as the clock passes their closes.

    The attributes that `__init__` sets without an underscore may be changed or read while it runs. `environment`
    points the feed here. It also takes away the feed's allowances for a real vendor's delays, so that a bar comes as
    soon as the clock reaches its close; `addresses` is the same without that.
    """

    provider = None
    key = None
    secret = None

    def __init__(self, bars, clock):
        self.clock = clock
        self.tapes = {symbol: Tape(symbol, series) for symbol, series in bars.items()}
        self.requests = []  # the path and query of each REST request
        self.scrambles = False  # whether bars and trades are repeated and out of order
        self.lag_ms = 0  # how far REST's bars, and Finnhub's trades, are behind the clock
        self.requests_a_minute = None  # by the clock, beyond which it answers 429
        self.throttled = 0  # how many requests were over a limit
        self._held_at_ms = None
        self._failure = None
        self._minutes = []
        self._lock = threading.Lock()
        self._random = random.Random(0)

    def __enter__(self):
        with ExitStack() as stack:
            self._web = stack.enter_context(WebServer(self._answer).running())
            self.data_url = self._web.url
            self.addresses = self._settings(DATA_URL=self.data_url)
            self.environment = self._settings(GRACE_SECONDS=0, SETTLE_SECONDS=0, RETRY_SECONDS=0.04)
            self._start(stack)
            self.environment |= self.addresses
            self._stop = stack.pop_all().close
        return self

    def __exit__(self, *_):
        self._stop()

    @property
    def key_variables(self):
        """Its key, as a user's environment would hold it."""
        vendor = VENDORS[self.provider]
        keys = dict.fromkeys(vendor.key_variables[:1], self.key)
        return keys | dict.fromkeys(vendor.secret_variables[:1], self.secret)

    def split(self, symbol, time_ms, ratio):
        """Make `ratio` shares of each one at this time. The given bars are raw, so they should show it."""
        self.tapes[symbol].splits.append((time_ms, ratio))

    def drop_connections(self):
        """Cut every connection with no goodbye."""
        self._web.drop()

    def hold_stream(self):
        """Be a late vendor: give no bar that closes from now on, until `release_stream`."""
        self._held_at_ms = self.clock.now_ms()

    def release_stream(self):
        self._held_at_ms = None

    def fail_rest(self, status=500, body=None, headers=None):
        """Answer every request thus until `restore_rest`. A body that is text is sent as HTML, any other as JSON."""
        self._failure = Reply(
            status, self.error_body(status, "request failed") if body is None else body, headers or {}
        )

    def restore_rest(self):
        self._failure = None

    def error_body(self, status, message):
        return {"message": message}

    def error(self, status, message):
        return Reply(status, self.error_body(status, message))

    def scrambled(self, items):
        """Return the items as they are or, while `scrambles` is set, each three times and in any order."""
        return self._random.sample(items * 3, 3 * len(items)) if self.scrambles else items

    def periods(self, symbol, size, forming=True, **options):
        """Return the bars that REST has now."""
        held_at_ms = self._held_at_ms
        if held_at_ms is not None:
            return self.tapes[symbol].aggregate(size, held_at_ms - self.lag_ms, forming=False, **options)
        return self.tapes[symbol].aggregate(size, self.clock.now_ms() - self.lag_ms, forming=forming, **options)

    def _settings(self, **values):
        return {f"SQTUI_{self.provider.upper()}_{name}": str(value) for name, value in values.items()}

    def _start(self, stack):
        """Start whatever else this vendor has."""

    def _route(self, path, query, headers):
        raise NotImplementedError

    def _answer(self, path, query, headers):
        with self._lock:
            failure = self._failure
            try:
                return failure or self._throttle() or self._route(path, query, headers)
            except (KeyError, ValueError) as error:
                return self.error(400, str(error))
            finally:
                # Last, so that a test which has seen a request may move the clock without changing its answer.
                self.requests.append((path, query))

    def _throttle(self):
        minute = self.clock.now_ms() // MINUTE_MS
        self._minutes.append(minute)
        if self.requests_a_minute is None or self._minutes.count(minute) <= self.requests_a_minute:
            return None
        self.throttled += 1
        limits = {"Limit": self.requests_a_minute, "Remaining": 0, "Reset": (minute + 1) * MINUTE_MS // SECOND_MS}
        headers = {f"X-RateLimit-{name}": value for name, value in limits.items()}
        return Reply(429, self.error_body(429, "too many requests"), headers)

"""The two servers, run together, with the faults that tests can ask for."""

import asyncio
import threading
from contextlib import ExitStack

from tests.standins.alpaca.rest import Reply, RestServer
from tests.standins.alpaca.stream import StreamServer, error_message
from tests.standins.alpaca.tape import Tape
from tests.standins.alpaca.wire import HOST, POLL_SECONDS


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
        self._tapes = {symbol.replace("-", "/"): Tape(symbol, series) for symbol, series in bars.items()}
        self._stream = StreamServer(self, self._tapes)

    def __enter__(self):
        with ExitStack() as stack:
            rest = self._rest = stack.enter_context(RestServer(self, self._tapes))
            threading.Thread(target=rest.serve_forever, args=[POLL_SECONDS], daemon=True).start()
            stack.callback(rest.shutdown)
            self._loop = asyncio.new_event_loop()
            stack.callback(self._loop.close)
            thread = threading.Thread(target=self._loop.run_forever, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._loop.call_soon_threadsafe, self._loop.stop)
            stream_port = self._on_loop(self._stream.start())
            stack.callback(lambda: self._on_loop(self._stream.stop()))
            self._stop = stack.pop_all().close
        self.data_url = f"http://{HOST}:{rest.server_address[1]}"
        self.stream_url = f"ws://{HOST}:{stream_port}"
        self.environment = {"SQTUI_ALPACA_DATA_URL": self.data_url, "SQTUI_ALPACA_STREAM_URL": self.stream_url}
        return self

    def __exit__(self, *_):
        self._stop()

    @property
    def subscribed(self):
        """The symbols whose bars are being streamed, in the sandbox's spelling."""
        return {
            name.replace("/", "-") for client in list(self._stream.clients) for name in list(client.channels["bars"])
        }

    @property
    def connections(self):
        return len(self._stream.clients)

    def drop_connections(self):
        """Cut every socket with no goodbye. Bars that were held back from them are lost."""
        self._on_loop(self._stream.drop())

    def hold_stream(self):
        """Be a late vendor: stream no bars until `release_stream`. REST is not held."""
        self._stream.holding = True

    def release_stream(self):
        self._stream.holding = False

    def fail_rest(self, status=500, body=None):
        """Answer every request thus until `restore_rest`. A body that is text is sent as HTML, any other as JSON."""
        self._rest.failure = Reply(status, {"message": "request failed"} if body is None else body)

    def restore_rest(self):
        self._rest.failure = None

    def send(self, *messages):
        """Send these messages, as one frame, to every socket."""
        for client in list(self._stream.clients):
            self._on_loop(client.send(*messages))

    def send_error(self, code):
        self.send(error_message(code))

    def _on_loop(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

"""Two hosted sandboxes that serve only SonarQuant's published routes, and each spell what it leaves open their own way.

Each relays to a sqtui sandbox for its behaviour, and builds its replies from scratch.
"""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx

from sqfeeds.times import iso

ROUTES = {
    "GET": "status runs(/ID(/(positions|fills|events|metrics|strategy|equity))?)? equity triggers schema templates",
    "POST": "runs runs/ID/(orders|bars|stop|rename) validate templates/ID backtest backtest/history",
    "PATCH": "runs/ID",
    "DELETE": "runs/ID runs/ID/orders/ID",
}
RUN_FIELDS = (
    "name",
    "state",
    "bars_seen",
    "cash",
    "starting_capital",
    "equity",
    "last_bar_ms",
    "last_close",
    "resting",
)


def pick(source, *names, **renamed):
    return {name: source.get(name) for name in names} | {new: source.get(old) for new, old in renamed.items()}


class Terse:
    """Bare lists, short names, numbers as numbers, times in seconds, and templates that can be read."""

    def run(self, run):
        return pick(run, *RUN_FIELDS, "symbol", id="run_id")

    def runs(self, reply):
        return [self.run(run) for run in reply["runs"]]

    def positions(self, held):
        lots = [
            {"qty": float(lot["qty"]) * (1 if lot["side"] == "long" else -1), "avg_price": float(lot["entry_price"])}
            for lot in held["positions"]
        ]
        resting = [pick(order, "id", "side", "qty", "type", "limit", "stop") for order in held["resting"]]
        return pick(held, "cash", "equity", "fees", realized="realized_pnl") | {"positions": lots, "resting": resting}

    def events(self, reply):
        return [
            pick(event, "seq", "side", "qty", "price", "rationale", type="kind") | {"ts": event["time_ms"] // 1000}
            for event in reply["events"][:3]
        ]

    def equity(self, reply):
        return [[point["time_ms"] // 1000, float(point["equity"])] for point in reply["equity"]]

    def metrics(self, metrics):
        return pick(metrics, "flags", "confidence", total_return_pct="return_pct", sharpe_ratio="sharpe")

    def templates(self, reply):
        return [
            pick(each, "id", title="name")
            | {"params": [pick(knob, "label", key="name", value="default") for knob in each["knobs"]]}
            for each in reply["templates"][1:3]
        ]

    def backtest(self, reply):
        return self.metrics(reply["metrics"]) | {"curve": self.equity(reply)}

    def orders(self, ack):
        return pick(ack, id="order_id")


class Wordy:
    """Wrapped lists of ids, camel case, nested events with ISO times, and a curve and templates that cannot be read."""

    def run(self, run):
        return pick(run, "run_id", *RUN_FIELDS)

    def runs(self, reply):
        return {"count": len(reply["runs"]), "items": [run["run_id"] for run in reply["runs"]]}

    def positions(self, held):
        lots = {
            lot["symbol"]: {"direction": lot["side"].upper(), **pick(lot, quantity="qty", entryPrice="entry_price")}
            for lot in held["positions"]
        }
        resting = [pick(order, "id", "side", "qty", "type", "limit", "stop") for order in held["resting"]]
        return pick(held, "cash", "equity", realisedPnl="realized_pnl") | {"positions": lots, "restingOrders": resting}

    def events(self, reply):
        kinds = {"order": "OrderPlaced", "fill": "OrderFilled", "bar": "BarClosed", "created": "RunStarted"}
        return {
            "data": [
                {"seq": event["seq"], "event": kinds.get(event["kind"], event["kind"]), "at": iso(event["time_ms"])}
                | {"payload": pick(event, "side", "price", "rationale", "capital", quantity="qty")}
                for event in reply["events"]
            ]
        }

    def equity(self, reply):
        return {"packed": "AAECAwQ="}

    def metrics(self, metrics):
        flags = {"data_gaps": False, "low_liquidity": False}
        return pick(metrics, "confidence", returnPct="return_pct") | {"flags": flags, "trades": {"closed": 0}}

    def templates(self, reply):
        return {"presets": [{"id": each["id"], "knobs": "see the dashboard"} for each in reply["templates"]]}

    def backtest(self, reply):
        return {"metrics": self.metrics(reply["metrics"])}

    def orders(self, ack):
        return {"accepted": True}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        host, url = self.server, urlsplit(self.path)
        path, body = url.path.removeprefix("/v1/"), self.rfile.read(int(self.headers.get("content-length", 0)))
        host.requests.append((self.command, path, set(parse_qs(url.query)), json.loads(body or "{}")))
        status, reply = 404, {"message": "no such route"}
        if any(re.fullmatch(route.replace("ID", "[^/]+"), path) for route in ROUTES.get(self.command, "").split()):
            answer = host.upstream.request(
                self.command, self.path, content=body, headers={"authorization": self.headers.get("authorization", "")}
            )
            status, reply = answer.status_code, answer.json()
            reply = self.respelt(path, reply) if answer.is_success else {"message": reply["error"]}
        text = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def respelt(self, path, reply):
        if path == "status":
            return {"uptime": "3h", "books_running": reply["books_running"]}
        if (self.command, path) == ("POST", "runs"):
            return pick(reply, "run_id", "state")
        is_one_run = re.fullmatch("runs/[^/]+", path) and self.command != "DELETE"
        return getattr(self.server.spelling, "run" if is_one_run else path.rpartition("/")[2], lambda same: same)(reply)

    do_GET = do_POST = do_PATCH = do_DELETE = do_PUT = relay  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def hosting(spelling, upstream_url):
    """Yield a server with a `url`, and the `requests` that it has had."""
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as host,
        httpx.Client(base_url=upstream_url, verify=False, trust_env=False, timeout=None) as upstream,
    ):
        host.spelling, host.upstream, host.requests = spelling, upstream, []
        host.url = f"http://127.0.0.1:{host.server_address[1]}"
        threading.Thread(target=host.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield host
        finally:
            host.shutdown()

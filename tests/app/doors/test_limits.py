"""The manual's table of limits, against what the sandbox takes and refuses. Every number here comes from that table."""

import json
import re
import socket
from contextlib import ExitStack
from functools import reduce
from importlib import import_module
from pathlib import Path

import httpx
import pytest

from sqengine import backtest, validate
from sqfeeds.errors import Refusal
from sqfeeds.synthetic import synthetic_bars
from sqfeeds.times import HOUR_MS, MINUTE_MS
from tests.app.desk import START, bar, crossing
from tests.app.sockets import heard, socket_to
from tests.feeds.listening import until

PAGE = (Path(__file__).parents[3] / "docs" / "limits.md").read_text(encoding="utf-8")
TABLE = {
    name: (int(most.replace(",", "")), code)
    for name, most, code in re.findall(r"^\| (.+) \| ([\d,]+) \| `(\w+)` \|$", PAGE, re.M)
}
MB = 2**20
LEVEL = {"trigger": "price.level", "value": 1, "edge": "is_above"}
DIRECT = {"mode": "direct", "symbol": "BTC-USD", "capital": 1000}
BID = {"side": "buy", "qty": 1, "type": "limit", "limit": 1}


def rules(when=LEVEL, count=1, **then):
    return crossing(rules=[{"id": f"r{at}", "when": when, "then": {"action": "close", **then}} for at in range(count)])


def padded(size):
    document = crossing() | {"$schema": ""}
    return document | {"$schema": " " * (size - len(json.dumps(document, separators=(",", ":"))))}


STRATEGIES = {
    "Rules in a strategy": lambda n: rules(count=n),
    "Triggers in a strategy": lambda n: rules({"any": [LEVEL] * n}),
    "Depth of a rule's conditions": lambda n: rules(reduce(lambda inner, _: {"all": [inner]}, range(n - 1), LEVEL)),
    "Period of a trigger, in bars": lambda n: rules(LEVEL | {"trigger": "rsi.level", "period": n}),
    "Rungs in a ladder": lambda n: crossing(rules=[], grid=f"scaled:long:2:1:{n}:2000:0.1"),
    "Capital of a book": lambda n: crossing(capital=n),
    "Characters in a rule's reason": lambda n: rules(reason="x" * n),
}
# Each gives a request's method, path and body for a size.
REQUESTS = {
    "Megabytes in any other body, or in an MCP call over HTTP": lambda n: ("POST", "/v1/validate", padded(n * MB)),
    "Megabytes in a strategy": lambda n: ("POST", "/v1/runs", {"mode": "rules", "strategy": padded(n * MB)}),
    "Depth of a body's JSON": lambda n: ("POST", "/v1/validate", reduce(lambda inner, _: [inner], range(n), 1)),
    "Bars in one read of the market": lambda n: ("GET", f"/v1/market/bars?run_id=RUN&count={n}", None),
    "Period of an indicator expression, in bars": lambda n: (
        "GET",
        f"/v1/market/indicator?run_id=RUN&expression=ema({n})",
        None,
    ),
    "Price": lambda n: ("POST", "/v1/runs/RUN/orders", BID | {"limit": n}),
    "Characters in a rationale, a note or a veto": lambda n: ("POST", "/v1/journal/entries", {"text": "x" * n}),
    "Characters in a book's name, a rule's id or a setup tag": lambda n: ("PATCH", "/v1/runs/RUN", {"name": "x" * n}),
    "Characters in an agent's name": lambda n: ("POST", "/v1/keys", {"name": "x" * n}),
    "Tags on a note or a trade": lambda n: ("POST", "/v1/journal/entries", {"text": "x", "tags": ["a"] * n}),
}
# These take too long to reach, so a test holds the table to the constant, and then lowers that.
CONSTANTS = {
    "Books in a sandbox, not counting stopped ones": "sqengine.sandbox.opening.MAX_BOOKS",
    "Books of one agent, not counting stopped ones": "sqengine.sandbox.opening.MAX_BOOKS_AN_AGENT",
    "Resting orders in a book": "sqengine.trading.direct.MAX_LOTS",
    "Lots and resting entries in a book": "sqengine.kernel.guards.MAX_LOTS",
    "Changes that wait for a live book's next bar": "sqengine.sandbox.trading.MAX_WAITING",
    "Open streams in a sandbox": "sqtui.server.limits.MAX_STREAMS",
    "Open streams of one key": "sqtui.server.limits.MAX_STREAMS_A_KEY",
}
# These are only passed, as reaching them needs a vendor or seconds of work.
EXCESSES = {
    "Bars in a backtest's, a replay's or a played book's request": lambda n: (
        "/v1/backtest",
        {"strategy": crossing(), "bars": [0] * n},
    ),
    "Bars in a window of a source's history": lambda n: (
        "/v1/backtest",
        {"strategy": crossing(), "from": START - n * MINUTE_MS},
    ),
    "Bars in one push": lambda n: ("/v1/runs/RUN/bars", {"bars": [0] * n}),
    "Characters in a vendor's key": lambda n: ("/v1/auth/datasource", {"provider": "alpaca", "key": "x" * n}),
}
BARS_BODY, APPROVALS = "Megabytes in a body that can hold bars", "Orders that wait for approval in a book"


def assert_explains(failure, row, most=None):
    stated, code = TABLE[row]
    assert failure["code"] == code, row
    assert re.search(rf"(?<![\d,]){most or stated:,}\b(?!,\d)", failure["error"]), (row, failure)


def refusal_of(attempt):
    with pytest.raises(Refusal) as refused:
        attempt()
    return {"error": refused.value.message, "code": refused.value.code}


def call_tool(served, name, **arguments):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    reply = served.http.post("/mcp", json=call, headers={"accept": "application/json, text/event-stream"}).json()
    return reply["result"]["structuredContent"] if "result" in reply else reply


@pytest.fixture
def lower(monkeypatch):
    def to(most, row):
        module, _, name = CONSTANTS[row].rpartition(".")
        monkeypatch.setattr(import_module(module), name, most)
        return row

    return to


def test_every_row_is_tested_and_each_constant_is_as_stated():
    assert TABLE.keys() == {*STRATEGIES, *REQUESTS, *CONSTANTS, *EXCESSES, BARS_BODY, APPROVALS}
    for row, path in CONSTANTS.items():
        module, _, name = path.rpartition(".")
        assert getattr(import_module(module), name) == TABLE[row][0], row


def test_a_strategy_may_reach_each_limit_and_no_door_lets_it_pass_one(pushed, command, tmp_path):
    bars, file = synthetic_bars("BTC-USD", MINUTE_MS, START - HOUR_MS, START), tmp_path / "strategy.json"
    for row, make in STRATEGIES.items():
        most = TABLE[row][0]
        assert pushed.client.create_run({"mode": "rules", "strategy": make(most)}).state == "running", row
        over = make(most + 1)
        file.write_text(json.dumps(over))
        (finding,) = validate(over).findings
        failures = [
            {"error": finding.message, "code": finding.code},
            refusal_of(lambda over=over: backtest(over, bars)),
            pushed.http.post("/v1/runs", json={"mode": "rules", "strategy": over}).json(),
            call_tool(pushed, "backtest_strategy", strategy=over),
            json.loads(command("backtest", file, "--source", "synthetic", "--json", expect=1)),
        ]
        for failure in failures:
            assert_explains(failure, row)


def test_a_request_may_reach_each_limit_and_not_pass_it(pushed):
    run = pushed.direct()
    for row, make in REQUESTS.items():
        reached, passed = (
            pushed.http.request(method, path.replace("RUN", run), json=body)
            for method, path, body in (make(TABLE[row][0]), make(TABLE[row][0] + 1))
        )
        assert reached.status_code == 200, (row, reached.text)
        assert_explains(passed.json(), row)


def test_too_much_is_refused_before_any_of_it_is_read(pushed):
    run = pushed.direct()
    for row, make in EXCESSES.items():
        path, body = make(TABLE[row][0] + 1)
        assert_explains(pushed.http.post(path.replace("RUN", run), json=body).json(), row)


@pytest.mark.parametrize("path", ["/v1/runs", "/v1/runs/rn_x/bars", "/v1/backtest", "/v1/preview"])
def test_a_body_that_is_declared_too_long_is_refused_before_it_is_sent(pushed, path):
    url, length = httpx.URL(pushed.url), TABLE[BARS_BODY][0] * MB + 1
    head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {pushed.key}\r\nconnection: close\r\n"
    with socket.create_connection((url.host, url.port), timeout=10) as link:
        link.sendall(f"{head}content-length: {length}\r\n\r\n".encode())
        assert_explains(json.loads(link.makefile().read().rpartition("\n")[2]), BARS_BODY)


def test_a_body_of_unstated_length_and_a_tool_call_are_bounded_too(pushed):
    row = "Megabytes in any other body, or in an MCP call over HTTP"
    most = TABLE[row][0]
    assert_explains(pushed.http.post("/v1/validate", content=iter([b" " * MB] * (most + 1))).json(), row)
    assert_explains(call_tool(pushed, "validate_strategy", strategy=padded(most * MB)), row)
    assert call_tool(pushed, "validate_strategy", strategy=padded(most * MB - 200))["runnable"]


def test_books_are_bounded_for_an_agent_and_for_all_until_some_are_stopped(pushed, lower):
    own = lower(2, "Books of one agent, not counting stopped ones")
    every = lower(4, "Books in a sandbox, not counting stopped ones")
    agent = pushed.agent("claude")
    first, _ = pushed.direct(agent), pushed.direct(agent)
    assert_explains(refusal_of(lambda: pushed.direct(agent)), own, 2)
    assert_explains(refusal_of(lambda: agent.send_signal({"symbol": "SPY", "side": "long", "stop_loss": 1})), own, 2)
    agent.control(first, "stop")
    pushed.direct(agent), pushed.direct(agent="claude"), pushed.direct()
    assert_explains(refusal_of(pushed.direct), every, 4)
    assert_explains(call_tool(pushed, "create_run", **DIRECT), every, 4)


def test_a_books_orders_are_bounded(pushed, lower):
    row, run = lower(3, "Resting orders in a book"), pushed.direct()
    for _ in range(3):
        pushed.client.place_order(run, BID)
    assert_explains(refusal_of(lambda: pushed.client.place_order(run, BID)), row, 3)
    assert_explains(call_tool(pushed, "place_order", run_id=run, **BID), row, 3)
    row, run = lower(2, "Lots and resting entries in a book"), pushed.direct()
    pushed.client.place_order(run, {"side": "buy", "qty": 1})
    pushed.client.push_bars(run, [bar(0, 100)])
    pushed.client.place_order(run, BID)
    assert_explains(refusal_of(lambda: pushed.client.place_order(run, BID)), row, 2)


def test_orders_that_wait_for_approval_are_bounded(pushed):
    agent = pushed.agent("claude")
    run = pushed.direct(agent, approval=True)
    for _ in range(TABLE[APPROVALS][0]):
        agent.place_order(run, BID)
    assert_explains(refusal_of(lambda: agent.place_order(run, BID)), APPROVALS)


def test_changes_that_wait_for_a_bar_are_bounded_and_the_ways_out_stay_open(pushed, lower):
    row, agent = lower(4, "Changes that wait for a live book's next bar"), pushed.agent("claude")
    run = pushed.direct(agent, data_source="synthetic")
    agent.place_order(run, {"side": "buy", "qty": "0.01"})
    pushed.clock.time_ms += MINUTE_MS + 1_000
    until(lambda: agent.positions(run).positions)
    for distance in range(1, 5):
        assert agent.change_exits(run, "lot_1", {"stop_loss": {"type": "pct", "value": distance}}).status == "pending"
    for attempt in (lambda: agent.change_exits(run, "lot_1", {"stop_loss": None}), lambda: agent.control(run, "pause")):
        assert_explains(refusal_of(attempt), row, 4)
    assert agent.close_lot(run, "lot_1").resting
    assert (pushed.client.control(run, "flatten").state, agent.control(run, "stop").state) == ("paused", "stopped")


def test_streams_of_every_sort_count_together_until_they_are_closed(pushed, lower):
    own, every = lower(2, "Open streams of one key"), lower(3, "Open streams in a sandbox")
    run, watcher = pushed.direct(), pushed.agent("watcher", "read")
    with ExitStack() as stack:
        first, listening = pushed.client.stream(run), stack.enter_context(socket_to(pushed, "?after=0", pushed.key))
        assert [next(first).kind, heard(listening)["kind"], heard(listening)["kind"]] == ["created", "ready", "created"]
        assert_explains(refusal_of(lambda: next(pushed.client.stream())), own, 2)
        assert_explains(pushed.http.post(f"/v1/runs/{run}/next").json(), own, 2)
        assert_explains(heard(stack.enter_context(socket_to(pushed, key=pushed.key))), own, 2)
        third = watcher.stream(run)
        assert next(third).kind == "created"
        assert_explains(refusal_of(lambda: next(watcher.stream(run))), every, 3)
        first.close()
        until(lambda: pushed.http.post(f"/v1/runs/{run}/next", json={"wait_seconds": 0}).status_code == 200)

"""Other sites' pages and foreign names are turned away at every door, even with the operator's key."""

import httpx
import pytest
from starlette.testclient import TestClient

from sqtui.server.app import make_app

UPGRADE = {
    "connection": "Upgrade",
    "upgrade": "websocket",
    "sec-websocket-version": "13",
    "sec-websocket-key": "dGhlIHNhbXBsZSBub25jZQ==",
}
NEW_BOOK = {"mode": "direct", "symbol": "SPY", "capital": 1000}
TOOL_CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "create_run", "arguments": NEW_BOOK}}
FOREIGN = [
    ({"host": "evil.example"}, "bad_host"),
    ({"host": "127.0.0.1.evil.example:80"}, "bad_host"),
    ({"host": "localhost:80@evil.example"}, "bad_host"),
    ({"host": "192.0.2.1"}, "bad_host"),
    ({"host": "evil.example", "origin": "http://evil.example"}, "bad_host"),  # a rebound name, at one with itself
    ({"host": "evil.example", "x-forwarded-host": "localhost"}, "bad_host"),
    ({"origin": "https://evil.example"}, "bad_origin"),
    ({"origin": "http://127.0.0.1:1"}, "bad_origin"),
    ({"origin": "null"}, "bad_origin"),
    ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "image"}, "bad_origin"),
    ({"sec-fetch-site": "same-site", "sec-fetch-dest": "iframe"}, "bad_origin"),
]


def knock(served, run, headers):
    """Return each door's status, with the code of a refusal."""
    doors = {
        "open route": ("GET", "/v1/status", {}, None),
        "page": ("GET", "/demo", {}, None),
        "schema": ("GET", "/openapi.json", {}, None),
        "write": ("POST", "/v1/runs", {}, NEW_BOOK),
        "book's stream": ("GET", f"/v1/runs/{run}/stream", {}, None),
        "all streams": ("GET", "/v1/alerts/stream", {}, None),
        "socket": ("GET", "/v1/alerts/ws", UPGRADE, None),
        "socket's other path": ("GET", "/api/v1/alerts/ws", UPGRADE, None),
        "mcp": ("POST", "/mcp", {"accept": "application/json, text/event-stream"}, TOOL_CALL),
    }
    answers = {}
    for door, (method, path, own, body) in doors.items():
        with served.http.stream(method, path, headers=own | headers, json=body) as reply:
            assert "access-control-allow-origin" not in reply.headers
            answers[door] = reply.read() and reply.json()["code"] if reply.status_code == 403 else reply.status_code
    return answers


def test_every_door_refuses_a_foreign_host_or_page_and_nothing_is_done(pushed):
    run = pushed.direct()
    for headers, code in FOREIGN:
        assert set(knock(pushed, run, headers).values()) == {code}, headers
    preflight = {"origin": "https://evil.example", "access-control-request-method": "POST"}
    assert pushed.http.options("/v1/runs", headers=preflight).status_code == 403
    assert [book.run_id for book in pushed.client.runs().runs] == [run]


def test_every_door_opens_to_its_own_names_and_to_a_link_that_is_followed(pushed):
    run, port = pushed.direct(), httpx.URL(pushed.url).port
    welcome = [
        {"host": f"localhost:{port}"},
        {"host": f"[::1]:{port}"},
        {"origin": pushed.url, "sec-fetch-site": "same-origin"},
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"},
    ]
    for headers in welcome:
        assert sorted(knock(pushed, run, headers).values()) == [101] * 2 + [200] * 7, headers
    assert len(pushed.client.runs().runs) == 1 + 2 * len(welcome)


@pytest.mark.parametrize(
    ("listening_on", "host", "status"),
    [
        ("127.0.0.1", "desk.example:8790", 200),
        ("127.0.0.1", "192.0.2.1:8790", 403),
        ("0.0.0.0", "192.0.2.1:8790", 200),
        ("0.0.0.0", "evil.example:8790", 403),
    ],
)
def test_further_names_are_let_in_only_as_the_operator_says(pushed, listening_on, host, status):
    """In process, so that nothing really listens beyond loopback."""
    app = make_app(pushed.sandbox, listening_on, ["Desk.example"])
    assert TestClient(app).get("/v1/status", headers={"host": host}).status_code == status

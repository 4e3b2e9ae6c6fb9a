"""Keys, scopes, and who is let in."""

import stat

import pytest

from sqfeeds.errors import Conflict, Forbidden, Invalid, NotFound, Unauthorized
from sqtui import Client
from tests.app.desk import bar

OPEN_PATHS = "/v1/status /v1/templates /v1/templates/{template_id} /llms.txt /guide.md /demo /v1/demo"
OPEN_ROUTES = {("get", path) for path in (*OPEN_PATHS.split(), "/v1/demo/dataset", "/v1/demo/events")}
BODIES = {
    "source": {"data_source": "alpaca"},
    "split": {"ratio": "2:1"},
    "preview": {"side": "buy", "qty": 1},
    "veto": {"reason": "no"},
    "guards": {"max_open_positions": 1},
    "rename": {"name": "Other"},
    "bars": bar(5, 100),
    "orders": {"side": "buy", "qty": 1},
    "lot_1": {"stop_loss": None},
}


def routes(served, run="rn_x"):
    for template, methods in served.http.get("/openapi.json").json()["paths"].items():
        path = template.format(
            run_id=run,
            order_id="ord_2",
            lot_id="lot_1",
            template_id="donchian",
            id_or_name="x",
            name="claude",
            trade_id="rn_x.lot_1",
            tag="x",
            sweep_id="x",
        )
        yield from (
            (method, template, path, BODIES.get(path.replace(run, "rename").rpartition("/")[2])) for method in methods
        )


def busy_book(served, client):
    run = served.direct(client)
    client.place_order(run, {"side": "buy", "qty": 1})
    client.push_bars(run, [bar(0, 100)])
    client.place_order(run, {"side": "buy", "qty": 1, "type": "limit", "limit": 1})
    return run


@pytest.mark.parametrize("header", ["", "Bearer sq_k_nobody.sq_s_nothing", "Basic abc"])
def test_every_route_but_the_open_ones_wants_a_key(pushed, header):
    answers = {
        (method, template): pushed.http.request(method, path, headers={"authorization": header}).status_code
        for method, template, path, _ in routes(pushed)
    }
    assert len(answers) > 30
    assert {route for route, status in answers.items() if status != 401} == OPEN_ROUTES


def test_a_read_key_sees_every_book_and_changes_none(pushed):
    run = busy_book(pushed, pushed.agent("claude"))
    key, before = pushed.client.create_key("watcher", "read").key, pushed.client.events(run)
    for method, template, path, body in routes(pushed, run):
        if method != "get" and "{run_id}" in template and not template.endswith("preview"):
            reply = pushed.http.request(method, path, json=body, headers={"authorization": f"Bearer {key}"})
            assert (path, reply.status_code, reply.json()["code"]) == (path, 403, "read_only_key")
    watcher = pushed.client_with(key)
    assert watcher.events(run) == before
    with pytest.raises(Forbidden):
        pushed.direct(watcher)


@pytest.mark.parametrize("scope", ["read", "trade"])
def test_only_the_operator_changes_keys_policies_templates_and_sources(pushed, scope):
    key = pushed.client.create_key("claude", scope).key
    bodies = {"keys": {"name": "friend"}, "datasource": {"provider": "coinbase"}, "donchian": {"template": "orb"}}
    harmless = tuple(
        f"/v1/{each}"
        for each in ["validate", "backtest", "sweeps", "preview", "briefing", "runs", "signals", "journal"]
    )
    for method, template, path, _ in routes(pushed):
        if (
            method != "get"
            and not template.startswith(harmless)
            and (method, path) != ("post", "/v1/templates/donchian")
        ):
            body = bodies.get(path.rpartition("/")[2], {})
            reply = pushed.http.request(method, path, json=body, headers={"authorization": f"Bearer {key}"})
            assert (path, reply.status_code, reply.json()["code"]) == (path, 403, "operator_only")


def test_an_agent_can_neither_see_nor_touch_anothers_book(pushed):
    run = busy_book(pushed, pushed.agent("claude"))
    key = pushed.client.create_key("rival", "trade").key
    for method, template, path, body in routes(pushed, run):
        if "{run_id}" in template:
            reply = pushed.http.request(method, path, json=body, headers={"authorization": f"Bearer {key}"})
            assert (path, reply.status_code, reply.json()["code"]) == (path, 404, "unknown_run")
    rival = pushed.client_with(key)
    own = pushed.direct(rival)
    assert [book.run_id for book in rival.runs().runs] == [own]
    assert {event.run_id for event in rival.events()} == {own}
    assert next(rival.stream(after=0)).run_id == own
    assert (run not in rival.briefing().model_dump_json(), rival.portfolio().books) == (True, 1)
    for read in (lambda: rival.market_bars(run_id=run), lambda: rival.indicator("ema(2)", run_id=run)):
        with pytest.raises(NotFound):
            read()


def test_only_the_operator_manages_keys_sources_and_handovers(pushed):
    agent = pushed.agent("claude")
    attempts = [
        lambda: agent.create_key("mine", "operator"),
        agent.keys,
        lambda: agent.revoke_key("operator"),
        lambda: agent.connect("alpaca", "key", "secret"),
        lambda: pushed.direct(agent, agent="rival"),
    ]
    for attempt in attempts:
        with pytest.raises(Forbidden, match="Only the operator"):
            attempt()
    handed = pushed.direct(agent="claude")
    assert agent.place_order(handed, {"side": "buy", "qty": 1}).resting
    with pytest.raises(Conflict, match="Choose another"):
        pushed.client.create_key("operator ", "trade")


def test_an_agent_lifts_only_its_own_pause(pushed):
    agent = pushed.agent("claude")
    run = busy_book(pushed, agent)
    agent.control(run, "pause")
    assert agent.control(run, "resume").state == "running"
    pushed.client.control(run, "flatten")
    agent.control(run, "pause")
    with pytest.raises(Forbidden, match="operator paused"):
        agent.control(run, "resume")
    with pytest.raises(Forbidden, match="closing order"):
        agent.cancel_order(run, agent.positions(run).resting[0].id)
    assert pushed.client.control(run, "resume").state == "running"


def test_an_agent_cannot_resume_its_halted_book(pushed):
    agent = pushed.agent("claude")
    run = pushed.direct(agent, guards={"max_drawdown_pct": 1})
    agent.place_order(run, {"side": "buy", "qty": 50})
    agent.push_bars(run, [bar(0, 100), bar(1, 90)])
    with pytest.raises(Forbidden, match="halted"):
        agent.control(run, "resume")


def test_keys_are_stored_hashed_outlive_a_restart_and_can_be_revoked(pushed):
    key = pushed.client.create_key("claude", "trade").key
    pushed.restart()
    agent = pushed.client_with(key)
    assert agent.runs().runs == []
    assert not any(key.partition(".")[2].encode() in path.read_bytes() for path in pushed.home.iterdir())
    assert {stat.S_IMODE((pushed.home / name).stat().st_mode) for name in ("operator.key", "journal.db")} == {0o600}
    pushed.client.revoke_key("claude")
    with pytest.raises(Unauthorized, match="revoked"):
        agent.runs()
    with pytest.raises(NotFound):
        pushed.client.revoke_key("claude")
    with pytest.raises(Conflict, match="workstation's own key"):
        pushed.client.revoke_key("operator")


def test_revoking_a_key_ends_its_stream(pushed):
    watcher, run = pushed.agent("watcher", "read"), pushed.direct()
    stream = watcher.stream(run)
    assert next(stream).kind == "created"
    pushed.client.revoke_key("watcher")
    pushed.client.push_bars(run, [bar(0, 100)])
    assert list(stream) == []


def test_the_client_will_not_send_a_key_in_the_clear_to_another_machine():
    with pytest.raises(Invalid, match="plain HTTP"):
        Client("http://sandbox.example", "sq_k_a.sq_s_b")

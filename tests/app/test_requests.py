"""What the routes make of what callers send, and the routes for writing strategies."""

import json

import pytest

from sqfeeds.errors import Conflict, Invalid
from tests.app.desk import bar, crossing

DIRECT = {"mode": "direct", "symbol": "SPY", "capital": 1000}


@pytest.mark.parametrize(
    ("body", "pointer", "words"),
    [
        ({"side": "buy", "qyt": 1}, "/qyt", "Did you mean 'qty'?"),
        ({"side": "by", "qty": 1}, "/side", "Did you mean 'buy'?"),
        ({"side": "buy"}, "/qty", "either qty or size"),
        ({"side": "buy", "qty": -1}, "/qty", "at least 0.00000001"),
        ({"side": "buy", "qty": "lots"}, "/qty", "should be a number, not 'lots'"),
        ({"side": "buy", "qty": 1, "type": "limit"}, "/limit", "Add 'limit'"),
        ({"side": "buy", "qty": 1, "stop": 90}, "/stop", "stop_loss"),
        ({"side": "buy", "qty": 1, "tif": "week"}, "/tif", "gtc"),
        ({"side": "buy", "size": {"type": "risk_pct", "value": 1}}, "/stop_loss", "measured by the stop"),
        ({"side": "buy", "qty": 1, "stop_loss": {"type": "rr", "multiple": 1}}, "/stop_loss/type", "no type 'rr'"),
    ],
)
def test_a_bad_order_is_told_where_and_how_to_mend_it(pushed, body, pointer, words):
    reply = pushed.http.post(f"/v1/runs/{pushed.direct()}/orders", json=body)
    assert reply.status_code == 422
    assert reply.json()["findings"][0]["pointer"] == pointer
    assert words in reply.json()["error"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"mode": "direct", "symbol": "SPY"}, "Add 'capital'"),
        ({"mode": "rules"}, "Add 'strategy'"),
        ({"mode": "rules", "strategy": crossing(timeframe="2w")}, "/strategy/timeframe"),
        (DIRECT | {"symbol": "S P Y"}, "not a symbol"),
        (DIRECT | {"capital": 1e12}, "/capital"),
        (DIRECT | {"timeframe": "1m", "bar_size": "1h"}, "cannot make 1m decision bars"),
        (DIRECT | {"data_source": "synthetic", "bar_size": "5m"}, "fed 1m bars"),
        (DIRECT | {"play": {"bars": [bar(600, 1)]}}, "market hours"),
    ],
)
def test_a_bad_book_is_refused_and_not_made(pushed, body, words):
    reply = pushed.http.post("/v1/runs", json=body)
    assert (reply.status_code, pushed.client.runs(stopped=True).runs) == (422, [])
    assert words in reply.json()["error"]


@pytest.mark.parametrize(
    ("content", "status", "code"),
    [
        (b'{"mode": ', 400, "bad_json"),
        (b'{"name": "\\ud800"}', 400, "bad_json"),
        (b'{"capital": NaN}', 400, "bad_json"),
        (b"[" * 100_000, 400, "bad_json"),
        (b"\xff\xfe", 400, "bad_json"),
        (b"[]", 422, "bad_value"),
        (b"", 422, "missing_body"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_body_that_is_no_json_object_gets_the_usual_error_shape(pushed, content, status, code):
    reply = pushed.http.post("/v1/runs", content=content)
    assert (reply.status_code, reply.json()["code"]) == (status, code)


def test_json_is_read_whatever_curl_calls_it(pushed):
    reply = pushed.http.post(
        "/v1/runs", content=json.dumps(DIRECT), headers={"content-type": "application/x-www-form-urlencoded"}
    )
    assert reply.json()["state"] == "running"


def test_a_wrong_path_method_or_query_says_so(pushed):
    assert pushed.http.get("/v1/books").json()["code"] == "not_found"
    assert pushed.http.put("/v1/runs").json()["code"] == "method_not_allowed"
    assert "/limit" in pushed.http.get("/v1/events?limit=0").json()["error"]


def test_validate_gives_findings_or_english(pushed):
    good, bad = pushed.client.validate(crossing()), pushed.client.validate(crossing(capitol=5))
    assert (good.runnable, "crosses above 100" in good.english) == (True, True)
    assert (bad.runnable, bad.findings[0].pointer, bad.findings[0].code) == (False, "/capitol", "unknown_field")


def test_the_catalogue_and_the_schema_list_the_same_triggers(pushed):
    listed = {each["id"]: each["requires"] for each in pushed.http.get("/v1/triggers").json()["triggers"]}
    definitions = pushed.http.get("/v1/schema").json()["$defs"].values()
    assert {each["properties"]["trigger"]["const"] for each in definitions if "trigger" in each["properties"]} == set(
        listed
    )
    assert (len(listed), set(listed["ma.cross"])) == (23, {"period", "slow", "ma_type", "edge"})


def test_a_template_is_listed_with_its_knobs_and_rendered(pushed):
    knobs = {knob.name: knob for each in pushed.client.templates() if each.id == "ema_cross" for knob in each.knobs}
    assert (knobs["fast"].default, knobs["fast"].min, knobs["ma_type"].choices) == (20, 2, ["sma", "ema", "wma"])
    rendered = pushed.client.render_template("ema_cross", {"symbol": "eth/usd", "params": {"fast": "5"}})
    assert (rendered.strategy["symbol"], "EMA(5)" in rendered.english) == ("ETH-USD", True)
    assert pushed.client.render_template("ema_cross", {"params": {"fast": 99}}).findings[0].pointer == "/params/fast"


def test_a_backtest_uses_the_synthetic_series_only_where_there_are_no_feeds(pushed):
    result = pushed.client.backtest({"strategy": pushed.client.render_template("donchian", {}).strategy, "days": 20})
    assert (result.data.source, result.data.bar_size, result.data.bars, result.data.warmup_bars) == (
        "synthetic",
        "1h",
        480,
        210,
    )
    assert result.equity[-1].equity == result.metrics.final_equity


def test_with_no_source_connected_a_live_sandbox_says_how_to_get_one(unconnected):
    for attempt in (
        lambda: unconnected.direct(symbol="SPY"),
        lambda: unconnected.client.backtest({"strategy": crossing(symbol="SPY")}),
    ):
        with pytest.raises(Conflict, match="sqtui connect alpaca"):
            attempt()


def test_what_cannot_be_sent_is_refused_by_the_client(pushed):
    undecodable = b"caf\xe9".decode(errors="surrogateescape")  # as a terminal in Latin-1 gives it
    for attempt in (
        lambda: pushed.client.run(undecodable),
        lambda: pushed.client.indicator(undecodable, "SPY"),
        lambda: pushed.client.write_note({"text": undecodable}),
        lambda: pushed.client.write_note({"text": object()}),
    ):
        with pytest.raises(Invalid, match="cannot be sent"):
            attempt()


def test_an_editors_schema_field_is_passed_over_only_if_it_is_text(pushed):
    assert pushed.client.validate(crossing() | {"$schema": "strategy.schema.json"}).runnable
    assert not pushed.client.validate(crossing() | {"$schema": [[]]}).runnable


def test_a_backtests_worker_imports_nothing_from_the_current_folder(pushed, tmp_path, monkeypatch):
    (tmp_path / "signal.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    assert pushed.client.backtest({"strategy": crossing(), "bars": [bar(0, 99), bar(1, 101)]}).data.bars == 2


def test_bars_mean_the_same_as_numbers_and_as_text(pushed):
    prices = ["99.1", "100.00000001", "102.345678915", "9999999.99999999", "9999999.3", "99.7", "1.000000015"]
    spelt = [bar(minute, price) for minute, price in enumerate(prices)]
    numbers = [each | {name: float(each[name]) for name in ("open", "high", "low", "close")} for each in spelt]
    results = [
        pushed.client.backtest({"strategy": crossing(), "bars": [bars[0], *bars]})
        for bars in (spelt, numbers, numbers[:-1] + spelt[-1:])
    ]
    assert results[0].trades and results[0] == results[1] == results[2]
    for wrong in ({"open": True}, {"opne": 1}, {"close": 0}, {"volume": -1}):
        with pytest.raises(Invalid, match=f"/bars/1/{next(iter(wrong))}"):
            pushed.client.backtest({"strategy": crossing(), "bars": [numbers[0], numbers[1] | wrong]})

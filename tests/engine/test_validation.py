"""Findings about a strategy document."""

import copy
from decimal import Decimal
from functools import reduce

import pytest

from sqengine import validate
from sqengine.strategy.json_text import parse_json
from sqfeeds.errors import Invalid
from tests.engine.books import ALWAYS, at, form, ladder, rule, strategy

ABSENT = object()
CROSS = {"trigger": "ma.cross", "period": 5, "slow": 20, "ma_type": "ema", "edge": "crosses_above"}
RANGE = {"trigger": "orb.breakout", "minutes": 30, "edge": "is_below"}
VWAP = {"trigger": "vwap.cross", "edge": "is_below"}
SOUND = strategy(
    rule({"all": [ALWAYS, {"not": CROSS}]}, "buy", size=form("risk_pct", 1), stop=form("pct", 2), target=form("rr", 2)),
    rule({"trigger": "pos.is_open"}, "close"),
    guards={"max_drawdown_pct": 20},
)
INNER = "/rules/0/when/all/1/not"


def changed(pointer, value):
    document = copy.deepcopy(SOUND)
    *steps, last = (int(step) if step.isdigit() else step for step in pointer.split("/")[1:])
    parent = reduce(lambda data, step: data[step], steps, document)
    if value is ABSENT:
        del parent[last]
    else:
        parent[last] = value
    return document


def pointers_in(data, prefix=""):
    for step, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        yield f"{prefix}/{step}"
        yield from pointers_in(value, f"{prefix}/{step}")


def test_a_sound_document_has_no_findings():
    result = validate(SOUND)
    assert (result.runnable, result.findings) == (True, [])


@pytest.mark.parametrize(
    ("pointer", "value", "code", "words"),
    [
        ("/symbol", "BTC USD", "bad_symbol", "BTC-USD"),
        ("/timeframe", "1w", "bad_timeframe", "up to one day"),
        ("/capital", ABSENT, "missing_field", "Add 'capital'"),
        ("/capital", 10**10, "bad_value", "1000000000"),
        ("/schema", 2, "bad_value", "not 2"),
        ("/rules", [], "nothing_to_run", "or a grid"),
        ("/guards/max_drawdown", 5, "unknown_field", "Did you mean 'max_drawdown_pct'?"),
        ("/rules/1/id", "buy", "duplicate_id", "Two rules"),
        ("/rules/1/when", {}, "bad_value", "trigger, all, any or not"),
        (f"{INNER}/trigger", "ma.crossing", "unknown_trigger", "Did you mean 'ma.cross'?"),
        (f"{INNER}/edge", ABSENT, "missing_edge", "crosses_above"),
        (f"{INNER}/edge", "cross_above", "bad_value", "Did you mean 'crosses_above'?"),
        (f"{INNER}/period", 20, "fast_not_below_slow", "(20)"),
        (f"{INNER}/trigger", "keltner", "unknown_trigger", "Did you mean 'keltner.band'?"),
        ("/rules/1/when", {"triger": "pos.is_open"}, "bad_value", "write 'trigger'"),
        ("/rules/1/when", {"period": 3, "triger": "price.n_bar_low"}, "bad_value", "write 'trigger'"),
        ("/rules/1/when", {"and": [ALWAYS]}, "bad_value", "Instead of 'and', write 'all'"),
        ("/rules/1/when", {"or": [ALWAYS]}, "bad_value", "Instead of 'or', write 'any'"),
        (f"{INNER}/period", True, "bad_value", "whole number"),
        ("/capital", "10,000", "bad_value", "no comma"),
        ("/rules/1/when/edge", "is_above", "unknown_field", "no field 'edge'"),
        ("/rules/1/then/action", "clos", "unknown_action", "Did you mean 'close'?"),
        ("/rules/0/then/stop/type", "rr", "unknown_type", "trail_pct"),
        ("/rules/0/then/stop/value", 100, "bad_value", "less than 100"),
        ("/rules/0/then/size/type", ABSENT, "missing_field", "Add 'type'"),
    ],
)
def test_an_error_points_at_its_field_and_says_what_to_do(pointer, value, code, words):
    result = validate(changed(pointer, value))
    (finding,) = result.findings
    assert (result.runnable, finding.severity, finding.pointer, finding.code) == (False, "error", pointer, code)
    assert words in finding.message


def test_a_sell_with_no_size_suggests_close():
    (finding,) = validate(changed("/rules/1/then/action", "sell")).findings
    assert (finding.pointer, finding.code) == ("/rules/1/then/size", "sell_needs_size")
    assert '"close"' in finding.message


def test_every_error_is_reported_and_pointers_are_escaped():
    findings = validate(SOUND | {"capital": -1, "a/b~": 1}).findings
    assert [finding.pointer for finding in findings] == ["/capital", "/a~1b~0"]


def test_every_slip_is_reported_at_once_however_broken_its_neighbours_are():
    backwards = {"trigger": "ma.cross", "period": 50, "slow": "20", "ma_type": "ema"}
    document = strategy(
        rule(backwards, "buy", size=form("risk_pct", 500), target=form("rr", 2)),
        rule(
            {"any": [{"trigger": "rsi.lvl", "period": 14, "value": 30}, {"trigger": "price.n_bar_low", "perod": 3}]},
            "sell",
            id="buy",
        ),
        grid=ladder(qty=9000, delta=0, stop=120),
        timeframe="1w",
    )
    assert [(each.pointer, each.code) for each in validate(document).findings] == [
        ("/timeframe", "bad_timeframe"),
        ("/rules/0/when/period", "fast_not_below_slow"),
        ("/rules/0/when/edge", "missing_edge"),
        ("/rules/0/then/size/value", "bad_value"),
        ("/rules/0/then/stop", "needs_stop"),
        ("/rules/0/then/stop", "needs_stop"),
        ("/rules/1/id", "duplicate_id"),
        ("/rules/1/when/any/0/trigger", "unknown_trigger"),
        ("/rules/1/when/any/0/edge", "missing_edge"),
        ("/rules/1/when/any/1/perod", "unknown_field"),
        ("/rules/1/then/action", "against_ladder"),
        ("/grid/qty", "ladder_underfunded"),
        ("/grid/delta", "bad_value"),
        ("/grid/stop", "stop_on_wrong_side"),
    ]


@pytest.mark.parametrize(
    ("fields", "pointer", "code", "words"),
    [
        ({"grid": ladder(97, 99)}, "/grid/low", "low_not_below_high", "swap"),
        ({"grid": ladder(tranches=1)}, "/grid/tranches", "bad_value", "at least 2"),
        ({"grid": ladder(side="short", delta=97)}, "/grid/delta", "bad_delta", "less than low"),
        ({"grid": ladder(side="short", stop=97)}, "/grid/stop", "stop_on_wrong_side", "above 99"),
        ({"grid": ladder(qty=2), "symbol": "SPY"}, "/grid/qty", "rung_too_small", "Raise qty to 3"),
        ({"grid": ladder(), "capital": 294, "costs": {}}, "/grid/qty", "ladder_underfunded", "Lower qty to 2.99,"),
        ({"grid": "scaled:long:97:99:3:3:1"}, "/grid", "low_not_below_high", "low: Make"),
        ({"grid": "scaled:long:99:97:x:3:1"}, "/grid", "bad_value", "tranches: This should be a whole number"),
        (
            {"rules": [rule(VWAP | {"trigger": "rsi.level", "period": 2, "value": "1e-999"}, "close")]},
            "/rules/0/when/value",
            "bad_value",
            "30 decimal places",
        ),
        ({"grid": "scaled:long:99"}, "/grid", "bad_short_form", "SIDE:HIGH:LOW"),
        (
            {"rules": [rule(RANGE, "close")], "timeframe": "1h"},
            "/rules/0/when/minutes",
            "range_splits_a_bar",
            "1h bars",
        ),
    ],
)
def test_fields_that_do_not_fit_together_say_how_they_could(fields, pointer, code, words):
    (finding,) = validate(strategy(**fields)).findings
    assert (finding.severity, finding.pointer, finding.code) == ("error", pointer, code)
    assert words in finding.message


@pytest.mark.parametrize(
    ("fields", "price", "codes"),
    [
        ({"grid": ladder(), "capital": 294}, 99, []),
        ({"grid": ladder(stop=96)}, 95, ["rungs_marketable", "past_stop"]),
        ({"grid": ladder(side="short")}, 98, ["rungs_marketable"]),
        ({"grid": ladder(side="short"), "capital": 294}, None, ["top_rungs_unaffordable"]),
        ({"grid": ladder(side="short"), "capital": 300, "costs": {}}, None, ["top_rungs_unaffordable"]),
        ({"grid": ladder(qty=5), "symbol": "SPY"}, None, ["qty_rounded_down"]),
        ({"grid": ladder(9, "0.5"), "tick": 1}, None, ["under_the_tick"]),
        ({"grid": ladder(stop=98)}, None, ["stop_inside_ladder"]),
        ({"grid": ladder(), "tick": 2}, None, ["rungs_share_levels", "delta_too_small"]),
        ({"grid": ladder(delta="0.1"), "costs": {}}, None, ["delta_too_small"]),
        ({"grid": ladder(), "rules": [rule(ALWAYS, "close")]}, None, ["no_entry"]),
        ({"grid": ladder(), "rules": SOUND["rules"], "guards": {"max_open_positions": 1}}, None, ["never_acts"]),
        ({"rules": [SOUND["rules"][0], rule(ALWAYS, "close", only_when_flat=True)]}, None, ["never_acts"]),
        ({"rules": [rule(ALWAYS, "sell", stop=at(90), target=at(110))]}, None, ["exits_crossed", "no_exit"]),
        ({"rules": [SOUND["rules"][0], rule(VWAP, "close")], "timeframe": "1D"}, None, ["vwap_of_one_bar"]),
    ],
)
def test_what_would_run_badly_draws_a_warning(fields, price, codes):
    result = validate(strategy(**fields), lambda symbol: price and Decimal(price))
    assert (result.runnable, [each.code for each in result.findings]) == (True, codes)


def test_a_field_named_like_its_objects_type_is_pointed_at():
    findings = validate(changed("/rules/0/then/stop", {"type": "pct", "pct": 2})).findings
    assert [each.pointer for each in findings] == ["/rules/0/then/stop/pct", "/rules/0/then/stop/value"]


def test_past_a_hundred_errors_the_last_finding_says_so():
    findings = validate(changed("/rules/1/when", {"any": [{"trigger": "vwap.cross"}] * 500})).findings
    assert (len(findings), findings[0].code, findings[-1].code) == (101, "missing_edge", "too_many_errors")


def test_conditions_cannot_nest_without_end():
    deep = reduce(lambda inner, _: {"not": inner}, range(5000), ALWAYS)
    assert [finding.code for finding in validate(changed("/rules/1/when", deep)).findings] == ["too_deep"]


@pytest.mark.parametrize("junk", [[], [[]], {"x": {}}, "", "x" * 999, -1e99, float("nan"), "1e999999999"], ids=range(8))
def test_junk_anywhere_is_a_short_finding_near_it(junk):
    for pointer in set(pointers_in(SOUND)) - {"/rules/0/id", "/rules/1/id"}:
        findings = validate(changed(pointer, junk)).findings
        assert findings, pointer
        assert all(each.pointer.startswith(pointer) and len(each.message) < 500 for each in findings), findings


@pytest.mark.parametrize("junk", [[[]], {"x": {}}, "", -1, float("nan"), "1e999999999", "1e-999999999"], ids=range(7))
def test_junk_in_a_ladder_is_a_finding_there(junk):
    for name in ladder(stop=90):
        assert [each.pointer for each in validate(strategy(grid=ladder() | {name: junk})).findings] == [f"/grid/{name}"]


@pytest.mark.parametrize("document", [None, [], "text", 7])
def test_a_document_must_be_an_object(document):
    assert "should be a JSON object" in validate(document).findings[0].message


@pytest.mark.parametrize(
    ("actions", "codes"),
    [(["buy"], ["no_stop", "no_exit"]), (["close"], ["no_entry"]), (["buy", "sell"], ["no_stop", "no_stop"])],
)
def test_a_warning_does_not_stop_a_strategy_running(actions, codes):
    result = validate(strategy(*(rule(ALWAYS, action) for action in actions)))
    assert result.runnable
    assert [(each.severity, each.code) for each in result.findings] == [("warning", code) for code in codes]


@pytest.mark.parametrize("text", ['{"capital": NaN}', "{", ""])
def test_text_that_is_not_json_is_refused(text):
    with pytest.raises(Invalid, match="The strategy is not valid JSON"):
        parse_json(text.encode(), "The strategy")

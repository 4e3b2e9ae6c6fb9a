"""Findings about a strategy document."""

import copy
from functools import reduce

import pytest

from sqengine import validate
from sqengine.strategy.findings import parse_json
from sqfeeds.errors import Invalid
from tests.engine.books import ALWAYS, form, rule, strategy

ABSENT = object()
CROSS = {"trigger": "ma.cross", "period": 5, "slow": 20, "ma_type": "ema", "edge": "crosses_above"}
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
        ("/rules", [], "bad_value", "at least 1"),
        ("/guards/max_drawdown", 5, "unknown_field", "Did you mean 'max_drawdown_pct'?"),
        ("/rules/1/id", "buy", "duplicate_id", "Two rules"),
        ("/rules/1/when", {}, "bad_value", "trigger, all, any or not"),
        (f"{INNER}/trigger", "ma.crossing", "unknown_trigger", "Did you mean 'ma.cross'?"),
        (f"{INNER}/edge", ABSENT, "missing_edge", "crosses_above"),
        (f"{INNER}/edge", "cross_above", "bad_value", "Did you mean 'crosses_above'?"),
        (f"{INNER}/period", 20, "fast_not_below_slow", "(20)"),
        ("/rules/1/when/edge", "is_above", "unknown_field", "no field 'edge'"),
        ("/rules/1/then/action", "clos", "unknown_action", "Did you mean 'close'?"),
        ("/rules/0/then/stop", ABSENT, "needs_stop", "risk_pct"),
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


def test_conditions_cannot_nest_without_end():
    deep = reduce(lambda inner, _: {"not": inner}, range(5000), ALWAYS)
    assert [finding.code for finding in validate(changed("/rules/1/when", deep)).findings] == ["too_deep"]


@pytest.mark.parametrize("junk", [[], [[]], {"x": {}}, "", "x" * 999, -1e99, float("nan"), "1e999999999"], ids=range(8))
def test_junk_anywhere_is_a_short_finding_near_it(junk):
    for pointer in set(pointers_in(SOUND)) - {"/rules/0/id", "/rules/1/id"}:
        findings = validate(changed(pointer, junk)).findings
        assert findings, pointer
        assert all(each.pointer.startswith(pointer) and len(each.message) < 400 for each in findings), findings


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
        parse_json(text, "The strategy")

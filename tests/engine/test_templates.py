"""The preset strategies."""

import json

import pytest

from sqengine import backtest
from sqengine.strategy.templates import TEMPLATES, render_template
from sqengine.wire.requests import RenderRequest
from sqfeeds.errors import NotFound
from tests.engine.scenarios import random_bars

# What each knob needs beside it, to reach its own bounds.
ROOM = {"fast": {"slow": 1000}, "slow": {"fast": 2}, "stop_atr": {"target_rr": 0}}

each_template = pytest.mark.parametrize("name", ["ema_cross", "rsi_reversion", "donchian"])


def render(name, **params):
    return render_template(name, RenderRequest(params=params))


@each_template
def test_a_template_at_its_defaults_is_clean_json_that_trades(name):
    rendered = render(name)
    assert (rendered.runnable, rendered.findings) == (True, [])
    assert render(name, **{knob.name: knob.default for knob in TEMPLATES[name].describe().knobs}) == rendered
    assert backtest(json.loads(json.dumps(rendered.strategy)), random_bars(4, 600, bar_size="1h")).trades


@each_template
def test_every_knob_runs_at_its_bounds_and_changes_the_strategy(name):
    bars = random_bars(4, 20)
    for knob in TEMPLATES[name].describe().knobs:
        values = knob.choices or [knob.min, knob.max]
        documents = [render(name, **ROOM.get(knob.name, {}), **{knob.name: value}).strategy for value in values]
        assert len(set(map(json.dumps, documents))) == len(values)
        assert {backtest(document, bars).metrics.bars for document in documents} == {20}
        assert knob.label
        assert knob.help


@each_template
def test_a_knob_past_its_bounds_is_a_finding(name):
    for knob in TEMPLATES[name].describe().knobs:
        for value in ["other"] if knob.choices else [knob.min - 1, knob.max + 1]:
            rendered = render(name, **{knob.name: value})
            assert (rendered.strategy, [each.pointer for each in rendered.findings]) == (None, [f"/params/{knob.name}"])


@pytest.mark.parametrize(
    ("name", "params", "pointer", "code"),
    [
        ("ema_cross", {"fast": 50}, "/params/fast", "fast_not_below_slow"),
        ("rsi_reversion", {"stop_atr": 0}, "/params/target_rr", "needs_stop"),
        ("donchian", {"entry_bar": 5}, "/params/entry_bar", "unknown_field"),
    ],
)
def test_knobs_that_do_not_fit_are_a_finding(name, params, pointer, code):
    assert [(each.pointer, each.code) for each in render(name, **params).findings] == [(pointer, code)]


def test_an_unknown_template_names_the_nearest():
    with pytest.raises(NotFound, match="Did you mean 'donchian'"):
        render("donchain")

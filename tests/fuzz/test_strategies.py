"""Sound strategies, damaged at random. Each is refused with a place and a short reason, or else it runs."""

import copy
import json
import re
from contextlib import suppress
from functools import reduce
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from sqengine import backtest, validate
from sqengine.strategy.json_text import read_json_file
from sqengine.strategy.library import Library
from sqengine.strategy.triggers import TRIGGERS
from sqengine.wire.requests import RenderRequest
from sqfeeds.errors import Refusal
from tests.engine.books import rule, strategy
from tests.engine.scenarios import random_bars
from tests.fuzz.effort import examples

FILES = sorted((Path(__file__).parents[2] / "examples" / "strategies").glob("*.json"))
SOUND = [json.loads(file.read_text()) for file in FILES]
SOUND += [
    strategy(rule({"trigger": name, **json.loads(f"{{{form.example}}}")}, "buy")) for name, form in TRIGGERS.items()
]
SOUND += [strategy(grid="scaled:long:101:98:4:40:0.5:90", tick="0.01", qty_step="0.1")]
BARS = random_bars(1, 40)
LIBRARY = Library()

NUMBERS = [0, 1, 2, -1, 100, 10**4, 10**9, 10**10, 10**18, 2**63, 10**400, 0.5, 1e-8, 1e-9, 1e308, 5e-324, 99.99999999]
NUMBERS += ["1e-999999", "1e999999", "0e999999999", "-0", "NaN", "sNaN", "Infinity", "1_0", "٣", "²", " 5 ", "9" * 5000]
NUMBERS += ["0.00000001", "1." + "3" * 80, "0." + "0" * 29 + "1", float("inf"), float("nan")]
LEAKS = re.compile(r"Value error|Traceback|<class|Assertion|object at 0x|sys\.|UnknownField")


def places(data, path=()):
    for step, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        yield (*path, step), value
        yield from places(value, (*path, step))


PARTS = [value for document in SOUND for _, value in places(document)]
NAMES = sorted({path[-1] for document in SOUND for path, _ in places(document) if isinstance(path[-1], str)})
words = st.sampled_from(NAMES) | st.text(max_size=6) | st.sampled_from(["0", "a/b", "~1", "x" * 300, "\ud800", "\0"])
junk = st.recursive(
    st.none() | st.booleans() | st.sampled_from(NUMBERS) | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=3),
    max_leaves=4,
)
values = st.sampled_from(NUMBERS) | st.sampled_from(PARTS) | junk


@st.composite
def damaged(draw):
    document = copy.deepcopy(draw(st.sampled_from(SOUND)))
    for _ in range(draw(st.integers(1, 3))):
        (*steps, last), was = draw(st.sampled_from(list(places(document))))
        parent = reduce(lambda data, step: data[step], steps, document)
        change = draw(st.sampled_from(["replace", "replace", "remove", "add", "misspell"]))
        if change == "remove":
            del parent[last]
        elif change == "misspell" and isinstance(was, str):
            parent[last] = was[:-1]
        else:
            parent[draw(words) if change == "add" and isinstance(parent, dict) else last] = copy.deepcopy(draw(values))
    return document


def assert_explained_or_runs(result, document):
    result.model_dump_json()
    for finding in result.findings:
        assert finding.code and len(finding.message) < 700 and not LEAKS.search(finding.message), finding
    assert result.runnable != any(finding.severity == "error" for finding in result.findings)
    if result.runnable:
        assert 0 < len(result.english) < 10_000
        with suppress(Refusal):  # such as bars that do not suit its timeframe
            backtest(document, BARS).reply("fuzz").model_dump_json()


@examples(250)
@given(damaged())
def test_a_damaged_document(document):
    assert_explained_or_runs(validate(document), document)


@examples(60)
@given(st.sampled_from(LIBRARY.describe_all()), st.data())
def test_a_template_with_any_knobs(template, data):
    knobs = st.sampled_from([knob.name for knob in template.knobs])
    params = data.draw(st.dictionaries(knobs, st.sampled_from(NUMBERS) | junk, min_size=1, max_size=2))
    rendered = LIBRARY.render(template.id, RenderRequest(params=params))
    assert_explained_or_runs(rendered, rendered.strategy)


@examples(60)
@given(st.dictionaries(st.integers(0, 7), st.sampled_from(NUMBERS).map(str) | words, max_size=3))
def test_a_ladders_short_form(changes):
    parts = dict(enumerate(["long", "101", "98", "4", "40", "0.5"])) | changes
    document = strategy(grid=":".join(["scaled", *parts.values()]))
    assert_explained_or_runs(validate(document), document)


@examples(60)
@given(st.sampled_from(FILES), st.integers(0, 1500), st.integers(0, 9), st.binary(max_size=3) | words.map(json.dumps))
def test_a_damaged_file(tmp_path_factory, file, at, cut, insertion):
    text, path = file.read_bytes(), tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_bytes(text[:at] + (insertion.encode() if isinstance(insertion, str) else insertion) + text[at + cut :])
    try:
        document = read_json_file(path)
    except Refusal as refusal:
        assert "damaged.json" in refusal.message
    else:
        assert_explained_or_runs(validate(document), document)

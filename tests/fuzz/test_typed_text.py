"""Sizes, exits and indicator expressions, from pieces of their own grammars. None is ever read as another number."""

import math
import re
from contextlib import suppress
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from sqengine.analysis.expressions import NAMES, read_expression
from sqfeeds.calendars import Calendar
from sqfeeds.errors import Invalid
from sqtui.order_text import read_sizing, read_stop, read_target
from tests.engine.books import Book
from tests.engine.scenarios import random_bars
from tests.fuzz.effort import examples

BARS = random_bars(2, 60)

numbers = (
    st.sampled_from(["0", "2", "1.5", ".5", "5.", "100", "1,000", "0.000000001", "999999999", "9" * 19, "1e3", "-1"])
    | st.text("0123456789,. ", min_size=1, max_size=8)
    | st.sampled_from(["٣", "²", "２", "1\u202f000", "1\n0", "N"])
)
noise = st.sampled_from(["", "", "", " ", "\t", "\xa0"]) | st.text(max_size=1)


def typed(*shapes):
    return st.builds(
        lambda shape, number, gaps: gaps[0] + shape.replace(" ", gaps[1]).replace("#", number) + gaps[2],
        st.sampled_from(shapes),
        numbers,
        st.tuples(noise, noise, noise),
    )


sizes = typed("#", "# %", "# PCT OF cash", "$ #", "# usd", "risk # %", "# pct RISK", "risk $#", "RISK #")
exits = typed(
    "#", "at: #", "$#", "# %", "pct: #", "by: #", "# x ATR", "atr:#", "trail # %", "trail:# atr", "# R", "rr:#"
)


def form_of(read, text):
    """Return what the text means, having checked that it holds that one number, or None if it is refused."""
    try:
        form = read(text)
    except Invalid as refusal:
        assert len(refusal.message) < 300 and refusal.message.isprintable()
        return None
    (number,) = re.findall(r"[\d,.]*\d[\d,.]*", text)
    scale = 100 if form["type"] == "risk_pct" and not re.search("%|pct", text, re.I) else 1
    assert Decimal(form.get("value") or form["multiple"]) == Decimal(number.replace(",", "")) * scale, text
    return form


@examples(200)
@given(st.sampled_from(["buy", "sell"]), sizes, exits, exits)
def test_whatever_is_read_as_an_order_is_refused_or_traded(side, size, stop, target):
    order = {
        "size": form_of(read_sizing, size) or {"type": "qty", "value": 1},
        "stop_loss": form_of(read_stop, stop),
        "take_profit": form_of(read_target, target),
    }
    book = Book().feed(*[100, 101] * 8)
    with suppress(Invalid):
        book.order(side=side, **order)
    book.feed(100, "100/1000/0.01/100", 100)
    assert book.trader.account.equity < 10**18


@examples(150)
@given(
    st.sampled_from(NAMES.replace("(N)", "").split(", ")),
    typed("(#)", " ( # )", "", "()", "(#,#)", "#"),
    st.integers(0, 60),
)
def test_an_expression_is_refused_or_has_a_value_once_it_has_the_bars_that_it_asks_for(name, rest, count):
    try:
        expression = read_expression(name + rest)
    except Invalid as refusal:
        assert (refusal.code, len(refusal.message) < 400) == ("bad_expression", True)
        return
    assert read_expression(expression.text) == expression
    assert [expression.period] == (list(map(int, re.findall(r"\d+", rest))) or [0])
    value = expression.last_value(BARS[:count], Calendar.of("BTC-USD"))
    assert (count < expression.bars_needed or expression.spans_the_day) if value is None else math.isfinite(value)

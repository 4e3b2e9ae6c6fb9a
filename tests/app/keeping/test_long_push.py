"""A long push is traded on a copy of its book, while the sandbox answers others."""

import pytest

from sqfeeds.errors import Conflict
from tests.app.desk import bar

BARS = [bar(minute, 120) for minute in range(4, 3_004)]


def test_a_long_push_is_kept_whole_and_its_retry_does_nothing(traded, ask):
    first, again = (traded.client.once("mine").push_bars(traded.run, BARS) for _ in range(2))
    assert (first.accepted, first.last_seq, again) == (3_000, 3_009, first)
    with pytest.raises(Conflict, match="a fed bar is final"):
        traded.client.push_bars(traded.run, [bar(4, 121), *BARS[1:], bar(3_004, 120)])
    assert ask("verify")["events"] == 3_009


def test_an_order_that_comes_while_it_is_being_traded_is_not_lost(traded, ask, monkeypatch):
    copy = traded.sandbox.shelf.copy

    def copy_and_be_overtaken(run):
        book = copy(run)
        traded.client.place_order(run, {"side": "sell", "qty": 6})
        return book

    monkeypatch.setattr(traded.sandbox.shelf, "copy", copy_and_be_overtaken)
    assert traded.client.push_bars(traded.run, BARS).accepted == 3_000
    assert (traded.client.fills(traded.run)[-1].time_ms, traded.client.run(traded.run).position) == (
        BARS[0]["time_ms"],
        0,
    )
    assert ask("verify")["events"] == 3_011

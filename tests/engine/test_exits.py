"""Where stops and targets lie, and how they move."""

from decimal import Decimal

import pytest

from sqengine.trading.direct import Rejected
from sqfeeds.errors import NotFound
from tests.engine.books import Book, at, form

ATR_OF_2 = ["100/101/99/100"] * 15


def exits(book):
    (lot,) = book.view.positions
    return [None if level is None else book.price(level) for level in (lot.stop, lot.target)]


@pytest.mark.parametrize(
    ("stop", "target", "levels"),
    [
        (form("pct", 5), form("pct", 8), [95, 108]),
        (form("by", 3), form("by", 4), [97, 104]),
        (at(91), at(120), [91, 120]),
        (form("atr", 1.5), form("atr", 3), [97, 106]),
        (form("by", 3), form("rr", 2.5), [97, 107.5]),
        (form("trail_pct", 4), form("rr", 1), [96, 104]),
        (form("trail_atr", 2), None, [96, None]),
    ],
)
def test_each_kind_of_exit_at_the_fill(either_side, stop, target, levels):
    book = either_side().feed(*ATR_OF_2).buy(1, stop_loss=stop, take_profit=target).feed(100)
    (fill,) = book.of("fill")
    assert [fill[name] and float(book.price(fill[name])) for name in ("stop", "target")] == pytest.approx(levels)


def test_exits_are_measured_from_the_price_after_slippage(either_side):
    book = either_side(costs={"fee_bps": 0, "slippage_bps": 100})
    assert exits(book.buy(1, stop_loss=form("by", 3), take_profit=form("rr", 2)).feed(100)) == [98, 107]


def test_exits_keep_eight_decimals_and_do_not_snap_to_the_tick():
    book = Book(symbol="SPY").buy(1, stop_loss=form("pct", "1.2345678")).feed("99.99")
    assert exits(book)[0] == Decimal("98.75555565")


def test_atr_is_the_one_at_the_time_of_the_order(either_side):
    book = either_side().feed(*ATR_OF_2).buy(1, limit=90, stop_loss=form("atr", 1)).feed("100/150/91/100", 90)
    assert float(exits(book)[0]) == pytest.approx(88)


def test_an_atr_exit_is_refused_while_atr_warms_up():
    with pytest.raises(Rejected, match="needs 15 1m bars"):
        Book().feed(*ATR_OF_2[:14]).buy(1, stop_loss=form("atr", 1))


def test_an_atr_trail_follows_the_high_by_the_latest_atr_and_never_falls(either_side):
    book = either_side().feed(*ATR_OF_2).buy(1, stop_loss=form("trail_atr", 2)).feed("100/116/100/115")
    assert float(exits(book)[0]) == pytest.approx(116 - 2 * 3)
    assert float(exits(book.feed("115/115/111/112"))[0]) == pytest.approx(110)


def test_an_atr_trail_on_finer_bars_uses_the_last_closed_decision_bar(either_side):
    book = either_side(timeframe="2m", bar_size="1m").feed(*ATR_OF_2 * 2).buy(1, stop_loss=form("trail_atr", 2))
    assert float(exits(book.feed("100/116/100/115"))[0]) == pytest.approx(116 - 2 * 2)


@pytest.mark.parametrize(
    ("side", "limit", "bar", "stop"), [("buy", 98, "100/120/98/100", 95), ("sell", 102, "100/102/80/100", 105)]
)
def test_after_an_entry_inside_the_bar_a_trail_follows_the_close(side, limit, bar, stop):
    book = Book().order(side=side, qty=1, limit=limit, stop_loss=form("trail_pct", 5)).feed(bar)
    assert exits(book)[0] == stop


def test_a_change_keeps_the_exit_that_it_leaves_out_and_null_removes_one(either_side):
    book = either_side().buy(1, stop_loss=at(95), take_profit=at(110)).feed(100, 104)
    assert exits(book.change_exits(stop_loss=form("pct", 2))) == [98, 110]
    assert exits(book.change_exits(take_profit=form("rr", 3))) == [98, 106]
    assert exits(book.change_exits(stop_loss=None)) == [None, 106]


def test_a_new_trail_keeps_the_ground_that_the_old_one_gained(either_side):
    book = either_side().buy(1, stop_loss=form("trail_pct", 5)).feed("100/120/100/120")
    gained = exits(book)
    assert exits(book.change_exits(stop_loss=form("trail_pct", 10))) == gained
    assert exits(book.change_exits(stop_loss=at(90))) == [90, None]


def test_a_lot_does_not_inherit_the_trail_of_an_earlier_one(either_side):
    book = either_side().buy(1, stop_loss=form("trail_pct", 5)).feed(150, 100)
    assert exits(book.buy(1, stop_loss=form("trail_pct", 5)).feed(100)) == [95, None]


def test_risk_stays_that_of_the_first_stop(either_side):
    book = either_side().buy(2, stop_loss=at(95)).feed(100, 110).change_exits(stop_loss=at(105)).feed(105)
    assert (book.trades[0]["risk"], book.metrics.mean_r) == ("10", 1)


def test_a_refused_change_changes_nothing(either_side):
    book = either_side().buy(1, stop_loss=at(95)).feed(100, 110)
    with pytest.raises(Rejected, match="losing side"):
        book.change_exits(stop_loss=at(105), take_profit=form("rr", 2))
    with pytest.raises(NotFound, match="lot_2"):
        book.change_exits("lot_2", stop_loss=at(105))
    assert exits(book) == [95, None]

"""Direct orders against a position: reducing it, and reversing it."""

import pytest

from sqengine.trading.direct import Rejected
from tests.engine.books import at, form


def refusal(action, *arguments, **terms):
    with pytest.raises(Rejected) as refused:
        action(*arguments, **terms)
    return refused.value.code


def test_an_opposite_order_closes_the_oldest_lot_first(either_side):
    book = either_side().buy(2).feed(100).buy(3).feed(101).sell(4).feed(103)
    assert [(trade["lot_id"], trade["qty"], trade["pnl"]) for trade in book.trades] == [
        ("lot_1", "2", "6"),
        ("lot_2", "2", "4"),
    ]
    assert [(lot.lot_id, lot.qty) for lot in book.view.positions] == [("lot_2", 1)]


def test_an_order_that_would_pass_through_zero_is_refused(either_side):
    book = either_side().buy(10).feed(100)
    assert refusal(book.sell, 11) == refusal(book.sell, size=form("notional", 1100)) == "would_reverse"


@pytest.mark.parametrize("bars_between", [[], [100]])
def test_a_repeated_sell_never_opens_a_short(either_side, bars_between):
    book = either_side().buy(10).feed(*bars_between).sell(10)
    assert refusal(book.sell, 10) == "would_reverse"
    assert book.feed(100).view.positions == []


def test_an_entry_may_follow_a_queued_close(either_side):
    book = either_side().buy(10).feed(100).sell(10).buy(3).feed(101)
    assert book.fills[1:] == ["sell 10 at 101", "buy 3 at 101"]


def test_a_reducing_order_closes_no_more_than_is_left(either_side):
    book = either_side().buy(10).feed(100).sell(10, limit=105).sell(6).feed(100, 105)
    assert (book.fills[1:], book.view.positions) == (["sell 6 at 100", "sell 4 at 105"], [])


def test_a_reducing_order_is_cancelled_once_the_book_is_flat(either_side):
    book = either_side().buy(10, stop_loss=at(95)).feed(100).sell(10, limit=105).feed(94, 106)
    assert (book.fills[1:], book.codes("cancel")) == (["sell 10 at 94 stop"], ["flat"])


def test_an_exit_placed_for_a_queued_entry_ends_with_it(either_side):
    cancelled = either_side().buy(1).sell(1, limit=105).command("cancel_order", "ord_1")
    assert cancelled.codes("cancel") == ["requested", "flat"]
    assert either_side().buy(1000).sell(1, limit=105).feed(100).codes("cancel") == ["flat"]


def test_a_reducing_order_takes_no_exits(either_side):
    assert refusal(either_side().buy(10).feed(100).sell, 5, stop_loss=at(105)) == "exits_on_reduce"


def test_an_entry_placed_while_flat_only_reduces_a_position_that_it_meets(either_side):
    book = either_side().sell(10, limit=105).buy(4, limit=99).feed(99, 105)
    assert (book.fills, book.view.positions, book.view.resting) == (["buy 4 at 99", "sell 4 at 105"], [], [])


def test_a_reversal_by_quantity_trades_that_quantity_through_zero(either_side):
    book = either_side().buy(10).feed(100).sell(15, reverse=True, stop_loss=at(110)).feed(101)
    assert book.fills[1:] == ["sell 10 at 101", "sell 5 at 101"]
    assert [(lot.qty, lot.stop) for lot in book.view.positions] == [(5, book.price(110))]


@pytest.mark.parametrize("qty", [4, 10])
def test_a_reversal_that_does_not_pass_zero_only_reduces(either_side, qty):
    assert either_side().buy(10).feed(100).sell(qty, reverse=True).feed(100).fills[1:] == [f"sell {qty} at 100"]


def test_any_other_size_sizes_the_entry_of_a_reversal_alone(either_side):
    book = either_side().buy(90).feed(100).sell(size=form("cash_pct", 50), reverse=True).feed(100)
    assert book.fills[1:] == ["sell 90 at 100", "sell 50 at 100"]


def test_a_reversal_that_cannot_be_paid_for_still_closes(either_side):
    book = either_side().buy(10).feed(100).sell(500, reverse=True).feed(100)
    assert (book.fills[1:], book.codes("rejection")) == (["sell 10 at 100"], ["insufficient_buying_power"])


def test_a_reversal_that_a_guard_blocks_still_closes(either_side):
    book = either_side(guards={"max_trades_per_day": 1}).buy(10).feed(100).sell(15, reverse=True).feed(100)
    assert (book.fills[1:], book.codes("rejection")) == (["sell 10 at 100"], ["max_trades_per_day"])


def test_the_lots_that_a_reversal_closes_do_not_count_against_it(either_side):
    book = either_side(guards={"max_open_positions": 1}).buy(10).feed(100).sell(15, reverse=True).feed(100)
    assert book.fills[1:] == ["sell 10 at 100", "sell 5 at 100"]

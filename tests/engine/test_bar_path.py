"""What fills first when one bar reaches several levels."""

from tests.engine.books import at, form


def test_at_the_open_exits_go_before_orders_and_orders_go_oldest_first(either_side):
    book = either_side().buy(1, stop_loss=at(95)).feed(100).buy(2, limit=96).buy(3).buy(4, limit=99)
    assert book.feed(94).fills[1:] == ["sell 1 at 94 stop", "buy 2 at 94", "buy 3 at 94", "buy 4 at 94"]


def test_levels_fill_in_the_order_that_price_reaches_them(either_side):
    book = either_side().buy(1, limit=97).buy(2, limit=99).buy(3, stop=103).buy(4, stop=101)
    assert book.feed("100/104/96/100").fills == ["buy 2 at 99", "buy 1 at 97", "buy 4 at 101", "buy 3 at 103"]


def test_price_first_goes_the_way_that_hurts_the_position(either_side):
    book = either_side().buy(2).feed(100).sell(2, limit=102).sell(2, stop=98)
    assert (book.feed("100/103/97/100").fills[1:], book.codes("cancel")) == (["sell 2 at 98"], ["flat"])


def test_a_flat_book_is_first_hurt_on_its_oldest_entry(either_side):
    assert either_side().buy(1, limit=98).sell(1, limit=102).feed("100/103/97/100").fills == ["buy 1 at 98"]
    assert either_side().buy(1, stop=102).sell(1, stop=98).feed("100/103/97/100").fills == ["sell 1 at 98"]


def test_on_a_tie_a_stop_goes_first_and_then_the_oldest(either_side):
    book = either_side().buy(1, limit=95).buy(2, limit=95).buy(3, stop_loss=at(95)).feed(100, "100/100/95/96")
    assert book.fills[1:] == ["sell 3 at 95 stop", "buy 1 at 95", "buy 2 at 95"]


def test_no_other_order_closes_a_lot_that_entered_inside_the_bar(either_side):
    book = either_side().buy(1, limit=98).sell(1, limit=102).feed("100/103/97/100", "100/103/97/100")
    assert (book.fills, book.minutes("fill")) == (["buy 1 at 98", "sell 1 at 102"], [0, 1])


def test_an_order_may_close_a_lot_that_entered_at_the_open(either_side):
    assert either_side().buy(1).sell(1, limit=102).feed("100/103/97/100").fills == ["buy 1 at 100", "sell 1 at 102"]


def test_an_order_may_close_an_older_lot_beside_one_that_entered_inside(either_side):
    book = either_side().buy(1).feed(100).buy(1, limit=98).sell(1, limit=102).feed("100/103/97/100")
    assert [trade["lot_id"] for trade in book.trades] == ["lot_1"]


def test_a_target_is_live_after_a_fill_at_the_open(either_side):
    book = either_side().buy(1, limit=101, take_profit=at(103)).feed("100/104/99/100")
    assert book.fills == ["buy 1 at 100", "sell 1 at 103 target"]


def test_a_limit_entry_is_certainly_stopped_by_a_low_beyond_it(either_side):
    book = either_side().buy(1, limit=98, stop_loss=at(96)).feed("100/101/95/100")
    assert book.fills == ["buy 1 at 98", "sell 1 at 96 stop"]


def test_a_stop_entry_is_stopped_with_a_flag_when_the_low_may_have_come_first(either_side):
    book = either_side().buy(1, stop=102, stop_loss=at(98)).feed("100/103/97/101")
    assert book.fills == ["buy 1 at 102", "sell 1 at 98 stop intrabar_ambiguous"]


def test_a_stop_entry_is_certainly_stopped_by_a_close_beyond_its_stop(either_side):
    book = either_side().buy(1, stop=102, stop_loss=at(98)).feed("100/103/97/97.5")
    assert book.fills == ["buy 1 at 102", "sell 1 at 98 stop"]


def test_an_entry_bar_that_covers_stop_and_target_resolves_to_the_stop(either_side):
    book = either_side().buy(1, stop=102, stop_loss=at(98), take_profit=at(104)).feed("100/105/97/103")
    assert book.fills[1:] == ["sell 1 at 98 stop intrabar_ambiguous"]
    assert (book.trades[0]["flags"], book.metrics.flag_counts) == (["intrabar_ambiguous"], {"intrabar_ambiguous": 1})


def test_an_entry_past_its_own_target_leaves_at_the_same_price(either_side):
    book = either_side().buy(1, stop=102, take_profit=at(104)).feed("106/107/105/106")
    assert book.fills == ["buy 1 at 106", "sell 1 at 106 target"]


def test_each_lot_has_its_own_exits(either_side):
    book = either_side().buy(1, stop_loss=form("by", 9), take_profit=at(103)).buy(2, stop_loss=form("by", 2)).buy(3)
    assert book.feed(100, "100/104/97/100").fills[3:] == ["sell 2 at 98 stop", "sell 1 at 103 target"]
    assert [lot.lot_id for lot in book.view.positions] == ["lot_3"]

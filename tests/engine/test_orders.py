"""Order types, time in force and costs."""

from decimal import Decimal

import pytest

from sqengine.trading.direct import Rejected
from sqfeeds.errors import NotFound
from sqfeeds.times import DAY_MS, MINUTE_MS
from tests.engine.books import START, Book, at, form, new_york

ONE_PCT_SLIPPAGE = {"fee_bps": 0, "slippage_bps": 100}


def test_a_market_order_fills_at_the_next_open(either_side):
    book = either_side().feed(100).buy(2)
    assert book.fills == []
    assert (book.feed("101/105/99/104").fills, book.minutes("fill")) == (["buy 2 at 101"], [1])


def test_an_order_sent_during_a_bar_waits_for_the_next(either_side):
    book = either_side().feed(100)
    book.buy(1, arrival_ms=book.clock + 40_000).buy(2, limit=99, arrival_ms=book.clock + 40_000)
    assert book.feed("101/102/98/101").fills == []
    assert book.feed("102/102/98/101").fills == ["buy 1 at 102", "buy 2 at 99"]


@pytest.mark.parametrize(
    ("terms", "short_of_it", "touching", "fill"),
    [
        ({"limit": 98}, "100/103/98.01/100", "100/101/98/100", "buy 1 at 98"),
        ({"stop": 102}, "100/101.99/97/100", "100/102/99/100", "buy 1 at 102"),
        ({"stop": 102, "limit": 103}, "100/101.99/97/100", "100/102/99/100", "buy 1 at 102"),
    ],
)
def test_a_priced_order_rests_until_its_level_is_touched(either_side, terms, short_of_it, touching, fill):
    book = either_side().buy(1, **terms).feed(short_of_it)
    assert (book.fills, len(book.view.resting)) == ([], 1)
    assert (book.feed(touching).fills, book.view.resting) == ([fill], [])


def test_a_stop_limit_that_gaps_past_its_limit_rests_as_a_limit(either_side):
    book = either_side().buy(1, stop=102, limit=103).feed("105/106/104/105")
    assert (book.fills, len(book.of("triggered")), book.view.resting[0].type) == ([], 1, "limit")
    assert book.feed("104/104/101/101").fills == ["buy 1 at 103"]


def test_a_stop_limit_triggered_inside_a_bar_fills_only_on_prices_that_came_later(either_side):
    assert either_side().buy(1, stop=102, limit=101).feed("100/103/99/102").fills == []
    assert either_side().buy(1, stop=102, limit=101).feed("100/103/99/100").fills == ["buy 1 at 101"]


def test_a_day_order_in_crypto_ends_with_the_utc_day(either_side):
    book = either_side().feed(100, start=START + DAY_MS - 3 * MINUTE_MS).buy(1, limit=90, tif="day").buy(2, limit=90)
    assert book.feed(100).codes("cancel") == []
    assert book.feed(100).codes("cancel") == ["expired"]
    assert book.feed(90).fills == ["buy 2 at 90"]


def test_a_day_order_placed_after_the_close_is_for_the_next_session():
    book = Book(symbol="SPY").feed(100, start=new_york("2024-01-12 15:59")).buy(1, limit=90, tif="day")
    assert book.view.resting[0].expires_ms == new_york("2024-01-16 16:00")


def test_a_day_order_placed_before_any_bar_lasts_the_first_session():
    book = Book(symbol="SPY").buy(1, limit=90, tif="day").feed(100, start=new_york("2024-01-12 10:00"))
    assert book.view.resting[0].expires_ms == new_york("2024-01-12 16:00")


@pytest.mark.parametrize(("minute", "fills"), [(2, ["buy 1 at 90"]), (3, []), (9, [])])
def test_an_order_meets_no_bar_that_opens_at_or_after_its_expiry(either_side, minute, fills):
    book = either_side().feed(100).buy(1, limit=90, tif=START + 3 * MINUTE_MS)
    assert (book.feed(90, start=START + minute * MINUTE_MS).fills, book.view.resting) == (fills, [])


def test_an_expiry_that_has_passed_is_refused():
    with pytest.raises(Rejected, match="not after the book's time"):
        Book().feed(100).buy(1, limit=90, tif=START + MINUTE_MS)


def test_a_cancelled_order_never_fills_and_cannot_be_cancelled_again():
    book = Book().buy(1, limit=99).command("cancel_order", "ord_1").feed(98)
    assert (book.fills, book.codes("cancel")) == ([], ["requested"])
    with pytest.raises(NotFound, match="ord_1"):
        book.command("cancel_order", "ord_1")


def test_a_resting_order_reads_back_as_it_was_placed():
    book = Book().buy(size=form("risk_pct", 1), stop=102, limit=103, stop_loss=at(95), take_profit=form("rr", 2))
    terms = {
        "side": "buy",
        "type": "stop_limit",
        "size": {"type": "risk_pct", "value": "1"},
        "stop": "102",
        "limit": "103",
        "stop_loss": {"type": "price", "value": "95"},
        "take_profit": {"type": "rr", "multiple": "2"},
    }
    assert book.events[0].items() >= terms.items()
    assert book.view.resting[0].model_dump(mode="json").items() >= terms.items()


@pytest.mark.parametrize(
    ("terms", "bars", "fill"),
    [
        ({}, [100], "buy 1 at 101"),
        ({"stop": 100}, ["98/102/98/99"], "buy 1 at 101"),
        ({"stop": 99}, [100], "buy 1 at 101"),
        ({"stop": 100, "limit": 102}, ["98/102/98/99"], "buy 1 at 101"),
        ({"stop": 100, "limit": 100.5}, ["98/102/98/99"], "buy 1 at 100.5"),
        ({"limit": 105}, [100], "buy 1 at 101"),
        ({"limit": 100.5}, [100], "buy 1 at 100.5"),
        ({"limit": 100}, ["102/102/99/99"], "buy 1 at 100"),
        ({"limit": 105}, [110, 100], "buy 1 at 100"),
    ],
)
def test_only_an_order_that_takes_the_market_pays_slippage(either_side, terms, bars, fill):
    assert either_side(costs=ONE_PCT_SLIPPAGE).feed(104).buy(1, **terms).feed(*bars).fills == [fill]


@pytest.mark.parametrize(
    ("entry", "exits", "bar", "fill"),
    [
        (110, {"stop_loss": at(100)}, "110/110/95/95", "sell 1 at 99 stop"),
        (110, {"stop_loss": at(105)}, 100, "sell 1 at 99 stop"),
        (90, {"take_profit": at(100)}, "90/105/90/95", "sell 1 at 100 target"),
        (90, {"take_profit": at(95)}, 100, "sell 1 at 100 target"),
    ],
)
def test_stops_pay_slippage_and_targets_do_not(either_side, entry, exits, bar, fill):
    assert either_side(costs=ONE_PCT_SLIPPAGE).buy(1, **exits).feed(entry, bar).fills[1:] == [fill]


@pytest.mark.parametrize(("symbol", "fee"), [("BTC-USD", "1.0002"), ("SPY", "0")])
def test_default_costs_depend_on_the_market(symbol, fee):
    (fill,) = Book(symbol=symbol, costs={}).buy(10).feed(100).of("fill")
    assert (fill["price"], fill["fee"]) == ("100.02", fee)


def test_a_trade_is_net_of_both_fees_and_a_part_bears_its_share():
    book = Book(costs={"fee_bps": 100, "slippage_bps": 0}).buy(10).feed(100).sell(4).feed(110)
    assert [trade["pnl"] for trade in book.trades] == ["31.6"]
    assert (book.view.fees, book.view.positions[0].unrealized_pnl) == (Decimal("14.4"), 54)


@pytest.mark.parametrize(
    ("side", "price", "cash"), [("buy", "0.3334", "9999.89987998"), ("sell", "0.33326666", "10000.09988001")]
)
def test_rounding_goes_against_the_trader(side, price, cash):
    book = Book(costs={}).order(side=side, qty="0.3").feed("0.33333333")
    assert (book.of("fill")[0]["price"], book.view.cash) == (price, Decimal(cash))

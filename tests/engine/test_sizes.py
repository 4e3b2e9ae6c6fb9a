"""How much an order trades, and the limits on it."""

from decimal import Decimal

import pytest

from sqengine.trading.direct import Rejected
from tests.engine.books import Book, at, bars_of, form


@pytest.mark.parametrize(
    ("size", "qty"),
    [
        (form("qty", 7), 7),
        (form("notional", 1250), 12.5),
        (form("equity_pct", 10), 10),
        (form("cash_pct", 10), 6),
        (form("risk_pct", 1), 25),
        (form("risk_amount", 50), 12.5),
    ],
)
def test_each_size_beside_an_open_lot(either_side, size, qty):
    book = either_side().buy(40).feed(100).buy(size=size, stop_loss=at(96)).feed(100)
    assert book.fills[1:] == [f"buy {qty} at 100"]


def test_open_lots_are_marked_before_slippage_and_the_entry_is_priced_after_it():
    book = Book(costs={"fee_bps": 0, "slippage_bps": 100}).buy(10).feed(100)
    book.buy(size=form("equity_pct", 50)).feed(200)
    assert book.fills[1] == "buy 27.20297029 at 202"


def test_a_rise_against_a_short_takes_buying_power_twice():
    book = Book().sell(50).feed(100).sell(size=form("cash_pct", 100)).feed(125)
    assert book.fills[1] == "sell 20 at 125"


def test_resting_orders_reserve_nothing(either_side):
    book = either_side().buy(80, limit=100).buy(80, limit=100).feed(101, 100)
    assert (book.fills, book.codes("rejection")) == (["buy 80 at 100"], ["insufficient_buying_power"])


@pytest.mark.parametrize("size", [form("equity_pct", 80), form("risk_pct", 1), form("risk_amount", 100)])
def test_percent_and_risk_sizes_shrink_and_say_so(either_side, size):
    book = either_side().buy(40).feed(100).buy(size=size, stop_loss=at(99)).feed(100)
    assert book.fills[1:] == ["buy 60 at 100 size_reduced"]


@pytest.mark.parametrize("size", [form("qty", 101), form("notional", 10_001)])
def test_a_fixed_size_does_not_shrink(either_side, size):
    book = either_side().buy(size=size).feed(100)
    assert (book.fills, book.codes("rejection")) == ([], ["insufficient_buying_power"])


@pytest.mark.parametrize(("asked", "fills"), [(100, ["buy 1 at 100 size_reduced"]), (101, []), (199, [])])
def test_what_is_left_must_be_one_percent_of_what_was_asked(either_side, asked, fills):
    book = either_side(symbol="SPY", capital=150).buy(size=form("risk_amount", asked), stop_loss=at(99)).feed(100)
    assert (book.fills, len(book.of("rejection"))) == (fills, 1 - len(fills))


@pytest.mark.parametrize(("pct", "codes"), [("0.01", []), ("0.009", ["too_small"])])
def test_a_percent_size_must_be_worth_a_ten_thousandth_of_equity(either_side, pct, codes):
    assert either_side().buy(size=form("equity_pct", pct)).feed(100).codes("rejection") == codes


@pytest.mark.parametrize("stop", [100, 101])
@pytest.mark.parametrize("terms", [{"size": form("risk_pct", 1)}, {"qty": 1, "take_profit": form("rr", 2)}])
def test_what_is_measured_by_the_stop_needs_it_on_the_losing_side(either_side, terms, stop):
    book = either_side().buy(stop_loss=at(stop), **terms).feed(100)
    assert (book.fills, book.codes("rejection")) == ([], ["bad_stop_distance"])


@pytest.mark.parametrize(
    ("fields", "qty"),
    [
        ({}, "33.33333333"),
        ({"symbol": "SPY"}, "33"),
        ({"symbol": "SPY", "qty_step": "0.001"}, "33.333"),
        ({"qty_step": "0.25"}, "33.25"),
        ({"qty_step": 10}, "30"),
    ],
)
def test_a_quantity_is_rounded_down_to_the_step(fields, qty):
    assert Book(**fields).buy(size=form("notional", 1000)).feed(30).fills == [f"buy {qty} at 30"]


def test_a_quantity_under_the_step_is_refused():
    with pytest.raises(Rejected, match=r"0\.5 is under this book's step of 1"):
        Book(symbol="SPY").buy(0.5)


@pytest.mark.parametrize("side", ["buy", "sell"])
def test_a_size_that_comes_to_no_step_is_rejected_with_what_a_step_costs(side):
    book = Book(symbol="SPY").buy(1).feed(100).order(side=side, size=form("notional", 50)).feed(100)
    assert [(event["code"], event["limit"]) for event in book.of("rejection")] == [("too_small", "100")]


@pytest.mark.parametrize(("side", "equity"), [("buy", 1_250_000), ("sell", 750_000)])
def test_a_large_book_trades_a_very_cheap_coin(side, equity):
    book = Book(capital=1_000_000).order(side=side, size=form("equity_pct", 100)).feed("0.000004", "0.000005")
    assert (book.fills, book.view.equity) == ([f"{side} 250000000000 at 0.000004"], equity)


def test_the_first_bar_fixes_the_step():
    assert Book(capital=1_000_000).feed("0.000004", 100).trader.qty_step == Decimal("0.001")


def test_a_position_past_the_limit_on_quantity_is_rejected():
    book = Book(capital=1_000_000, qty_step="0.00000001").buy(size=form("equity_pct", 100)).feed("0.000004")
    assert (book.fills, book.codes("rejection")) == ([], ["value_limit"])


@pytest.mark.parametrize("side", ["buy", "sell"])
def test_a_price_that_would_overflow_halts_the_book_at_the_last_close(side):
    book = Book(capital=1_000_000).order(side=side, qty=10**11).feed("0.000004", "0.000005", 10**9)
    assert (book.state, book.metrics.halt.code, book.view.positions) == ("halted", "value_limit", [])
    assert book.view.equity == (1_100_000 if side == "buy" else 900_000)


def test_an_overflow_while_halted_leaves_no_order_behind():
    book = Book(guards={"max_drawdown_pct": 5}).buy(10_000).feed(1, 0.9).sell(20_000, reverse=True).feed(10**9)
    assert (book.fills[1:], book.view.resting) == (["sell 10000 at 0.9 guard"], [])


def test_equity_past_the_limit_halts_at_each_close_that_finds_it_running():
    book = Book(capital=10**9, timeframe="1h", bar_size="1m").buy(10**6).feed(100, 9500).command("resume").feed(9500)
    assert (book.codes("state"), book.view.positions) == (["value_limit", "requested", "value_limit"], [])
    book.command("resume").advance(bars_of(1, 1, 1, start=book.clock))
    assert book.minutes("state")[-1] == 3

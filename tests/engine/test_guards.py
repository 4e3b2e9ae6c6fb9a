"""The four guards, and a book's states."""

import pytest

from sqengine.trading.direct import Rejected
from sqfeeds.errors import Conflict
from sqfeeds.times import DAY_MS, MINUTE_MS
from tests.engine.books import ALWAYS, START, Book, at, close_is, form, new_york, rule

TOMORROW = START + DAY_MS


def halted(either_side):
    """Return a book that has just halted, with its closing order `ord_3` still to fill."""
    return either_side(guards={"max_drawdown_pct": 10}).buy(100).buy(1, limit=50).feed(100, 90)


def test_a_drawdown_halts_cancels_orders_and_closes_at_the_next_open(either_side):
    book = halted(either_side)
    assert (book.state, book.codes("state"), book.codes("cancel")) == ("halted", ["max_drawdown_pct"], ["halted"])
    assert book.feed(88).fills == ["buy 100 at 100", "sell 100 at 88 guard"]


def test_drawdown_is_measured_on_closes_from_the_peak(either_side):
    book = either_side(guards={"max_drawdown_pct": 10}).buy(100).feed(100, "100/150/50/120", 108.01)
    assert book.state == "running"
    assert book.feed(108).state == "halted"


def test_a_halt_is_explained_by_its_own_figures_whatever_follows(either_side):
    halt = halted(either_side).feed(150).metrics.halt
    assert (halt.time_ms, halt.message) == (
        START + MINUTE_MS,
        "Equity fell 10.00% from its peak, past max_drawdown_pct.",
    )


def test_a_halted_book_takes_no_entry(either_side):
    with pytest.raises(Rejected, match="halted"):
        halted(either_side).feed(90).buy(1)


def test_the_close_of_a_halt_cannot_be_cancelled_or_replaced(either_side):
    book = halted(either_side)
    with pytest.raises(Conflict, match="cannot be cancelled"):
        book.command("cancel_order", "ord_3")
    assert book.command("flatten").command("pause").feed(90).fills[1:] == ["sell 100 at 90 guard"]
    assert book.state == "halted"


def test_resuming_from_a_halt_sets_a_new_peak(either_side):
    book = halted(either_side).feed(90).command("resume")
    assert (book.events[-1]["peak_equity"], book.metrics.halted) == ("9000", False)
    assert book.buy(90).feed(100, 91).state == "running"
    assert book.feed(90).state == "halted"


def test_a_close_with_no_equity_halts_a_book_without_guards():
    book = Book().sell(100).feed(100, 199.99)
    assert book.state == "running"
    assert (book.feed(200, 250).codes("state"), book.view.equity) == (["no_equity"], -5000)


def test_a_daily_loss_blocks_entries_until_the_next_day_but_no_exit(either_side):
    book = either_side(guards={"daily_loss_limit_pct": 2}).buy(50).buy(1, limit=90).feed(100, 96)
    with pytest.raises(Rejected, match="daily loss"):
        book.buy(1)
    assert book.sell(10).feed(90, 90).fills[1:] == ["sell 10 at 90"]
    assert (book.codes("guard"), book.state) == (["daily_loss_limit_pct"], "running")
    assert book.feed(90, start=TOMORROW).fills[2:] == ["buy 1 at 90"]


def test_a_daily_loss_is_measured_from_the_last_equity_of_the_day_before(either_side):
    book = either_side(guards={"daily_loss_limit_pct": 10}).buy(100).feed(100, 130, 120)
    assert book.feed(140, 108.01, start=TOMORROW).of("guard") == []
    assert len(book.feed(108).of("guard")) == 1


def test_a_stock_day_does_not_end_at_utc_midnight():
    book = Book(symbol="SPY", extended_hours=True, guards={"max_trades_per_day": 1})
    book.feed(100, start=new_york("2024-01-02 18:00")).buy(1).feed(100, start=new_york("2024-01-02 19:30"))
    with pytest.raises(Rejected, match="max_trades_per_day"):
        book.buy(1)


def test_trades_a_day_counts_entries_as_they_are_placed(either_side):
    book = either_side(guards={"max_trades_per_day": 2}).buy(2).feed(100).buy(1, limit=50).sell(1)
    with pytest.raises(Rejected, match="Entries placed today come to 2"):
        book.buy(1)
    assert book.feed(100, start=TOMORROW).buy(3).feed(100).fills[-1] == "buy 3 at 100"


def test_a_rules_entry_counts_on_the_day_of_its_decision_bar():
    book = Book(rule(ALWAYS, "buy"), guards={"max_trades_per_day": 1}, timeframe="5m", bar_size="1m")
    book.feed(100, start=TOMORROW - 2 * MINUTE_MS).feed(*[100] * 11, start=TOMORROW)
    assert book.minutes("fill") == [1440, 1445]


def test_open_positions_counts_lots_and_resting_entries(either_side):
    book = either_side(guards={"max_open_positions": 2}).buy(1).feed(100).buy(1, limit=50).sell(1, limit=150)
    with pytest.raises(Rejected, match="come to 2"):
        book.buy(1)
    assert len(book.command("cancel_order", "ord_2").buy(1).feed(100).view.positions) == 2


def test_a_lot_whose_close_is_queued_still_counts():
    book = Book(rule(ALWAYS, "buy"), rule(ALWAYS, "close"), guards={"max_open_positions": 1}).feed(100, 101, 102, 103)
    assert book.fills == ["buy 1 at 101", "sell 1 at 102 rule", "buy 1 at 103"]


def test_a_blocked_rule_has_not_fired_and_is_journalled_once_a_spell():
    entry = rule(close_is("is_above", 100), "buy", stop=at(50), max_fires=2)
    book = Book(entry, guards={"max_open_positions": 1}).feed(101, 101, 101, 101, 99, 101, 101)
    assert book.minutes("rejection") == [1, 5]
    assert book.feed(50, 101, 101).minutes("signal") == [0, 8]


def test_a_blocked_rule_still_closes_the_other_side(either_side):
    rules = rule(close_is("is_above", 100), "buy"), rule(close_is("is_below", 100), "sell", size=form("qty", 2))
    book = either_side(*rules, guards={"max_trades_per_day": 1}).feed(101, 99, 98, 97)
    assert (book.fills, book.codes("rejection")) == (["buy 1 at 99", "sell 1 at 98 rule"], ["max_trades_per_day"])


def test_a_pause_holds_priced_entries_rejects_market_ones_and_lets_exits_go_on(either_side):
    book = either_side().buy(1, stop_loss=at(95)).buy(2).feed(100).buy(3, limit=96).buy(4).command("pause")
    with pytest.raises(Rejected, match="paused"):
        book.buy(1)
    book.feed("100/100/94/94").sell(2).feed(94)
    assert (book.fills[2:], book.codes("rejection")) == (["sell 1 at 95 stop", "sell 2 at 94"], ["paused"])
    assert book.command("resume").feed(94).fills[4:] == ["buy 3 at 94"]


def test_a_paused_book_runs_its_exit_rules_and_its_guards():
    book = Book(rule(ALWAYS, "buy"), rule(close_is("is_above", 105), "close")).feed(100).command("resume").feed(100)
    assert book.command("pause").feed(106, 107).fills == ["buy 1 at 100", "sell 1 at 107 rule"]
    assert Book(guards={"max_drawdown_pct": 5}).buy(100).feed(100).command("pause").feed(90).state == "halted"


def test_flatten_cancels_closes_and_pauses(either_side):
    book = either_side().buy(2).buy(1, limit=99).feed(100).command("flatten").feed(98)
    assert (book.fills[1:], book.view.resting, book.state) == (["sell 2 at 98"], [], "paused")


def test_a_stop_closes_by_the_next_bar_and_is_final(either_side):
    book = either_side().buy(2).feed(100).command("stop", at_last_close=False)
    for name in ("resume", "pause", "flatten"):
        book.command(name)
    assert (book.feed(103).fills[1:], book.state) == (["sell 2 at 103 stopped"], "stopped")


@pytest.mark.parametrize("waited", [False, True])
def test_a_stop_with_no_bar_to_come_closes_at_the_last_close(either_side, waited):
    book = either_side(costs={"fee_bps": 0, "slippage_bps": 100}).buy(2).feed(100)
    if waited:
        book.command("stop", at_last_close=False)
    book.command("stop", at_last_close=True)
    assert (book.fills[1:], book.view.equity, book.view.resting) == (["sell 2 at 99 stopped"], 9996, [])
    assert len(book.of("state")) == 1

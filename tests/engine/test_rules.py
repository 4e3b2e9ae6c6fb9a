"""What rules do, and when they may."""

from tests.engine.books import ALWAYS, Book, at, close_is, form, rule

BUY_TEN_ONCE = rule(ALWAYS, "buy", size=form("qty", 10), max_fires=1)
OVER_105 = close_is("is_above", 105)


def test_a_signal_at_a_close_fills_at_the_next_open(either_side):
    book = either_side(rule(OVER_105, "buy", id="in")).feed(100, "100/107/100/106", "104/104/90/90")
    assert [(event["kind"], event["rule"]) for event in book.events] == [
        ("signal", "in"),
        ("order", "in"),
        ("fill", "in"),
    ]
    assert (book.fills, book.minutes("signal"), book.minutes("fill")) == (["buy 1 at 104"], [1], [2])


def test_an_entry_that_fires_again_adds_a_lot(either_side):
    assert len(either_side(rule(ALWAYS, "buy")).feed(100, 100, 100, 100).view.positions) == 3


def test_an_entry_closes_the_other_side_first(either_side):
    book = either_side(BUY_TEN_ONCE, rule(OVER_105, "sell", size=form("qty", 3))).feed(100, 106, 104)
    assert book.fills[1:] == ["sell 10 at 104 rule", "sell 3 at 104"]


def test_close_takes_every_lot(either_side):
    book = either_side(rule(ALWAYS, "buy", max_fires=2), rule(OVER_105, "close")).feed(100, 100, 106, 107)
    assert (book.fills[2:], len(book.trades)) == (["sell 2 at 107 rule"], 2)


def test_reduce_takes_a_share_of_what_is_held_in_whole_steps(either_side):
    book = either_side(BUY_TEN_ONCE, rule(OVER_105, "reduce", pct=50), symbol="SPY").feed(100, 106, 106, 100)
    assert book.fills[1:] == ["sell 5 at 106 rule", "sell 2 at 100 rule"]


def test_move_stop_moves_every_lots_stop_from_the_next_bar(either_side):
    book = either_side(rule(ALWAYS, "buy", max_fires=2), rule(OVER_105, "move_stop", stop=form("by", 1)))
    assert len(book.feed(100, 100, "102/107/90/106").fills) == 2
    assert book.feed("104/104/98/98").fills[2:] == ["sell 1 at 101 stop", "sell 1 at 99 stop"]


def test_a_trail_that_a_rule_sets_on_every_bar_still_trails():
    book = Book(BUY_TEN_ONCE, rule(ALWAYS, "move_stop", stop=form("trail_pct", 10)))
    assert book.feed(100, 100, 120, 110, "110/110/100/100").fills[1:] == ["sell 10 at 108 stop"]


def test_cancel_all_ends_resting_orders_and_leaves_attached_exits(either_side):
    entry = rule(ALWAYS, "buy", stop=at(95), max_fires=1)
    book = either_side(entry, rule(OVER_105, "close"), rule(OVER_105, "cancel_all")).feed(100, 106, 94)
    assert (book.codes("cancel"), book.fills[1:]) == (["rule"], ["sell 1 at 94 stop"])


def test_halt_closes_the_position_and_silences_every_rule(either_side):
    book = either_side(rule(ALWAYS, "buy"), rule(OVER_105, "halt")).feed(100, 106, 107, 100, 100)
    assert (book.fills[1:], book.state, book.metrics.halt.code) == (["sell 1 at 107 rule"], "halted", "rule")


def test_an_exit_with_no_position_does_nothing_and_has_not_fired():
    exits = rule(ALWAYS, "close", max_fires=1), rule(ALWAYS, "reduce", pct=5), rule(ALWAYS, "move_stop", stop=at(1))
    book = Book(*exits, rule(OVER_105, "buy")).feed(100, 100)
    assert book.events == []
    assert book.feed(106, 100, 100).fills == ["buy 1 at 100", "sell 1 at 100 rule"]


def test_exits_run_before_entries_and_each_in_document_order():
    rules = [rule(ALWAYS, action, id=name) for name, action in zip("abcd", ["buy", "close"] * 2, strict=True)]
    assert [signal["rule"] for signal in Book(*rules).feed(100, 100).of("signal")] == list("ac" + "bdac")


def test_only_when_flat_counts_a_resting_entry_and_a_lot_whose_close_is_queued():
    entries = [rule(ALWAYS, "buy", id=name, only_when_flat=True) for name in "ab"]
    book = Book(*entries, rule(ALWAYS, "close")).feed(100, 100, 100)
    assert [signal["rule"] for signal in book.of("signal")] == ["a", "close", "a"]


def test_a_cooldown_is_silent_for_that_many_decision_bars():
    book = Book(rule(ALWAYS, "buy", cooldown_bars=2), timeframe="2m", bar_size="1m").feed(*[100] * 14)
    assert book.minutes("signal") == [1, 7, 13]


def test_a_rule_whose_order_is_rejected_has_fired():
    book = Book(rule(ALWAYS, "buy", size=form("qty", 1000), max_fires=2)).feed(100, 100, 100, 1, 1)
    assert (book.minutes("signal"), len(book.of("rejection")), book.fills) == ([0, 1], 2, [])


def test_a_rule_waits_for_atr_and_uses_the_one_at_its_signal(either_side):
    book = either_side(rule(ALWAYS, "buy", stop=form("atr", 2), max_fires=1))
    book.feed(*["100/101/99/100"] * 15, "100/150/99/100")
    assert (book.minutes("signal"), round(book.price(book.view.positions[0].stop), 6)) == ([14], 96)


def test_a_signal_records_its_reason_and_the_values_that_it_saw():
    above = {"trigger": "ma.price_vs_ma", "period": 2, "ma_type": "sma", "edge": "is_above"}
    entry = rule({"any": [above, {"trigger": "rsi.level", "period": 9, "value": 30, "edge": "is_below"}]}, "buy")
    entry["then"]["reason"] = "strength"
    (signal,) = Book(entry).feed(100, 102).of("signal")
    assert (signal["reason"], signal["close"], signal["values"]) == ("strength", "102", {"SMA(2)": 101, "RSI(9)": None})

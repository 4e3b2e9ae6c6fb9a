"""Fed bars and decision bars."""

import pytest

from sqfeeds.errors import Invalid
from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS
from tests.engine.books import ALWAYS, START, Book, bars_of, new_york, rule


def deciding(timeframe, bar_size, **fields):
    return Book(rule(ALWAYS, "buy"), timeframe=timeframe, bar_size=bar_size, **fields)


def decided_with(book):
    return [signal["time_ms"] for signal in book.of("signal")]


def test_a_daily_strategy_on_minute_bars_fills_a_minute_later():
    book = deciding("1D", "1m").feed(100, 101, 102, start=START + DAY_MS - 2 * MINUTE_MS)
    assert (book.minutes("signal"), book.minutes("fill")) == ([1439], [1440])


def test_a_decision_bar_gathers_the_extremes_and_volume_of_its_period():
    looks = [{"trigger": f"price.n_bar_{end}", "period": 1} for end in ("high", "low")]
    looks.append({"trigger": "volume.spike", "period": 1, "multiple": 1})
    book = Book(rule({"any": looks}, "buy"), timeframe="3m", bar_size="1m")
    (signal,) = book.feed("10/15/10/11", "11/11/7/9", 10, 10, 10, 10, volume=5).of("signal")
    assert signal["values"] == {"1-bar high": 15, "1-bar low": 7, "volume": 15, "mean volume(1)": 15}


def test_a_period_that_lacks_its_last_bar_closes_just_before_the_next_which_its_order_meets():
    book = deciding("5m", "1m").feed(100, 101, start=START + 2 * MINUTE_MS)
    assert book.events == []
    book.feed(105, start=START + 17 * MINUTE_MS)
    assert ([signal["close"] for signal in book.of("signal")], book.fills) == (["101"], ["buy 1 at 105"])


def test_one_bar_can_close_a_late_period_and_its_own():
    book = deciding("5m", "1m").feed(100).feed(105, start=START + 9 * MINUTE_MS)
    assert (book.minutes("signal"), book.minutes("fill")) == ([0, 9], [9])


def test_stock_periods_start_at_the_open_and_the_last_is_cut_at_the_close():
    book = deciding("4h", "30m", symbol="SPY").feed(*[100] * 21, start=new_york("2024-03-08 09:30"))
    assert decided_with(book) == list(map(new_york, ["2024-03-08 13:00", "2024-03-08 15:30", "2024-03-11 13:00"]))


def test_an_hour_bar_may_be_cut_by_the_close():
    book = deciding("1h", "1h", symbol="SPY").feed(100, 100, start=new_york("2024-03-08 15:30"))
    assert decided_with(book) == [new_york("2024-03-08 15:30"), new_york("2024-03-11 09:30")]


@pytest.mark.parametrize(
    ("extended", "times"), [(False, ["13:00", "15:30"]), (True, ["07:30", "11:30", "15:30", "19:30"])]
)
def test_bars_outside_regular_hours_count_only_with_extended_hours(extended, times):
    book = deciding("4h", "30m", symbol="SPY", extended_hours=extended)
    book.advance(bars_of(*[100] * 48, start=new_york("2024-01-03 00:00"), size=30 * MINUTE_MS))
    assert decided_with(book) == [new_york(f"2024-01-03 {time}") for time in times]


def test_bars_longer_than_the_timeframe_are_refused():
    with pytest.raises(Invalid, match="1h long, so they cannot make 5m"):
        deciding("5m", "1h")


@pytest.mark.parametrize(("timeframe", "bar_size", "start"), [("5m", "2m", START), ("1h", "1h", START + HOUR_MS // 2)])
def test_a_bar_that_straddles_a_period_is_refused(timeframe, bar_size, start):
    with pytest.raises(Invalid, match=f"straddles the end of a {timeframe} period"):
        deciding(timeframe, bar_size).feed(100, 100, 100, start=start)


@pytest.mark.parametrize("earlier_bars", [[], [100]])
def test_refused_bars_leave_the_book_as_it_was(earlier_bars):
    book = deciding("5m", "2m").feed(*earlier_bars)
    before = book.checkpoint()
    with pytest.raises(Invalid):
        book.advance(bars_of(500, 500, start=START + 2 * MINUTE_MS, size=2 * MINUTE_MS))
    assert book.checkpoint() == before

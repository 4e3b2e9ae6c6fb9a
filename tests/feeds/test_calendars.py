from datetime import datetime

import numpy as np
import pytest

from sqfeeds.bars import Bars
from sqfeeds.calendars import NEW_YORK, Calendar
from sqfeeds.errors import Invalid
from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS, iso, to_ms

NYSE, EXTENDED, CRYPTO = Calendar.of("SPY"), Calendar.of("SPY", extended_hours=True), Calendar.of("BTC-USD")


def local(text):
    moment = datetime.fromisoformat(text)
    return to_ms(moment.replace(tzinfo=moment.tzinfo or NEW_YORK))


def admitted(calendar, size_ms, *times):
    bars = Bars.from_arrays(list(map(local, times)), *[np.ones(len(times))] * 4)
    return calendar.admit(bars, size_ms).time_ms.tolist()


def test_a_year_has_its_holidays_and_half_days():
    days = NYSE.sessions(NYSE.day_of(local("2024-01-01 12:00")), NYSE.day_of(local("2024-12-31 12:00")))
    hours = {iso(start)[:10]: (end - start) / HOUR_MS for start, end in zip(days.open_ms, days.close_ms, strict=True)}
    closed = [day[5:] for day, length in hours.items() if not length and datetime.fromisoformat(day).weekday() < 5]
    assert closed == ["01-01", "01-15", "02-19", "03-29", "05-27", "06-19", "07-04", "09-02", "11-28", "12-25"]
    assert [day[5:] for day, length in hours.items() if length == 3.5] == ["07-03", "11-29", "12-24"]
    assert sum(length == 6.5 for length in hours.values()) == 249


@pytest.mark.parametrize(
    ("calendar", "time", "opens", "closes"),
    [
        (NYSE, "2024-03-08 12:00", "2024-03-08 14:30Z", "2024-03-08 21:00Z"),
        (NYSE, "2024-03-08 16:00", "2024-03-11 13:30Z", "2024-03-11 20:00Z"),
        (NYSE, "2024-11-02 12:00", "2024-11-04 14:30Z", "2024-11-04 21:00Z"),
        (NYSE, "2001-09-11 09:00", "2001-09-17 09:30", "2001-09-17 16:00"),
        (NYSE, "2025-01-09 12:00", "2025-01-10 09:30", "2025-01-10 16:00"),
        (EXTENDED, "2024-01-02 19:30", "2024-01-02 04:00", "2024-01-02 20:00"),
        (EXTENDED, "2024-11-29 03:00", "2024-11-29 04:00", "2024-11-29 17:00"),
        (CRYPTO, "2024-12-25 00:00Z", "2024-12-25 00:00Z", "2024-12-26 00:00Z"),
    ],
)
def test_the_session_at_a_time_is_the_one_open_or_the_next(calendar, time, opens, closes):
    assert calendar.session_at(local(time)) == (calendar.day_of(local(opens)), local(opens), local(closes))
    assert calendar.is_open(local(time)) == (local(opens) <= local(time))


@pytest.mark.parametrize(
    ("time", "size_ms", "opens"),
    [
        ("2024-01-12 10:00:00", MINUTE_MS, "2024-01-12 10:00"),
        ("2024-01-12 10:00:40", MINUTE_MS, "2024-01-12 10:01"),
        ("2024-01-12 10:00:00", HOUR_MS, "2024-01-12 10:30"),
        ("2024-01-12 15:31:00", HOUR_MS, "2024-01-16 09:30"),
        ("2024-01-12 09:31:00", DAY_MS, "2024-01-16 09:30"),
    ],
)
def test_the_next_bar_opens_at_or_after_a_time(time, size_ms, opens):
    assert NYSE.next_bar_open(local(time), size_ms) == local(opens)


def test_a_bar_is_cut_at_the_close():
    assert NYSE.bar_close(local("2024-11-29 12:30"), HOUR_MS) == local("2024-11-29 13:00")


@pytest.mark.parametrize(("count", "opens"), [(7, "2024-01-12 09:30"), (8, "2024-01-11 09:30")])
def test_counting_bars_back_passes_over_closed_days(count, opens):
    assert NYSE.bars_back(local("2024-01-16 09:45"), HOUR_MS, count) == local(opens)


@pytest.mark.parametrize(("calendar", "kept"), [(NYSE, slice(2, 4)), (EXTENDED, slice(1, 6)), (CRYPTO, slice(None))])
def test_only_bars_in_market_hours_are_admitted(calendar, kept):
    times = [f"2024-01-12 {time}" for time in ("03:59", "04:00", "09:30", "15:59", "16:00", "19:59", "20:00")]
    times.append("2024-01-15 12:00")
    assert admitted(calendar, MINUTE_MS, *times) == list(map(local, times))[kept]


def test_a_bar_that_straddles_the_open_is_refused():
    with pytest.raises(Invalid, match="straddles the market's open"):
        admitted(NYSE, HOUR_MS, "2024-01-12 09:00", "2024-01-12 10:00")


@pytest.mark.parametrize("stamp", ["00:00Z", "00:00", "09:30", "16:00"])
def test_a_daily_bar_is_its_dates_session_however_it_was_stamped(stamp):
    times = [f"2024-03-{day} {stamp}" for day in ("08", "09", "11")]
    assert admitted(NYSE, DAY_MS, *times) == [local("2024-03-08 09:30"), local("2024-03-11 09:30")]


def test_two_daily_bars_on_one_date_are_refused():
    with pytest.raises(Invalid, match="Two daily bars fall on 2024-03-08"):
        admitted(NYSE, DAY_MS, "2024-03-08 09:30", "2024-03-08 16:00")

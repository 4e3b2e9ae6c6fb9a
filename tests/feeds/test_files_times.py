from datetime import datetime

import pytest

from sqfeeds.errors import Invalid
from sqfeeds.files import read_file
from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS, iso, to_ms

MOMENT = "2024-01-31T14:30:00Z"
DAY = "2024-01-31T00:00:00Z"


@pytest.fixture
def read(tmp_path):
    def read(*times, heading="time", **options):
        """Read rows whose closes count from 1."""
        rows = (f"{time};1;99;1;{close};1" for close, time in enumerate(times, 1))
        (tmp_path / "bars.csv").write_text("\n".join([f"{heading};open;high;low;close;volume", *rows]))
        return read_file(tmp_path / "bars.csv", **options)

    return read


def times_of(found):
    return list(map(iso, found.bars.time_ms))


@pytest.mark.parametrize(
    "text",
    [
        *(f"1706711400{rest}" for rest in ("", ".0", ",0", "000", "000000", "000000000")),
        "1,706,711,400",
        "2024-01-31T14:30Z",
        "2024-01-31T14:30:00.000Z",
        "2024-01-31 09:30:00-05:00",
        "2024-01-31 15:30:00+01",
        "2024-01-31 14:30:00 UTC",
        "2024-01-31 09:30:00 EST",
        "20240131T143000Z",
        "20240131 09:30:00 US/Eastern",
        "31.01.2024 15:30:00.000 GMT+0100",
        "Wed, 31 Jan 2024 14:30:00 GMT",
        "2024-01-31 09:30:00 -0500 EST",
        "2024-01-31T09:30-05:00[America/New_York]",
        "2024-01-31 16:30 EET",
    ],
)
def test_a_time_with_its_own_zone_needs_no_other(read, text):
    assert times_of(read(text, symbol="SPY", tz="Asia/Tokyo")) == [MOMENT]


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31 14:30",
        "2024/1/31 14:30:00",
        "2024.01.31 02:30:00 PM",
        "1/31/2024 2:30 pm",
        "1/31/24 14:30",
        "31/01/2024, 14:30",
        "31-Jan-24 14:30",
        "January 31st, 2024 at 2:30\u202fp.m.",
        "202401311430",
        "20240131143000",
        "20240131 143000",
        "45322.60417",
        "2024-01-31 14:29:59.999995",
        "31.1.2024 14.30",
        "31. Jän. 2024 14:30 Uhr",
        "31 janv. 2024 14h30",
        "31-ene-24 14:30",
        "31JAN2024:14:30:00",
        "20240131-14:30:00",
        "01/31/2024 - 14:30",
        "31/01/2024 02:30:00 p.\xa0m.",
        "'2024-01-31 14:30",
    ],
)
def test_spellings_of_a_time_with_no_zone(read, text):
    assert times_of(read(text)) == [MOMENT]


@pytest.mark.parametrize(
    "text", ["2024-01-31", "2024-01-31 00:00:00", "20240131", "Jan 31, 2024", "31.1.2024", "2024年1月31日", "45322"]
)
@pytest.mark.parametrize("options", [{}, {"symbol": "SPY"}, {"symbol": "SPY", "tz": "Asia/Tokyo"}])
def test_a_date_alone_is_that_day_in_any_zone(read, text, options):
    found = read(text, **options)
    assert (times_of(found), found.bars.size_ms, found.zone) == ([DAY], DAY_MS, None)


def test_twelve_is_the_first_hour_of_its_half_of_the_day(read):
    assert times_of(read("2024-01-31 12-AM", "2024-01-31 12-PM")) == [DAY, "2024-01-31T12:00:00Z"]


@pytest.mark.parametrize(
    "cells",
    [
        ("2024.01.31;00:05:00", "2024.01.31;14:30:00"),
        ("20240131;500", "20240131;143000"),
        ("01/31/2024;5", "01/31/2024;1430"),
        ("1/31/2024 0:00;12:05 AM", "1/31/2024 0:00;2:30 PM"),
        ("45322;0:05", "45322;14:30"),
        ("45322;0,003472222", "45322;0,604166667"),
        ("31.1.2024;0.05", "31.1.2024;14.30"),
        ("2024-01-31;1899-12-30 00:05:00", "2024-01-31;1899-12-30 14:30:00"),
    ],
)
def test_a_date_and_a_time_in_two_columns_are_joined(read, cells):
    assert times_of(read(*cells, heading="Date;Time")) == ["2024-01-31T00:05:00Z", MOMENT]


@pytest.mark.parametrize(
    ("options", "hour", "zone", "reason"),
    [
        ({}, 12, "UTC", "no --symbol or --tz was given"),
        ({"symbol": "btc/usd"}, 12, "UTC", "BTC-USD is crypto"),
        ({"symbol": "SPY"}, 16, "America/New_York", "SPY is a stock"),
        ({"symbol": "SPY", "tz": "europe/berlin"}, 10, "Europe/Berlin", "--tz says"),
        ({"tz": "UTC+3"}, 9, "UTC+03:00", "--tz says"),
        ({"symbol": "SPY", "heading": "Gmt time"}, 12, "UTC", "the file says"),
        ({"symbol": "SPY", "heading": "Timestamps are UTC\ntime"}, 12, "UTC", "the file says"),
        ({"heading": "Date (ET)"}, 16, "America/New_York", "the file says"),
        ({"heading": "Time (UTC+8)"}, 4, "UTC+08:00", "the file says"),
        ({"heading": "Time (UTC + 8)"}, 4, "UTC+08:00", "the file says"),
        ({"heading": "Time (CET)"}, 10, "Europe/Berlin", "the file says"),
        ({"heading": "Time (EET)"}, 9, "Europe/Athens", "the file says"),
        ({"heading": "Date/Time (America/Chicago)"}, 17, "America/Chicago", "the file says"),
        ({"symbol": "SPY", "heading": "DateTimeUTC"}, 12, "UTC", "the file says"),
        ({"heading": "Time zone: (UTC-05:00) Eastern Time\ntime"}, 16, "America/New_York", "the file says"),
        ({"heading": "Date et heure"}, 12, "UTC", "no --symbol or --tz was given"),
        ({"symbol": "SPY", "heading": "Time zone: Exchange\ntime"}, 16, "America/New_York", "SPY is a stock"),
        ({"heading": "Time (IST)", "tz": "Europe/Dublin"}, 11, "Europe/Dublin", "--tz says"),
        ({"heading": "Time (UTC)", "tz": "-02:00"}, 14, "UTC-02:00", "--tz says"),
    ],
)
def test_the_zone_that_was_assumed_is_named(read, options, hour, zone, reason):
    found = read("2024-07-31 12:00", **options)
    assert (times_of(found), found.zone) == ([f"2024-07-31T{hour:02}:00:00Z"], zone)
    assert f"read as {zone}, as {reason}" in found.notes[-1]


@pytest.mark.parametrize("heading", ["Time (IST)", "Time zone: Eastern European Time\ntime"])
def test_a_stated_zone_that_is_not_understood_is_not_ignored(read, heading):
    with pytest.raises(Invalid, match=r"gives its zone as .* Name the region with --tz"):
        read("2024-07-31 12:00", heading=heading)


def test_a_column_may_state_the_zone(read):
    found = read("2024-01-31 09:30;EST", "2024-07-31 09:30;EDT", heading="time;timezone")
    assert times_of(found) == [MOMENT, "2024-07-31T13:30:00Z"]
    with pytest.raises(Invalid, match="line 3: the zone 'UTC' is not 'EST'"):
        read("2024-01-31 09:30;EST", "2024-07-31 09:30;UTC", heading="time;timezone")


@pytest.mark.parametrize("heading", ["day", "Period", "t"])
def test_a_count_beside_the_date_is_no_time_of_day(read, heading):
    assert times_of(read("2024-01-31;2", heading=f"date;{heading}")) == [DAY]


@pytest.mark.parametrize(("heading", "cells"), [("Hour;Minute", "14;30"), ("minute", "14:30"), ("Time of day", "1430")])
def test_a_time_of_day_under_other_headings(read, heading, cells):
    assert times_of(read(f"2024-01-31;{cells}", heading=f"date;{heading}")) == [MOMENT]


def test_dates_that_repeat_take_their_time_of_day_from_any_heading(read):
    assert times_of(read("2024-01-31;9:30", "2024-01-31;9:31", heading="Date;Time New York"))[0] == MOMENT
    assert times_of(read("2024-01-31;9:30", "2024-02-01;9:31", heading="Date;First trade"))[0] == DAY


def test_weeks_that_begin_after_a_holiday_are_still_weeks(read):
    assert read("2024-01-08", "2024-01-16", "2024-01-22", "2024-01-29").bars.size_ms == 7 * DAY_MS


@pytest.mark.parametrize(("pattern", "day"), [("DD/MM/YYYY", "2024-02-01"), ("m/d/yyyy", "2024-01-02")])
def test_a_heading_may_settle_the_order_of_day_and_month(read, pattern, day):
    assert times_of(read("01/02/2024", heading=f"Date ({pattern})")) == [f"{day}T00:00:00Z"]


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../../etc/passwd", "", "CET", "UTC+25"])
def test_an_unknown_zone_is_refused(read, zone):
    with pytest.raises(Invalid, match="is not a time zone"):
        read(MOMENT, tz=zone)


def test_epoch_times_may_go_back_to_1970(read):
    assert times_of(read("138600", "1706711400")) == ["1970-01-02T14:30:00Z", MOMENT]


def test_one_file_may_mix_spellings_and_units(read):
    texts = ("2024-01-31 09:30", "2024-01-31T14:31:00Z", "1706711520", "1706711580000000", "1/31/2024 9:34")
    start_ms = to_ms(datetime.fromisoformat(MOMENT))
    assert read(*texts, symbol="SPY").bars.time_ms.tolist() == [start_ms + at * MINUTE_MS for at in range(5)]


@pytest.mark.parametrize(
    ("texts", "first", "order"),
    [(("1/2/2024", "13/2/2024"), "2024-02-01", "day"), (("1/2/2024", "1/13/2024"), "2024-01-02", "month")],
)
def test_any_one_date_settles_the_order_of_day_and_month(read, texts, first, order):
    found = read(*texts)
    assert times_of(found)[0].startswith(first)
    assert f"Dates were read with the {order} first." in found.notes


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("clocks", "step_ms"),
    [("0:00 1:00 1:00 2:00", HOUR_MS), ("0:30 1:00 1:30 1:00 1:30 2:00", 30 * MINUTE_MS)],
)
def test_the_repeated_hour_is_told_apart_by_the_order_of_rows(read, clocks, step_ms, direction):
    found = read(*(f"2024-11-03 {clock}" for clock in clocks.split()[::direction]), tz="America/New_York")
    last_ms = to_ms(datetime(2024, 11, 3, 7))
    assert found.bars.time_ms.tolist() == [last_ms - back * step_ms for back in range(len(found.bars))][::-1]
    assert found.bars.close.tolist()[::direction] == sorted(found.bars.close)
    assert "told apart by the order of the rows" in found.notes[-1]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["01/01/2024", "01/02/2024"], "line 3: the time '01/02/2024' could have the day or the month first"),
        (["13/01/2024", "01/14/2024"], "line 2: the time '13/01/2024' has the day first, but line 3 with"),
        (["24-01-30", "24-01-31"], "line 2: the time '24-01-30' could begin or end with its year"),
        (["2024-01-30", ""], "line 3: the time '' is not a time"),
        (["2024-01-30", "soon", "2024-02-01"], "line 3: the time 'soon' is not a time"),
        (["2024-02-28", "2024-02-30"], "line 3: the time '2024-02-30' is not a time"),
        (["28/02/2024", "30/02/2024"], "line 3: the time '30/02/2024' is not a time"),
        (["20240228", "20240230"], "line 3: the time '20240230' is not a time"),
        (["20240228", "20241301"], "line 3: the time '20241301' is not a time"),
        (["2024-01-31 14:30", "2024-01-31 25:30"], "line 3: the time '2024-01-31 25:30' is not a time"),
        (["2024-01-31 13:30 AM"], "is not a time"),
        (["2024-01-31 09:30 IST"], "ends in something that is no known zone"),
        (["01/31/68"], "is not a time from 1970 to 2099"),
        (["Jan 30 09:15:00"], "is not a time"),
        (["31 jui 2024"], "is not a time"),
        (["1969-12-31"], "is not a time from 1970 to 2099"),
        (["1706711400", "17067114"], "line 3: the time '17067114' is not a time"),
        (["1706711400", "17067114600"], "line 3: the time '17067114600' is not a time"),
        (["1.70671E+12"], "has lost digits to a spreadsheet"),
        (["30:00.0", "31:00.0"], "line 2: the time '30:00.0' has lost digits to a spreadsheet"),
        (["45322.604"], "no whole minute"),
        (["2024-01-31 9:30 Asia/Tokyo", "2024-01-31 9:31 US/Eastern"], "is not in Asia/Tokyo"),
        (["2024-03-10 02:30"], "never happened in America/New_York"),
        (["2024-11-03 00:30", "2024-11-03 01:30"], "line 3: the time '2024-11-03 01:30' happened twice"),
        ([f"2024-11-03 {clock}" for clock in ("1:00", "1:00", "1:30", "1:30")], "happened twice"),
        ([f"2024-11-03 {clock}" for clock in ("3:00", "1:00", "1:00", "2:00", "4:00", "5:00")], "happened twice"),
    ],
)
def test_a_time_that_cannot_be_told_is_refused_with_its_line(read, texts, expected):
    with pytest.raises(Invalid) as refusal:
        read(*texts, symbol="SPY")
    assert expected in refusal.value.message


@pytest.mark.parametrize(
    "spelling", ["%y%m%d%H%M", "%y%m%d%H%M%S", "%d%m%y%H%M", "%m%d%y%H%M", "%d%m%Y%H%M", "%-m%d%Y%H%M%S"]
)
def test_a_date_and_time_in_one_number_is_not_taken_for_an_epoch_time(read, spelling):
    with pytest.raises(Invalid, match=r"line 2: the time '\d+' looks like a date and a time"):
        read(*(datetime(2014, 1, 31, 14, minute).strftime(spelling) for minute in (30, 31, 32)))


def test_epoch_times_that_happen_to_spell_dates_are_still_epoch_times(read):
    assert times_of(read(1701311400, 1701311520)) == ["2023-11-30T02:30:00Z", "2023-11-30T02:32:00Z"]

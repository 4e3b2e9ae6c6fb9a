import csv
import subprocess
import sys
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqfeeds.bars import Bar
from sqfeeds.errors import Invalid
from sqfeeds.files import read_bars
from sqfeeds.fixed import MAX_PRICE, ONE, fixed_text, to_fixed
from sqfeeds.times import DAY_MS, LAST_MS, MINUTE_MS, iso, to_ms

HEADER = "time,open,high,low,close,volume"
FIRST = "2024-01-31T14:30:00Z,10.1,10.4,10,10.2,900"
SECOND = "2024-01-31T14:31:00Z,10.2,10.3,10.15,10.25,0.5"
PLAIN = f"{HEADER}\n{FIRST}\n{SECOND}\n"
BARS = [
    Bar(1_706_711_400_000, 1_010_000_000, 1_040_000_000, 1_000_000_000, 1_020_000_000, 900),
    Bar(1_706_711_460_000, 1_020_000_000, 1_030_000_000, 1_015_000_000, 1_025_000_000, 0.5),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "bars [1].csv"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_bars(path, **options)

    return read


def at_times(*times):
    return "\n".join([HEADER, *(f"{time},1,1,1,1,1" for time in times)])


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.strip(),
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("time", "Date").upper(),
        f"\n  \n{HEADER}\n\n{FIRST}\n,,,,,\n \n{SECOND}\n\n",
        f"{HEADER}\n{SECOND}\n{FIRST}\n",
        "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in PLAIN.split()),
        "\n".join(",".join(reversed(line.split(","))) for line in PLAIN.split()),
        f'{HEADER},Adj Close,note\n{FIRST},5,"two\nlines, quoted"\n{SECOND},5,café\n'.encode("cp1252"),
    ],
)
def test_a_plain_file_reads_the_same_however_it_was_saved(read, content):
    bars = read(content)
    assert list(bars) == BARS
    assert bars.size_ms == MINUTE_MS


@pytest.mark.parametrize("heading", ["", ",volume"])
def test_volume_is_optional(read, heading):
    assert read(f"time,open,high,low,close{heading}\n2024-01-31,1,2,1,2\n").volume.tolist() == [0]


@pytest.mark.parametrize(
    ("text", "symbol", "expected"),
    [
        ("1706711400", "SPY", "2024-01-31T14:30:00Z"),
        ("1706711400.0", None, "2024-01-31T14:30:00Z"),
        ("1706711400000", "SPY", "2024-01-31T14:30:00Z"),
        ("2024-01-31T14:30Z", "SPY", "2024-01-31T14:30:00Z"),
        ("2024-01-31T14:30:00.000Z", "SPY", "2024-01-31T14:30:00Z"),
        ("2024-01-31 09:30:00-05:00", "BTC-USD", "2024-01-31T14:30:00Z"),
        ("2024-01-31 15:30:00+01", "SPY", "2024-01-31T14:30:00Z"),
        ("2024-01-31 14:30:00", None, "2024-01-31T14:30:00Z"),
        ("2024-01-31 14:30", "btc/usd", "2024-01-31T14:30:00Z"),
        ("2024-01-31 09:30:00", "SPY", "2024-01-31T14:30:00Z"),
        ("2024-07-31T09:30:00.000", "SPY", "2024-07-31T13:30:00Z"),
        ("2024-01-31", "SPY", "2024-01-31T00:00:00Z"),
        ("2024-01-31 00:00:00", "SPY", "2024-01-31T00:00:00Z"),
    ],
)
def test_times(read, text, symbol, expected):
    assert iso(read(at_times(text), symbol=symbol).time_ms[0]) == expected


def test_one_file_may_mix_spellings_of_time(read):
    bars = read(at_times("2024-01-31 09:30", "2024-01-31T14:31:00Z", "1706711520"), symbol="SPY")
    assert bars.time_ms.tolist() == [BARS[0].time_ms + minutes * MINUTE_MS for minutes in range(3)]


def test_dates_make_daily_bars(read):
    assert read(at_times("2024-02-01", "2024-02-02", "2024-02-05"), symbol="SPY").size_ms == DAY_MS


@pytest.mark.parametrize(
    ("text", "units"),
    [("999999999.99999999", 10**17 - 1), ("0.000000014", 1), ("0.000000016", 2), ("4e-6", 400), ("0.29", 29_000_000)],
)
def test_prices_are_exact_and_finer_ones_round_to_nearest(read, text, units):
    assert read(f"{HEADER}\n2024-01-31,{text},{text},{text},{text},1").close.tolist() == [units]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        (HEADER, "has a header but no bars"),
        (b"PAR1\x15\x00\xff", "is not UTF-8 text"),
        (PLAIN.encode("utf-16"), "is not UTF-8 text"),
        ("x" * 200_000, "line 1 is not CSV"),
        (PLAIN.replace(",", ";"), "line 1: the header 'time;open"),
        (f"\nMy export\n{PLAIN}", "line 2: the header 'My export' has no time or open"),
        (PLAIN.replace("close", "last"), "has no close column"),
        (PLAIN.replace("volume", "close"), "more than one column is named 'close'"),
        (PLAIN.replace("volume", "Volume BTC"), "'volume btc' may be the volume"),
        (PLAIN.replace("10.25", "null"), "line 3: the close 'null' is not a price"),
        (PLAIN.replace("10.25", '"10,25"'), "line 3: the close '10,25' is not a price"),
        (PLAIN.replace("10.15", "0"), "line 3: the low '0' is not a price"),
        (PLAIN.replace("10.4", "1e30"), "line 2: the high '1e30' is not a price"),
        (PLAIN.replace(",10.25,0.5", ""), "line 3: the close '' is not a price"),
        (PLAIN.replace("900", "1,900"), "line 2: the extra value '900' has no heading"),
        (PLAIN.replace("900", "nan"), "line 2: the volume 'nan' is not a number"),
        (PLAIN.replace("900", ""), "line 2: the volume '' is not a number"),
        (PLAIN.replace("10.4", '"10.4'), "line 2"),
        (f'\n{HEADER},note\n\n{FIRST},"a\nb"\n{SECOND.replace("10.3", "x")}', "line 6: the high 'x'"),
        (f"{PLAIN}{SECOND}", "line 4: the bar at 2024-01-31T14:31:00Z is not later"),
        (f"{HEADER}\n{SECOND}\n{FIRST.replace('10.4', '10.1')}", "line 3: the bar at 2024-01-31T14:30:00Z has its"),
        (at_times("2024-01-30", ""), "line 3: the time '' is not a time"),
        (at_times("01/02/2024"), "line 2: the time '01/02/2024' is not a time"),
        (at_times("01-02-24"), "the time '01-02-24' is not a time"),
        (at_times("2024-02-30"), "the time '2024-02-30' is not a time"),
        (at_times("2024-01-31 02:30:00 PM"), "is not a time"),
        (at_times("2024-01-31 09:30:00 EST"), "is not a time"),
        (at_times("45322"), "the time '45322' is not a time"),
        (at_times("1.70671E+12"), "the time '1.70671E+12' is not a time"),
        (at_times("1706711400000000"), "is not a time"),
        (at_times("20240131"), "could be a date or an epoch time"),
        (at_times("202401311430"), "could be a date or an epoch time"),
        (at_times("2024-11-03 01:30"), "falls in a clock change"),
        (at_times("2024-03-10 02:30"), "falls in a clock change"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_a_refusal_names_the_file_the_line_and_the_value(read, content, expected):
    with pytest.raises(Invalid) as refusal:
        read(content, symbol="SPY")
    assert "bars [1].csv" in refusal.value.message
    assert expected in refusal.value.message


@pytest.mark.parametrize("name", ["missing.csv", "."])
def test_a_path_that_is_no_file_is_refused(tmp_path, name):
    with pytest.raises(Invalid, match=r"Cannot read .* Name a CSV file"):
        read_bars(tmp_path / name)


def test_importing_does_not_load_polars():
    check = "import sys, sqfeeds.files; print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"


@st.composite
def bar_lists(draw):
    minutes = draw(st.sets(st.integers(365 * 1440, LAST_MS // MINUTE_MS - 1), min_size=1, max_size=6))
    bars = []
    for minute in sorted(minutes):
        low, open, close, high = sorted(draw(st.tuples(*[st.integers(1, MAX_PRICE * ONE)] * 4)))
        bars.append(Bar(minute * MINUTE_MS, open, high, low, close, draw(st.floats(0, 1e15))))
    return bars


@settings(max_examples=40)
@given(bar_lists(), st.permutations(range(6)), st.sampled_from([iso, str]), st.sampled_from([1, -1]))
def test_written_bars_read_back_exactly(read, bars, columns, spell_time, direction):
    rows = [[spell_time(bar.time_ms), *map(fixed_text, bar[1:5]), repr(bar.volume)] for bar in bars[::direction]]
    assert list(read("\n".join(",".join(row[at] for at in columns) for row in [HEADER.split(","), *rows]))) == bars


@settings(max_examples=100)
@given(st.integers(0, len(PLAIN)), st.integers(0, 3), st.text('",\n\r -.:eZ19\0é', max_size=3))
def test_a_damaged_file_is_refused_or_keeps_every_row(read, at, cut, insertion):
    try:
        bars = read(PLAIN[:at] + insertion + PLAIN[at + cut :])
    except Invalid as refusal:
        assert "bars [1].csv" in refusal.message
    else:
        assert len(bars) == 2


@pytest.mark.parametrize("name", ["adabtc_5m_2018_01.csv", "spy_1m_2013_10.csv", "tsla_1d_split_adjusted.csv"])
def test_real_files_agree_with_the_standard_library(shared, name):
    path = shared / "data" / name
    _, *rows = csv.reader(path.read_text().splitlines())
    expected = [Bar(to_ms(datetime.fromisoformat(row[0])), *map(to_fixed, row[1:5]), float(row[5])) for row in rows]
    assert list(read_bars(path)) == expected

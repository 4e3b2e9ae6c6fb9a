import pickle
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sqfeeds.bars import BadBar, Bar, Bars
from sqfeeds.errors import Invalid
from sqfeeds.fixed import fixed_text, plain, to_decimal, to_fixed
from sqfeeds.symbols import normal_symbol
from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS, size_ms, size_name, to_ms

START = to_ms(datetime(2024, 1, 2))
TIMES = [START, START + DAY_MS]
PRICES = {"open": [1.1, 2], "high": [1.3, 2.5], "low": [0.00000003, 2], "close": [1.15, 2.25], "volume": [7, 0]}
EXPECTED = [
    Bar(START, 110_000_000, 130_000_000, 3, 115_000_000, 7),
    Bar(START + DAY_MS, 200_000_000, 250_000_000, 200_000_000, 225_000_000, 0),
]
NAIVE = [datetime(2024, 1, 2), datetime(2024, 1, 3)]
ZONED = [each.replace(tzinfo=UTC).astimezone(ZoneInfo("America/New_York")) for each in NAIVE]
SPELLINGS = {
    "milliseconds": TIMES,
    "floats": [float(each) for each in TIMES],
    "naive": NAIVE,
    "zoned": ZONED,
    "dates": [date(2024, 1, 2), date(2024, 1, 3)],
    "text": ["2024-01-02", "2024-01-02T19:00:00-05:00"],
}


def flat(times):
    return Bars.from_arrays(times, *[np.ones(len(times))] * 4)


@pytest.mark.parametrize("times", [*SPELLINGS.values(), np.array(NAIVE, "datetime64[ns]")], ids=[*SPELLINGS, "numpy"])
def test_arrays_take_times_in_any_usual_form_and_keep_prices_exact(times):
    assert list(Bars.from_arrays(times, **PRICES)) == EXPECTED


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_frame_is_timed_by_its_time_column(library, spelling):
    columns = {"Timestamp": SPELLINGS[spelling]} | {name.title(): np.array(column) for name, column in PRICES.items()}
    assert list(Bars.from_frame(library.DataFrame(columns))) == EXPECTED


@pytest.mark.parametrize("times", [NAIVE, ZONED], ids=["naive", "zoned"])
def test_a_pandas_frame_is_timed_by_its_index(times):
    assert list(Bars.from_frame(pd.DataFrame(PRICES, index=pd.DatetimeIndex(times)))) == EXPECTED


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_that_lacks_columns_is_told_which(library):
    with pytest.raises(Invalid, match="no time or low column"):
        Bars.from_frame(library.DataFrame({"open": [1], "high": [1], "close": [1]}))


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("first", [START, NAIVE[0], ZONED[0], "2024-01-02"])
def test_a_missing_time_in_a_frame_is_named(library, first):
    with pytest.raises(BadBar, match="Bar 2 has"):
        Bars.from_frame(library.DataFrame({"time": [first, None]} | {name: [1, 1] for name in PRICES}))


def test_bars_do_not_share_memory_with_their_input():
    times, volume = np.array(TIMES), np.array([7.0, 0.0])
    bars = Bars.from_arrays(times, **PRICES | {"volume": volume})
    times[0] = volume[0] = 0
    assert list(bars) == EXPECTED


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"time_ms": [START // 1000, START]}, "Bar 1 has the time 1704153600, which is not epoch milliseconds"),
        ({"time_ms": [START, START * 1000]}, "Bar 2 has the time"),
        ({"time_ms": [START, 1e30]}, "Bar 2 has the time"),
        ({"time_ms": [START, START]}, "Bar 2 at 2024-01-02T00:00:00Z is not later"),
        ({"time_ms": ["2024-01-02", "soon"]}, "Bar 2 has the time 'soon'"),
        ({"time_ms": [START]}, "one length"),
        ({"time_ms": START}, "one length"),
        ({"close": [1.15, np.nan]}, "Bar 2 has the close nan"),
        ({"close": [1.15, None]}, "Bar 2 has the close nan"),
        ({"close": [1.15, "n/a"]}, "The close column must hold only numbers"),
        ({"low": [0, 2]}, "Bar 1 has the low 0"),
        ({"low": [1e-12, 2]}, "Bar 1 .* has a price outside"),
        ({"high": [1.3, 2e9]}, "Bar 2 has the high"),
        ({"high": [1.3, 2.2]}, "Bar 2 .* outside its low and high"),
        ({"volume": [7, -1]}, "Bar 2 .* has the volume -1"),
        ({"volume": [np.inf, 1]}, "Bar 1 .* has the volume inf"),
        ({"size_ms": -5}, "size_ms is -5"),
    ],
)
def test_bad_input_is_refused_with_its_place(change, words):
    with pytest.raises(Invalid, match=words) as refused:
        Bars.from_arrays(**{"time_ms": TIMES, **PRICES, **change})
    assert str(pickle.loads(pickle.dumps(refused.value))) == str(refused.value)


@pytest.mark.parametrize(
    ("minutes", "size"),
    [
        ([], None),
        ([0], None),
        ([0, 5, 10, 60, 65], 5 * MINUTE_MS),
        ([0, 2, 5, 10, 13], MINUTE_MS),
        ([*range(0, 6000, 60), 5947], HOUR_MS),
        ([0, 1440, 2820, 7140], DAY_MS),
    ],
)
def test_the_size_of_a_bar_is_inferred_despite_holes_and_strays(minutes, size):
    assert flat([START + each * MINUTE_MS for each in minutes]).size_ms == size


def test_between_includes_its_start_and_not_its_end():
    assert list(Bars.from_rows(EXPECTED).between(*TIMES)) == EXPECTED[:1]


@pytest.mark.parametrize("text", ["0", "100", "-0.00000001", "1234567890.12345678", "-2.5"])
def test_fixed_numbers_come_back_as_they_were_written(text):
    units = to_fixed(Decimal(text))
    assert fixed_text(units) == plain(to_decimal(units)) == text


@pytest.mark.parametrize(("written", "name"), [("1m", "1m"), ("60m", "1h"), ("4H", "4h"), ("24h", "1D"), (" 1d", "1D")])
def test_a_bar_size_has_one_name(written, name):
    assert size_name(size_ms(written)) == name


@pytest.mark.parametrize("written", ["", "0m", "1M", "2D", "1w", "1.5h"])
def test_other_bar_sizes_are_refused(written):
    with pytest.raises(Invalid, match="not a bar size"):
        size_ms(written)


def test_a_symbol_has_one_spelling():
    assert list(map(normal_symbol, [" spy", "brk.b", "btc/usd"])) == ["SPY", "BRK.B", "BTC-USD"]
    with pytest.raises(Invalid, match="not a symbol"):
        normal_symbol("BRK-B")

import csv
import json
import os
import subprocess
import sys
from datetime import datetime

import pytest

from sqfeeds.bars import Bar
from sqfeeds.errors import Invalid
from sqfeeds.files import read_bars, read_file
from sqfeeds.fixed import ONE, to_fixed
from sqfeeds.times import MINUTE_MS, size_ms, to_ms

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
        return read_file(path, **options)

    return read


def each_line(change):
    return "\n".join(map(change, PLAIN.split()))


def short(value):
    return repr(value[-30:])


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.strip(),
        "\ufeff" + PLAIN,
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", ",\n", ",,,\n", " \n", "\n\n")),
        *(PLAIN.replace(",", separator) for separator in (";", "\t", "|", " ", "    ", " , ", ", ")),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace("time", "Date").upper(),
        f"\n  \n{HEADER}\n\n{FIRST}\n,,,,,\n \n{SECOND}\n\n",
        f"{HEADER}\n{SECOND}\n{FIRST}\n",
        f"{FIRST}\n{SECOND}",
        f"sep=,\n{PLAIN}",
        f'Open, high, low and close of "SPY\nFrom,2024-01-31,to,2024-02-01\n{PLAIN}',
        f'{PLAIN}\n"Downloaded, as of 01-31-2024\n'.replace("2024\n", '2024"\n'),
        f"{PLAIN}Total,20.3,20.7,20.15,20.45,900.5\n",
        f"{PLAIN}Source: Acme, Inc., 2024\n\x1a",
        each_line(lambda line: ",".join(f'"{cell}"' for cell in line.split(","))),
        each_line(lambda line: ", ".join(f'"{cell}"' for cell in line.split(","))),
        each_line(lambda line: ",".join(reversed(line.split(",")))),
        each_line(lambda line: f",{line}"),
        f",{HEADER}\n0,{FIRST}\n1,{SECOND}",
        f'{HEADER}\n"1",{FIRST}\n"2",{SECOND}',
        PLAIN.removeprefix("time,"),
        f"{HEADER}\n0,{FIRST}\n1,{SECOND}".replace(",", "  ").replace("T", " "),
        PLAIN.replace(",", " ").replace("T", " "),
        PLAIN.removeprefix("time,").replace(",", "  ").replace("T", " "),
        "20240131,1430,10.1,10.4,10,10.2,900\n20240131,1431,10.2,10.3,10.15,10.25,0.5",
        f"id,{HEADER.replace('time', 'candle')}\n45000,{FIRST}\n45001,{SECOND}",
        f"Day High,BidVolume,UpVolume,{HEADER.replace('volume', 'TotalVolume')}\n11,1,2,{FIRST}\n11,1,2,{SECOND}",
        f",0,1,2,3,4,5\n0,{FIRST}\n1,{SECOND}",
        f'{HEADER},Adj Close,note\n{FIRST},5,"two\nlines, quoted"\n{SECOND},5,café\n'.encode("cp1252"),
        f'{HEADER},note\n{FIRST},a 5" disk\n{SECOND},a 3" disk\n',
        f'{HEADER},note\n{FIRST},a 5" disk\n{SECOND},none\n',
    ],
    ids=short,
)
def test_a_plain_file_reads_the_same_however_it_was_saved(read, content):
    bars = read(content).bars
    assert list(bars) == BARS
    assert bars.size_ms == MINUTE_MS
    assert all(column.flags.writeable and column.flags.c_contiguous for column in bars.columns)


@pytest.mark.parametrize(
    "header",
    [
        ",Open,High,Low,Close,Volume",
        "t,o,h,l,c,v",
        "<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>",
        "date,1. open,2. high,3. low,4. close,5. volume",
        "Open time,Open (USD),High (USD),Low (USD),Close*,Volume (BTC)",
        "time_period_start,price_open,price_high,price_low,price_close,volume_traded",
        "Index,SPY.Open,SPY.High,SPY.Low,SPY.Close,SPY.Volume",
        "Date,adjOpen,adjHigh,adjLow,adjClose,adjVolume",
        "window_start,openprice,highprice,lowprice,closeprice,totalvolume",
        "Date,Open,Day High,Day Low,Latest,Total Traded Quantity",
        "Date,Open,High,Low,Close Close price adjusted for splits.,Volume",
        "日期,开盘,最高,最低,收盘,成交量",
        "Datum,Eröffn.,Hoch,Tief,Zuletzt,Vol.",
    ],
)
def test_columns_are_found_by_their_usual_names(read, header):
    assert list(read(PLAIN.replace(HEADER, header)).bars) == BARS


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (f"My export\n{PLAIN}", "Skipped 1 line above the bars: 'My export'."),
        (f"{PLAIN}The end", "Skipped 1 line below the bars: 'The end'."),
        (f"{FIRST},7\n{SECOND},8", "no header, so its columns were taken as time, open, high, low, close, volume."),
        (f"{PLAIN}2024-01-31T14:32:00Z,null,null,null,null,null", "Skipped 1 row with no prices."),
        (f"{PLAIN}2024-01-31T14:32:00Z,NaN,NaN,NaN,NaN,0\n2024-01-31T14:33:00Z,,,,,", "Skipped 2 rows with no prices."),
        (f"{PLAIN}2024-02-01,#NV,#N/A N/A,.,$ -,\n2024-02-02,Holiday,,,,\n2024-02-03,0.24 Dividend", "Skipped 3 rows"),
        (f"{FIRST.replace('900', '10.25,900')}\n{SECOND.replace('0.5', '10.2,0.5')}", "close, another price, volume."),
        (f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}", "Skipped 1 row repeating the header."),
        (f"{PLAIN}{FIRST}\n{SECOND}0", "Merged 2 repeated rows, the first at 2024-01-31T14:30:00Z."),
        (f"{PLAIN}{FIRST}", "out of order"),
        (f"Adj Close,{HEADER}\n5,{FIRST}\n5,{SECOND}", "The close is the column 'close', not 'Adj Close'."),
        (PLAIN.replace("close", "Price"), "The close is the column 'Price'."),
        (f"Volume USD,{HEADER} X\n9180,{FIRST}\n5.1,{SECOND}", "the column 'volume X', not 'Volume USD'."),
        (f"<VOL>,{HEADER.replace('volume', '<TICKVOL>')}\n0,{FIRST}\n0,{SECOND}", "'<TICKVOL>', not '<VOL>'."),
        (
            f"timestamp,{HEADER.replace('time', 'timeOpen')}\n2024-02-01,{FIRST}\n2024-02-01,{SECOND}",
            "The time is the column 'timeOpen', not 'timestamp'.",
        ),
        (f"unix,{HEADER}\n1.70671E+12,{FIRST}\n1.70671E+12,{SECOND}", "The time is the column 'time', not 'unix'."),
        (
            "time,askopen,askhigh,asklow,askclose,bidopen,bidhigh,bidlow,bidclose,volume\n"
            + "\n".join(line.replace("Z", "Z,11,11,11,11") for line in (FIRST, SECOND)),
            "those of 'bid' were taken",
        ),
    ],
    ids=short,
)
def test_each_choice_is_noted(read, content, note):
    found = read(content)
    assert list(found.bars) == BARS
    assert note in " ".join(found.notes)


@pytest.mark.parametrize(
    ("heading", "cells", "volumes", "note"),
    [
        ("", ("", ""), [0, 0], "no volume column"),
        (",volume", (",", ","), [0, 0], "The volume column is empty"),
        (",volume", (",-", ",5"), [0, 5], "empty in 1 row"),
        (",volume", (",5", ",NaN"), [5, 0], "empty in 1 row"),
        (",OnBalanceVolume", (",-5", ",5"), [0, 0], "no volume column"),
        (",volume", (",-1", ",-1"), [0, 0], "The volume column is empty"),
        (",Volume (000s)", (",1.1", ",5"), [1100, 5000], "multiplied by 1,000,"),
        (",Volume in millions", (",1.1", ",5"), [1_100_000, 5_000_000], "multiplied by 1,000,000,"),
        (",TotalVolume,PeriodVolume", (",5,5", ",12,7"), [5, 7], "not 'TotalVolume'"),
        (",volume", (",60.58K", ",1.1B"), [60_580, 1_100_000_000], ""),
        (",volume", (',"1,900"', ",2"), [1900, 2], "1,234 as thousands"),
    ],
)
def test_volumes(read, heading, cells, volumes, note):
    found = read(f"time,open,high,low,close{heading}\n2024-01-30,1,2,1,2{cells[0]}\n2024-01-31,1,2,1,2{cells[1]}")
    assert found.bars.volume.tolist() == volumes
    assert note in " ".join(found.notes)


@pytest.mark.parametrize(
    ("text", "price"),
    [
        ("999999999.99999999", "999999999.99999999"),
        ("$999,999,999.99999999", "999999999.99999999"),
        ("9999999.99999999", "9999999.99999999"),
        ("0.000000014", "0.00000001"),
        ("0.000000016", "0.00000002"),
        ("4e-6", "0.000004"),
        ("4,5E-06", "0.0000045"),
        ("1.234", "1.234"),
        ("0,123", "0.123"),
        ("1.234,5 €", "1234.5"),
        ("1\u202f234,567", "1234.567"),
        ("CHF 1'234.50", "1234.5"),
        ("10,25 kr.", "10.25"),
        ("1,23,456.7", "123456.7"),
        ("1.234.567", "1234567"),
    ],
)
def test_prices_are_exact_in_any_style_and_finer_ones_round_to_nearest(read, text, price):
    cell = f'"{text}"' if "," in text else text
    assert read(f"{HEADER}\n2024-01-31,{cell},{cell},{cell},{cell},1").bars.close.tolist() == [to_fixed(price)]


@pytest.mark.parametrize(
    "rows",
    [
        "31.01.2024\t42.580\t43.100\t42.300\t42.950",
        "2024-01-31,42.580 €,43.100 €,42.300 €,42.950 €",
        "2024-01-30,980,990,970,985\n2024-01-31,1.010,1.030,1.005,1.020",
    ],
    ids=short,
)
def test_a_point_that_may_mark_thousands_is_not_taken_for_decimals(read, rows):
    with pytest.raises(Invalid, match="could have a decimal mark or a thousands mark"):
        read(rows)


@pytest.mark.parametrize(
    "row", ["31.01.2024,147.580,147.910,147.300,147.650", "2024.01.31\t147.580\t148\t147\t147.650"]
)
def test_prices_to_three_decimals_are_read_as_such_with_a_note(read, row):
    found = read(row)
    assert (found.bars.open[0], "with a decimal point" in " ".join(found.notes)) == (to_fixed("147.58"), True)


ADJUSTED = [("470.25", "431.02", 80), ("472.65", "433.22", 95), ("468.79", "429.68", 70), ("467.28", "430.00", 91)]
ADJUSTED += [("474.60", "436.74", 99)]


@pytest.mark.parametrize(
    ("rest", "has_volume"),
    [("{1},{2}", True), ("{1},471.{2},{2}", True), ('"${1}",{2},0', True), ("{1}", False), ("{2},{1}", True)],
)
def test_with_no_header_an_adjusted_close_is_not_taken_for_the_volume(read, rest, has_volume):
    rows = [f"2024-01-1{day},470,480,460,{row[0]},{rest.format(*row)}" for day, row in enumerate(ADJUSTED)]
    bars = read("\n".join(rows)).bars
    assert (bars.close[0], bars.volume.tolist()) == (to_fixed("470.25"), [row[2] * has_volume for row in ADJUSTED])


def test_one_number_settles_the_style_of_a_whole_file(read):
    rows = [f"{1_706_711_400 + 60 * minute};1.234;1.234;1.234;1.234;1.000" for minute in range(1_100)]
    bars = read("\n".join([HEADER.replace(",", ";"), *rows]) + ",5").bars
    assert (bars.close[0], bars.volume[0], bars.volume[-1]) == (1234 * ONE, 1000, 1000.5)


OTHER = "2024-01-31T14:30:00Z,5,5,5,5,5"
LONG = f"symbol,{HEADER}\nETH/USD,{OTHER}\nBTC/USD,{FIRST}\nbtcusd,{SECOND}\n"
WIDE_ROWS = f"Date,,,,,,,,,,\n{FIRST},5,5,5,5,5\n{SECOND},,,,,\n"
WIDE_NAMES, WIDE_SYMBOLS = "Price" + ",Open,High,Low,Close,Volume" * 2, "Ticker" + ",BTC-USD" * 5 + ",ETH-USD" * 5


@pytest.mark.parametrize(
    "content",
    [
        LONG,
        "code," + LONG.replace("symbol", "name").replace("\n", "\n7,", 3),
        LONG.replace("symbol", "Asset"),
        f"{WIDE_NAMES}\n{WIDE_SYMBOLS}\n{WIDE_ROWS}",
        f"{WIDE_SYMBOLS}\n{WIDE_NAMES}\n{WIDE_ROWS}",
    ],
    ids=short,
)
def test_a_symbol_picks_among_several(read, content):
    assert list(read(content, symbol="BTC-USD").bars) == BARS
    assert read(content, symbol="eth/usd").bars.close.tolist() == [5 * ONE]
    with pytest.raises(Invalid, match=r"several symbols \('BTC.USD', 'ETH.USD'.*\)\. Name one with --symbol"):
        read(content)
    with pytest.raises(Invalid, match="but not SPY"):
        read(content, symbol="SPY")


def test_a_file_of_one_symbol_is_read_whole_under_any_other(read):
    found = read(f"symbol,{HEADER}\nXBTUSD,{FIRST}\nXBTUSD,{SECOND}", symbol="BTC-USD")
    assert list(found.bars) == BARS
    assert "The file names 'XBTUSD', and its bars were taken as those of BTC-USD." in found.notes


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        (HEADER, "has a header but no bars"),
        (f"{HEADER}\n2024-01-31,,,,,", "has no row with prices"),
        (b"PK\x03\x04\x14\x00", "is an archive or a workbook"),
        (PLAIN.encode("utf-16"), "Save it as CSV UTF-8"),
        (PLAIN.replace("10.25", "£10.25").encode("cp1252"), "saving it as CSV UTF-8"),
        (PLAIN.replace("open", "Eröffnung").encode("cp1252"), "saving it as CSV UTF-8"),
        (f"{FIRST.replace('01-31', '0131')}\n{SECOND}", "line 1: the time '2024-0131T14:30:00Z' is not a time"),
        (f"{HEADER}\n{FIRST.replace(',', ';')}\n{SECOND}", "line 2: the time '2024-01-31T14:30:00Z;"),
        ("1706711400,10,10.4,10.1,10.2,900", "or add a header if the columns have another order"),
        (f"{PLAIN}2024-0201,10.1,10.4,10,,900", "line 4: the close '' is not a price"),
        ("id,open,high,low,close\n45000,1,2,1,2", "has no time column"),
        (f"{PLAIN}{FIRST}1\n{SECOND}1", "So do most rows. If a column tells them apart"),
        ("x" * 200_000, "line 1: the header 'xxx"),
        (
            f"My export\n{PLAIN.replace('close', 'shut')}",
            "line 2: the header 'time,open,high,low,shut,volume' has no cl",
        ),
        (PLAIN.replace(HEADER, "a,b,d,e,f,g"), "line 1: the header 'a,b,d,e,f,g' has no open or high"),
        (each_line('"{}"'.format), "line 1: the whole line is one quoted cell"),
        (PLAIN.replace("time", "close_time"), "has no time column"),
        (PLAIN.replace("volume", "close"), "more than one column is named 'close'"),
        (PLAIN.replace("10.25", "null"), "line 3: the close 'null' is not a price"),
        (PLAIN.replace("10.25", '"10,25"'), "line 3: the close '10,25' is not a price"),
        (PLAIN.replace("10.25", "\x1b[31m"), "line 3: the close '\\x1b[31m' is not a price"),
        (PLAIN.replace("10.15", "0"), "line 3: the low '0' is not a price"),
        (PLAIN.replace("10.15", "-$10.15"), "line 3: the low '-$10.15' is not a price"),
        (PLAIN.replace("10.4", "1e30"), "line 2: the high '1e30' is not a price"),
        (PLAIN.replace(",10.25,0.5", ""), "line 3: the close '' is not a price"),
        (PLAIN.replace("25,0.5", "2"), "line 3: the volume '' is missing, as the line is cut short"),
        (PLAIN.replace("900", "1,900"), "line 2: the extra value '900' has no heading"),
        (PLAIN.replace("900", "-1"), "line 2: the volume '-1' is not a number of 0 or more"),
        (PLAIN.replace("900", "many"), "line 2: the volume 'many' is not a number"),
        (PLAIN.replace("10.4", '"10.4'), "line 2 is not well-formed CSV"),
        (f'{HEADER},note\n{FIRST},"open\n{SECOND},shut', "line 2 is not well-formed CSV"),
        (f"{HEADER}\n{FIRST}\n{FIRST.replace(',', ';')}\n{SECOND}", "line 3: the time '2024-01-31T14:30:00Z;"),
        (f"{PLAIN}{FIRST.replace(',', ';')}", "line 4: the time '2024-01-31T14:30:00Z;"),
        (f"{HEADER}\n{FIRST}\ntime,close,high,low,open,volume\n{SECOND}", "line 3: the open 'close'"),
        (f'\n{HEADER},note\n\n{FIRST},"a\nb"\n{SECOND.replace("10.3", "x")}', "line 6: the high 'x'"),
        (f"{PLAIN}\n{FIRST}1", "line 2 and line 5 give different bars for 2024-01-31T14:30:00Z"),
        (f"{HEADER}\n{SECOND}\n{FIRST.replace('10.4', '10.1')}", "line 3: the bar at 2024-01-31T14:30:00Z has its"),
        (f'{HEADER}\n2024-01-31,"1,234","1,234","1,234","1,234",1', "line 2: the open '1,234' could have a decimal"),
        ("time;open;high;low;close\n2024-01-31;1.234;1.234;1.234;1.234", "line 2: the open '1.234' could have a"),
        (f"date,{HEADER}\n2024.,1:33,1,1,1,1,1" + "\n2024.01.31,1:34,1,1,1,1,1" * 2, "line 2: the time '2024. 1:33'"),
        (PLAIN.replace("0.5", '"'), "line 3 is not well-formed CSV"),
        (f"{HEADER}{FIRST}\n{SECOND}", "line 1: a bar has run on from the header"),
        (f"symbol,{HEADER}\nSPY,{FIRST}\nQQQ,{FIRST}\n,{SECOND}", "line 4: the symbol '' is empty"),
    ],
    ids=short,
)
def test_a_refusal_names_the_file_the_line_and_the_value(read, content, expected):
    with pytest.raises(Invalid) as refusal:
        read(content, symbol="SPY")
    assert "bars [1].csv" in refusal.value.message
    assert expected in refusal.value.message


@pytest.mark.parametrize("name", ["missing.csv", "."])
def test_a_path_that_is_no_file_is_refused(tmp_path, name):
    with pytest.raises(Invalid, match=r"Cannot read .* Name a CSV or Parquet file"):
        read_bars(tmp_path / name)


def test_what_lies_far_below_the_first_rows_is_handled_as_it_would_be_among_them(read):
    rows = [f"{1_706_711_400 + 60 * minute},1.5,2,1,2,3" for minute in range(6_000)]
    top = "\n".join([HEADER, *rows, ""])
    found = read(f'{top}1800000000,null,null,null,null,null\n1800000060,1,"20,000,000.00000001",1,1,2K\nThe end')
    assert list(found.bars[-1:]) == [Bar(1_800_000_060_000, ONE, 20_000_000 * ONE + 1, ONE, ONE, 2000)]
    assert len(found.bars) == 6_001
    assert read(f"{top}1800000060,1,999999999.99999999,1,1,2").bars.high[-1] == 10**17 - 1
    with pytest.raises(Invalid, match="line 6003: the low '0'"):
        read(f"{top}\n1800000060,1,1,0,1,2")


def test_a_footer_has_no_say_in_what_a_column_holds(read):
    found = read("time,date,open,high,low,close,volume\n14:30,2024-01-31,10.1,10.4,10,10.2,900\nMade in 2024")
    assert list(found.bars) == BARS[:1]


def test_a_whole_number_after_a_date_is_the_open_if_a_bar_begins_there(read):
    assert read("2024-01-31,1230,1240.25,1225,1235,1000,0").bars.open.tolist() == [1230 * ONE]


def test_a_pipe_can_be_read():
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "w") as pipe:
        pipe.write(PLAIN)
        pipe.close()
        assert list(read_bars(f"/dev/fd/{reading}")) == BARS


def test_importing_does_not_load_polars():
    check = "import sys, sqfeeds.files; print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"


@pytest.mark.parametrize("name", ["adabtc_5m_2018_01.csv", "spy_1m_2013_10.csv", "tsla_1d_split_adjusted.csv"])
def test_real_files_agree_with_the_standard_library(shared, name):
    path = shared / "data" / name
    _, *rows = csv.reader(path.read_text().splitlines())
    expected = [Bar(to_ms(datetime.fromisoformat(row[0])), *map(to_fixed, row[1:5]), float(row[5])) for row in rows]
    assert list(read_bars(path)) == expected


def test_real_exports_read_as_expected(shared):
    for name, expected in json.loads((shared / "formats" / "expected.json").read_text()).items():
        bars = read_bars(shared / "formats" / name)
        assert (len(bars), bars.size_ms) == (expected["bars"], size_ms(expected["step"])), name
        for bar, end in zip((*bars[:1], *bars[-1:]), (expected["oldest"], expected["newest"]), strict=True):
            prices = (to_fixed(str(end[letter])) for letter in "ohlc")
            assert bar == (to_ms(datetime.fromisoformat(end["time"])), *prices, end["v"] or 0), name

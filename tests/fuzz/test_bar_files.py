"""Sound bar files, damaged at random. Each is refused by name, or read with no row lost unsaid and none made up."""

import io

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqfeeds.errors import Invalid
from sqfeeds.files import read_file
from tests.fuzz.effort import examples

PRICES = [("101.25", "103.5", "100.75", "102.5", "900"), ("102.5", "104.25", "102.25", "104", "1200")] * 2
DIALECTS = [
    ("time,open,high,low,close,volume", "2024-01-31T14:3{n}:00Z,{},{},{},{},{}"),
    ("", "17067114{n}0,{},{},{},{},{}"),
    ("", "SPY 20240131 093{n} {} {} {} {} {}"),
    ("Prices (UTC)\nDatum;Zeit;Eröffnung;Hoch;Tief;Schluss;Volumen", "31.01.2024;14:3{n};{};{};{};{};{}"),
    ('"Date","Open","High","Low","Close/Last","Vol."', '"Jan 1{n}, 2024","${}","${}","${}","${}","{}K"'),
    ("<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<VOL>", "2024.11.03\t01:3{n}:00\t{}\t{}\t{}\t{}\t{}"),
    ("symbol|date|hour|minute|o|h|l|c|v|tz", "SPY|45322|9|3{n}|{}|{}|{}|{}|{}|America/New_York"),
    ("Price,Open,High,Low,Close,Volume\nTicker,SPY,SPY,SPY,SPY,SPY\nDate,,,,,", "1/1{n}/24,{},{},{},{},{}"),
]
TEXTS = [
    "\n".join(filter(None, [head, *(row.format(*prices, n=n + 3) for n, prices in enumerate(PRICES))]))
    for head, row in DIALECTS
]
PIECES = [*'",;|\t \n\r-+.:/eE0159TZ\0é٣²', '""', "\n\n", "null", "NaN", "inf", "1e400", "9" * 25, "\ufeff", "24:00"]
PIECES += ["1970-01-01", "9999", "0000", " PM", " EST", "+25:00", "open", "time", "volume", "symbol", "x" * 140_000]
edits = st.lists(
    st.tuples(st.floats(0, 1), st.sampled_from([0, 0, 1, 1, 2, 7, 40]), st.sampled_from(["", *PIECES])),
    min_size=1,
    max_size=3,
)
options = st.fixed_dictionaries(
    {"symbol": st.sampled_from([None, "SPY", "BTC-USD"]), "tz": st.sampled_from([None, "Asia/Kolkata"])}
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "damaged"

    def read(content, **options):
        path.write_bytes(content)
        try:
            return read_file(path, **options)
        except Invalid as refusal:
            assert "damaged" in refusal.message and refusal.message.isprintable() and len(refusal.message) < 700
            return None

    return read


def test_every_dialect_is_sound_until_it_is_damaged(read):
    assert {tuple(read(text.encode()).bars.close) for text in TEXTS} == {(10_250_000_000, 10_400_000_000) * 2}


@examples(300)
@given(st.sampled_from(TEXTS), edits, options)
def test_damaged_text(read, text, edits, options):
    for share, cut, piece in edits:
        at = round(share * len(text))
        text = text[:at] + piece + text[at + cut :]
    found = read(text.encode(), **options)
    # A cut can take a whole row with it.
    if found and not any(cut > 2 for _, cut, _ in edits):
        said = " ".join(found.notes)
        assert len(found.bars) >= len(PRICES) or any(word in said for word in ("Skipped", "Merged", "only the rows")), (
            text
        )


KINDS = [
    pl.String,
    pl.Int64,
    pl.UInt64,
    pl.Int8,
    pl.Float32,
    pl.Float64,
    pl.Boolean,
    pl.Date,
    pl.Time,
    pl.Binary,
    pl.Null,
]
KINDS += [pl.Datetime("ns"), pl.Datetime("ms", "Asia/Tokyo"), pl.Duration("ms"), pl.Decimal(38, 2), pl.List(pl.Int64)]
COLUMNS = {"time": [1_706_711_400_000, 1_706_711_460_000], "open": [2, 3], "high": [4, 5], "low": [1, 2]}
COLUMNS |= {"close": [3, 4], "volume": [9, 8], "symbol": [7, 7]}
cells = st.sampled_from([None, 0, -1, 45_322, 20_240_131, 2**62, -(2**63)])


def recast(column, kind):
    if kind == pl.List(pl.Int64):
        return column.reshape((-1, 1)).arr.to_list()
    return pl.Series(column.name, [None] * 2) if kind == pl.Null else column.cast(kind, strict=False)


@examples(80)
@given(
    st.dictionaries(
        st.sampled_from(list(COLUMNS)), st.tuples(st.sampled_from(KINDS), st.lists(cells, max_size=2)), max_size=2
    )
)
def test_parquet_columns_of_any_type(read, changes):
    frame = pl.DataFrame(COLUMNS)
    for name, (kind, first) in changes.items():
        column = pl.Series(name, [*first, *COLUMNS[name][len(first) :]], pl.Int64)
        frame = frame.with_columns(recast(column, kind))
    frame.write_parquet(content := io.BytesIO())
    found = read(content.getvalue())
    assert not found or len(found.bars) == 2 or found.notes

"""`sqtui export`."""

import csv
import io
import json

import pytest

from tests.app.desk import bar


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def picked(table, names):
    return [[row[name] for name in names.split()] for row in table]


def test_each_table_has_the_journals_values(traded, command):
    def table(name, columns):
        return picked(rows(command("export", "Swing", "--table", name)), columns)

    traded.client.write_note({"text": "Sold too early,\nagain.", "tags": ["exits", "btc"], "run_id": traded.run})
    traded.client.write_note({"text": "About no book."})
    traded.client.push_bars(traded.direct(name="Other"), [bar(0, 1)])
    assert table("orders", "side qty rationale") == [["buy", "10", "a higher low"], ["sell", "4", ""]]
    assert table("fills", "time side qty price fee pnl") == [
        ["2024-03-08T15:00:00Z", "buy", "10", "100", "10", ""],
        ["2024-03-08T15:01:00Z", "sell", "4", "110", "4.4", "31.6"],
    ]
    assert table("trades", "book qty entry_price exit_price pnl") == [["Swing", "4", "100", "110", "31.6"]]
    assert table("bars", "close equity") == [
        ["100", "9990"],
        ["110", "10085.6"],
        ["115", "10115.6"],
        ["120", "10145.6"],
    ]
    assert table("notes", "text tags") == [["Sold too early,\nagain.", "exits, btc"]]
    assert table("events", "seq") == [[str(seq)] for seq in range(1, 10)]
    assert len(rows(command("export", "--table", "notes"))) == 2


def test_json_lines_hold_every_field_of_every_event_however_many(traded, ask, tmp_path):
    traded.client.push_bars(traded.run, [bar(minute, 120) for minute in range(4, 2_100)])
    assert ask("export", "--out", tmp_path / "all.jsonl")["rows"] == 2_105
    lines = map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines())
    for line, event in zip(lines, traded.client.events(traded.run, limit=10_000), strict=True):
        assert line.items() >= event.model_dump().items()


def test_an_agents_text_stays_text_and_a_loss_stays_a_number(pushed, command):
    formula = '=HYPERLINK("http://127.0.0.1", "x")'
    run = pushed.direct(name="@Book")
    pushed.client.place_order(run, {"side": "buy", "qty": 1, "rationale": formula, "setup_tag": "-1"})
    pushed.client.push_bars(run, [bar(0, 100)])
    pushed.client.place_order(run, {"side": "sell", "qty": 1})
    pushed.client.push_bars(run, [bar(1, 90)])
    pushed.client.write_note({"text": "+1", "tags": ["=A1"]})
    orders, trades, notes = (rows(command("export", "--table", name)) for name in ("orders", "trades", "notes"))
    assert picked(orders, "book rationale setup_tag")[0] == ["'@Book", f"'{formula}", "'-1"]
    assert picked(trades, "pnl") == [["-10"]]
    assert picked(notes, "text tags") == [["'+1", "'=A1"]]


def test_no_export_holds_a_secret_even_one_that_an_agent_pasted(live, command):
    (live.home / "hosted.json").write_text(json.dumps({"url": "http://127.0.0.1:1", "key": "a-hosted-sandbox-key"}))
    secrets = [live.alpaca.key, live.alpaca.secret, "a-hosted-sandbox-key"]
    secrets += [key.partition(".")[2] for key in (live.key, live.client.create_key("claude", "trade").key)]
    run, pasted = live.direct(symbol="SPY"), " ".join(secrets)
    live.client.place_order(run, {"side": "buy", "qty": 1, "rationale": pasted})
    live.client.write_note({"text": pasted})
    for table in ("events", "orders", "notes"):
        for form in (["--format", "csv"], ["--format", "jsonl"], ["--json"]):
            text = command("export", "--table", table, *form)
            assert (" ".join(["[secret]"] * 5) in text, [each for each in secrets if each in text]) == (True, [])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["Swign"], "No book is named 'Swign'"), (["--out", "home/journal.db"], "not a file that an export may replace")],
)
def test_a_refused_export_writes_nothing(traded, ask, monkeypatch, tmp_path, arguments, words):
    monkeypatch.chdir(tmp_path)
    assert words in ask("export", "--out", "new.csv", *arguments, expect=1)["error"]
    assert (list(tmp_path.glob("*.csv")), ask("verify")["events"]) == ([], 9)


def test_a_file_is_replaced_only_when_that_is_asked(traded, ask, tmp_path):
    (out := tmp_path / "bars.csv").write_text("mine")
    assert ("--replace" in ask("export", "--out", out, expect=1)["error"], out.read_text()) == (True, "mine")
    assert ask("export", "--out", out, "--replace")["rows"] == len(out.read_text().splitlines()) - 1

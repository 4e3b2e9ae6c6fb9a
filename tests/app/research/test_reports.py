"""What `--out` writes, for backtests, sweeps and replays."""

import csv
import json
import math
from decimal import Decimal
from html.parser import HTMLParser
from pathlib import Path

import pytest

from sqengine import backtest
from sqengine.version import __version__
from sqfeeds.files.writing import write_bars
from sqfeeds.times import HOUR_MS
from sqtui import write_report
from tests.app.desk import crossing
from tests.engine.walks import walk

BARS = walk(100, 1)
STRATEGY = crossing(990, timeframe="1D", capital=20_000)
FILES = {"report.html", "report.json", "strategy.json", "trades.csv", "equity.csv", "months.csv"}
NASTY = '=1+1 <img src="//x" onerror=alert(1)> {{ 7 * 7 }}'


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(Path(folder, "report.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.text += f"{text} "


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bars(BARS, tmp_path / "bars.csv")
    Path("mine.json").write_text(json.dumps(STRATEGY))


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def names(folder):
    return {path.name for path in Path(folder).iterdir()}


def stamp(folder):
    return json.loads(Path(folder, "report.json").read_text())["stamp"]


def test_a_backtests_files_agree_with_each_other_and_with_the_result(command):
    result = json.loads(command("backtest", "mine.json", "--bars", "bars.csv", "--out", "a/b", "--json"))
    metrics, days, months = result["metrics"], rows("a/b/equity.csv"), rows("a/b/months.csv")
    assert (names("a/b"), json.loads(Path("a/b/report.json").read_text())) == (FILES, result)
    assert sum(Decimal(row["pnl"]) for row in rows("a/b/trades.csv")) == Decimal(metrics["realized_pnl"]) != 0
    assert (len(days), days[0]["date"], days[-1]["equity"]) == (100, "2024-01-02", metrics["final_equity"])
    assert max(float(day["drawdown_pct"]) for day in days) == pytest.approx(metrics["max_drawdown_pct"])
    assert [month["month"] for month in months] == ["1", "2", "3", "4"]
    assert math.prod(1 + float(each["return_pct"]) / 100 for each in months) == pytest.approx(
        1 + metrics["return_pct"] / 100
    )
    page = Page("a/b")
    shown = "Equity", "Drawdown", "Monthly returns", "Trades", f"{metrics['return_pct']:+.2f}%", f"sqtui {__version__}"
    assert all(
        each in page.text
        for each in (*shown, *(result["stamp"][f"{of}_sha256"] for of in ("strategy", "data", "costs")))
    )
    assert (page.tags.count("svg"), page.attributes & {"src", "href"}, "script" in page.tags) == (2, set(), False)


def test_each_hash_moves_only_with_its_own_subject_and_the_strategy_file_runs_again(command):
    def changed(*words):
        command("backtest", *words, "--bars", "bars.csv", "--out", "other")
        return {name for name, value in stamp("other").items() if value != first[name] and "sha" in name}

    first = backtest(STRATEGY, BARS).report().stamp.model_dump()
    assert changed("mine.json") == changed("other/strategy.json") == set()
    assert changed("mine.json", "--fee-bps", 11) == changed("other/strategy.json") == {"costs_sha256"}
    assert changed("mine.json", "--capital", 30_000) == {"strategy_sha256"}
    assert changed("mine.json", "--to", "2024-04-01") == {"data_sha256"}


def test_a_sweeps_report_adds_its_trials_and_folds_and_text_stays_text(command):
    Path("mine.json").write_text(json.dumps(STRATEGY | {"name": NASTY}))
    vary = "--vary", "/rules/*/when/value=980:1000:10", "--vary", f"/rules/0/then/reason={NASTY}"
    result = json.loads(command("sweep", "mine.json", "--bars", "bars.csv", *vary, "--folds=2", "--out=out", "--json"))
    trials, page = rows("out/trials.csv"), Page("out")
    assert [row["final_equity"] for row in trials] == [each["metrics"]["final_equity"] for each in result["trials"]]
    assert (trials[0]["/rules/0/then/reason"], len(rows("out/folds.csv"))) == (f"'{NASTY}", 4)
    assert (page.text.count(NASTY) > 3, "img" in page.tags, result["verdict"]["words"] in page.text) == (
        True,
        False,
        True,
    )
    command("backtest", "out/strategy.json", "--bars", "bars.csv", "--out", "out")
    assert (names("out"), stamp("out")) == (FILES, result["best"]["stamp"])


def test_a_replays_report_has_the_hash_of_the_same_bars_as_a_backtest(sqtui):
    bot = "--as", "alice", "--json"
    sqtui("bot", "session", "start", "--symbols", "BTC-USD", "--bars", "bars.csv", *bot)
    sqtui("bot", "buy", "1", "BTC-USD", "--sl", "pct:1", *bot)
    for _ in range(3):
        sqtui("bot", "next", "BTC-USD", "--count", 100, *bot)
    (result,) = json.loads(sqtui("bot", "session", "finish", "--out", "out", *bot).stdout)
    days, own = rows("out/equity.csv"), stamp("out")
    assert (names("out"), len(days), days[-1]["equity"]) == (
        FILES - {"strategy.json"},
        100,
        result["metrics"]["final_equity"],
    )
    assert (own["strategy_sha256"], own["data_sha256"]) == (None, backtest(STRATEGY, BARS).report().stamp.data_sha256)
    assert ([row["exit_reason"] for row in rows("out/trades.csv")], "by alice" in Page("out").text) == (["stop"], True)


def test_a_book_with_no_bars_and_a_backtest_of_one_have_reports_too(pushed):
    write_report(pushed.client.report(pushed.direct(name=NASTY)), "none")
    write_report(backtest(crossing(timeframe="1h"), walk(1, 1, size=HOUR_MS)).report(), "one")
    assert (NASTY in Page("none").text, rows("none/equity.csv"), len(rows("one/equity.csv"))) == (True, [], 1)


def test_files_that_are_not_a_reports_are_never_replaced(command):
    Path("trades.csv").write_text("mine")
    for folder, code in ((".", "file_exists"), ("trades.csv/inside", "bad_file")):
        refusal = command("backtest", "mine.json", "--bars", "bars.csv", "--out", folder, "--json", expect=1)
        assert json.loads(refusal)["code"] == code
    assert (Path("trades.csv").read_text(), Path("report.html").exists()) == ("mine", False)
    again = "backtest", "mine.json", "--bars", "bars.csv", "--out", "out"
    for name in ("strategy.json", "trials.csv"):
        command(*again)
        Path("out", name).write_text("mine")
        assert name in json.loads(command(*again, "--json", expect=1))["error"]
        assert Path("out", name).read_text() == "mine"
        Path("out", name).unlink()

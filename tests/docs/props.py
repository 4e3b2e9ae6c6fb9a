"""What the manual takes for granted: the files that it names, and the books and hosts that its commands act on."""

import re
import shutil
from pathlib import Path

from sqfeeds.files.writing import write_bars
from sqfeeds.synthetic import synthetic_bars
from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS
from sqtui import Client
from tests.app.desk import Served, at
from tests.docs.pages import ROOT
from tests.standins.hosted import Wordy, hosting

NOW = at("2025-01-10T15:00:30Z")


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def _bars(symbol, size_ms, days):
    return lambda path: write_bars(synthetic_bars(symbol, size_ms, NOW - days * DAY_MS, NOW), path)


# Each is made when a block first names it, unless that block or an earlier one writes it.
FILES = {
    "examples": lambda path: shutil.copytree(ROOT / "examples", path),
    "btc.csv": _bars("BTC-USD", HOUR_MS, 40),
    "spy.csv": _bars("SPY", 30 * MINUTE_MS, 120),
    "eurusd.csv": lambda path: path.write_text("time,open,high,low,close\n2024-01-31 14:30,1.08,1.09,1.07,1.085\n"),
    "tell-me": lambda path: write_script(path, "cat >> alerts.log"),
}

SCENES = {}


def before(*beginnings):
    """Have this done before each line that begins so."""
    return lambda scene: SCENES.update(dict.fromkeys(beginnings, scene))


def set_out(reader, text):
    for name, make in FILES.items():
        if re.search(rf"(?<![\w-])(?<!--out ){re.escape(name)}\b", text) and not Path(name).exists():
            make(Path(name))
    for beginning, scene in SCENES.items():
        if any(line.startswith(beginning) for line in text.splitlines()):
            scene(reader)


def _book(client, symbol):
    """Return a book that is really named BOOK."""
    named = [run for run in client.runs().runs if run.name == "BOOK"]
    return (named or [client.create_run({"mode": "direct", "symbol": symbol, "capital": 10**5, "name": "BOOK"})])[0]


@before("sqtui data show spy.csv")
def _two_bars(_):
    rows = ["1/31/2024 9:30,488.62,489.1,488.2,488.9,912400", "1/31/2024 9:35,488.9,489.3,488.55,489.25,640100"]
    Path("spy.csv").write_text("\n".join(["Date,Open,High,Low,Close,Volume", *rows]))


@before("sqtui bot sell SPY", "sqtui data fetch SPY")
def _a_source_of_stocks(reader):
    with Client.local() as client:
        client.connect("alpaca", reader.vendors["alpaca"].key, reader.vendors["alpaca"].secret)


@before("sqtui sources bind BOOK")
def _a_stock_book_and_a_second_vendor(reader):
    with Client.local() as client:
        _book(client, "SPY")
        client.connect("finnhub", reader.vendors["finnhub"].key)


@before("sqtui approve BOOK", "sqtui veto BOOK")
def _a_waiting_order(_):
    with Client.local(agent="claude") as agent:
        agent.place_order(_book(agent, "BTC-USD").run_id, {"side": "buy", "qty": "0.1"})


@before("sqtui connect sonarquant")
def _a_host(reader):
    served = Served(Path.cwd().with_name("afar"), "no-feeds")
    reader.stack.callback(served.stop)
    served.direct(name="Afar")
    host = reader.stack.enter_context(hosting(Wordy(), served.url))
    reader.monkeypatch.setenv("SONARQUANT_URL", host.url)
    reader.monkeypatch.setenv("SONARQUANT_MCP_KEY", served.key)

"""The `sqtui` command, run as a process."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sqfeeds.times import iso
from sqtui import Client
from tests.app.desk import bar, crossing
from tests.feeds.listening import until


@pytest.fixture
def files(tmp_path):
    """Three round trips, each buying ten at 102 and selling them at 98."""
    rows = [bar(minute, [99, 101, 102, 99, 98][minute % 5]) for minute in range(15)]
    lines = [f"{iso(row['time_ms'])},{row['open']},{row['high']},{row['low']},{row['close']},1000" for row in rows]
    (tmp_path / "bars.csv").write_text("\n".join(["time,open,high,low,close,volume", *lines]))
    (tmp_path / "strategy.json").write_text(json.dumps(crossing()), encoding="utf-8-sig")
    return tmp_path


def test_validate_gives_english_and_warnings(sqtui, files):
    text = sqtui("validate", "strategy.json").stdout
    assert "crosses above 100" in text
    assert "warning: /rules/0/then: entry has no stop" in text
    assert "EMA(7)" in json.loads(sqtui("validate", "ema_cross", "--set", "fast=7", "--json").stdout)["english"]


def test_validate_lists_every_error_and_fails(sqtui, files):
    (files / "bad.json").write_text(json.dumps(crossing(symbol="?", capitol=1)))
    reply = json.loads(sqtui("validate", "bad.json", "--json", expect=1).stdout)
    assert (reply["ok"], {finding["pointer"] for finding in reply["findings"]}) == (False, {"/symbol", "/capitol"})


def test_backtest_prints_the_reply_and_needs_no_sandbox(sqtui, files):
    options = ["--bars", "bars.csv", "--fee-bps", 0, "--slippage-bps", 0]
    reply = json.loads(sqtui("backtest", "strategy.json", *options, "--json").stdout)
    assert (reply["metrics"]["final_equity"], reply["metrics"]["trades"], reply["data"]["bar_size"]) == (
        "9880",
        3,
        "1m",
    )
    assert [trade["pnl"] for trade in reply["trades"]] == ["-40"] * 3
    text = sqtui("backtest", "strategy.json", *options).stdout
    assert all(words in text for words in ("9,880.00", "-1.20%", "3 trades in 1 day: too little evidence"))
    assert not (files / "home").exists()


def test_backtest_of_a_template_on_the_synthetic_history(sqtui):
    window = ["--from", "2025-01-01", "--to", "2025-01-11"]
    reply = json.loads(sqtui("backtest", "donchian", "--source", "synthetic", *window, "--json").stdout)
    assert (reply["data"]["source"], reply["data"]["bars"]) == ("synthetic", 240)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["backtest", "ema_cros", "--bars", "bars.csv"], 1, "Did you mean 'ema_cross'?"),
        (["backtest", "strategy.json", "--bars", "absent.csv"], 1, "absent.csv"),
        (["backtest", "bars.csv", "--bars", "bars.csv"], 1, "line 1, column"),
        (["backtest", "strategy.json", "--symbol", "SPY"], 1, "sqtui connect alpaca"),
        (["backtest", "ema_cross", "--set", "fast"], 2, "KNOB=VALUE"),
        (["backtest", "--nonsense"], 2, "--nonsense"),
        (["backtest", "strategy.json", "--bars", "bars.csv", "--from", "20250101"], 1, "run from 2024-03-08T15:00"),
        (["backtest", "strategy.json", "--bars", "bars.csv", "--from", "2024"], 1, "is not a time"),
        (["run", "strategy.json", "--bars", "bars.csv", "--speed", "nan"], 2, "--speed"),
        (["status"], 1, "No sandbox is running"),
        (["status", "--url", "localhost:80"], 1, "not a sandbox's URL"),
        (["--url", "http://127.0.0.1:1", "connect", "alpaca"], 1, "only to the local sandbox"),
    ],
)
def test_a_failure_is_one_json_document_and_an_exit_status(sqtui, files, arguments, status, words):
    reply = json.loads(sqtui(*arguments, "--json", expect=status).stdout)
    assert (reply["ok"], words in reply["error"]) == (False, True), reply


def test_text_in_a_strategy_cannot_style_the_terminal(sqtui, files):
    (files / "loud.json").write_text(json.dumps(crossing(name="\x1b[31mred\x1b]0;title\x07")))
    assert "\x1b" not in sqtui("validate", "loud.json").stdout


def test_a_terminal_without_unicode_still_gets_the_result(sqtui, files, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "Final equity" in sqtui("backtest", "strategy.json", "--bars", "bars.csv").stdout


def test_commands_that_race_start_one_sandbox_which_stop_ends(sqtui, files):
    (files / "engine.py").write_text("raise SystemExit('the wrong engine')")
    with ThreadPoolExecutor(3) as pool:
        keys = list(pool.map(lambda name: sqtui("keys", "create", name).stdout, ["a", "b", "c"]))
    assert all(key.startswith("sq_k_") and key.count("\n") == 1 for key in keys)
    assert (files / "home" / "sandbox.log").read_text().count("listening") == 1
    url = json.loads(sqtui("status", "--json").stdout)["url"]
    assert "already running" in sqtui("serve", expect=1).stderr

    # A URL alone gets no key, least of all the operator's.
    assert "Send a key" in sqtui("keys", "list", "--url", url, expect=1).stderr
    options = ["--bars", "bars.csv", "--speed", 1000, "--url", url, "--key", keys[0], "--json"]
    book = json.loads(sqtui("run", "strategy.json", *options).stdout)
    with Client.local() as client:
        until(lambda: client.metrics(book["run_id"]).trades == 3)
    assert book["agent"] == "a"
    assert "Revoked 1 key" in sqtui("keys", "revoke", "b").stdout

    address = files / "home" / "sandbox.json"
    address.write_text(json.dumps(json.loads(address.read_text()) | {"version": "0.0.1"}))
    assert "Run `sqtui stop`" in sqtui("keys", "list", expect=1).stderr
    assert "Stopped" in sqtui("stop").stdout
    assert "No sandbox was running" in sqtui("stop").stdout


def test_a_taken_port_stops_serve_but_not_the_background_process(sqtui, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setenv("SQTUI_PORT", str(port))
        assert "Choose another" in sqtui("serve", expect=1).stderr
        with Client.local() as client:
            assert (client.status().server, client.url.endswith(f":{port}")) == ("sqtui", False)


def test_commands_find_a_foreground_sandbox_through_the_home_folder(sqtui, files):
    with subprocess.Popen(
        [sys.executable, "-m", "sqtui", "serve", "--no-feeds"], stderr=subprocess.PIPE, text=True
    ) as serve:
        url = serve.stderr.readline().split()[-1]
        assert json.loads(sqtui("run", "strategy.json", "--json").stdout)["source"] == "push"
        assert url in sqtui("status").stdout
        sqtui("stop")
        assert (serve.wait(), serve.stderr.read()) == (0, "")


def test_short_commands_and_the_workstation_load_no_heavy_library():
    code = "import sys, sqtui.cli, sqtui.ui.app; print({'numpy', 'numba', 'fastapi', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"

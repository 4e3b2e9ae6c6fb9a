"""What goes wrong under a real process. Each ends in recovery or a clear message, with the data as it was."""

import os
import plistlib
import re
import resource
import socket
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest
import typer

from sqfeeds.clock import FileClock, ManualClock
from sqfeeds.errors import Refusal, Unavailable
from sqfeeds.times import DAY_MS, MINUTE_MS
from sqtui import Client, background
from sqtui.cli import app
from sqtui.home import Home
from sqtui.server.logs import MOST_BYTES
from tests.app import markets
from tests.app.desk import START, bar
from tests.app.keeping.killing import kill_under_load
from tests.app.keeping.serving import SERVE, serving
from tests.app.keeping.tampering import tamper
from tests.docs.pages import FENCED, ROOT
from tests.feeds.listening import until

LIVE = {"mode": "direct", "symbol": "BTC-USD", "capital": 10**6, "data_source": "synthetic"}
BUY = {"side": "buy", "qty": 1}


@pytest.fixture
def home():
    home = Home(Path(os.environ["SQTUI_HOME"]))
    yield home
    background.stop(home)


@pytest.fixture
def clock(monkeypatch, tmp_path):
    monkeypatch.setenv("SQTUI_CLOCK_FILE", str(tmp_path / "clock"))
    clock = FileClock(tmp_path / "clock")
    clock.set(START)
    return clock


@pytest.fixture
def at_rest(traded):
    """The traded book's id and events, with its sandbox stopped."""
    events = traded.client.events(traded.run)
    traded.stop()
    return traded.run, events


def reach(client, run, clock, time_ms):
    clock.set(time_ms)
    until(lambda: client.run(run).next_bar_ms == time_ms)


def test_kills_at_random_moments_lose_and_double_nothing(home, clock):
    tally = kill_under_load(home, clock, kills=4, seed=1)
    assert (tally.lost, tally.doubled, tally.faults) == (0, 0, [])
    assert tally.streamed > tally.orders > 0


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's limits on another process")
def test_a_full_disk_refuses_writes_holds_bars_and_then_carries_on(at_rest, home, clock, ask):
    pushed, events = at_rest
    with serving(home) as process, Client.local(start=False) as client:
        live = client.create_run(LIVE).run_id
        client.place_order(live, BUY)
        room = resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        for write in (
            lambda: client.once("mine").place_order(pushed, BUY),
            lambda: client.push_bars(pushed, [bar(4, 80)]),
            lambda: client.create_run(LIVE),
            lambda: client.create_key("claude", "trade"),
            lambda: client.write_note({"text": "Lost?"}),
            lambda: client.save_template("mine", {"template": "ema_cross"}),
        ):
            with pytest.raises(Unavailable, match=r"could not be written.*free space"):
                write()
        clock.set(START + 3 * MINUTE_MS)
        until(lambda: any("free space" in feed.detail for feed in client.status().feeds))
        assert (client.events(pushed), client.run(pushed).position, client.run(live).bars_seen) == (events, 6, 0)

        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, room)
        assert client.once("mine").place_order(pushed, BUY).order_id == "ord_3"
        until(lambda: client.run(live).bars_seen == 3)
        assert [fill.time_ms for fill in client.fills(live)] == [START]
        assert (len(client.runs().runs), len(client.keys().keys), client.notes()) == (2, 1, [])
    assert ask("verify")["ok"]


@pytest.mark.parametrize("arguments", ["books", "backup copy", "export --out all.csv"])
def test_a_command_on_a_full_disk_says_so_and_leaves_no_half(at_rest, home, ask, tmp_path, arguments):
    command = ["sh", "-c", f'ulimit -f 0; exec "$0" -m sqtui {arguments}', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, "free space" in done.stderr, done.stderr.count("\n")) == (1, True, 1), done.stderr
    assert ([path.name for path in tmp_path.iterdir()], ask("verify")["events"]) == (["home"], 9)


def test_of_two_starts_at_once_one_serves_and_one_says_why_not(at_rest, home):
    run, events = at_rest
    with (
        subprocess.Popen(SERVE, stderr=subprocess.PIPE, text=True) as one,
        subprocess.Popen(SERVE, stderr=subprocess.PIPE, text=True) as other,
    ):
        try:
            until(lambda: (one.poll() or other.poll()) and home.address())
            loser = one if one.poll() else other
            assert "already running" in (words := loser.stderr.read()) and "`sqtui stop`" in words
            with Client.local(start=False) as client:
                assert client.events(run) == events
        finally:
            one.kill()
            other.kill()


def test_a_stale_lock_whose_port_and_pid_are_now_a_strangers_is_passed_over(at_rest, home, command, monkeypatch):
    run, events = at_rest
    with serving(home):
        address = home.address()
    port = int(address.url.rpartition(":")[2])
    with socket.create_server(("127.0.0.1", port)) as taken, subprocess.Popen("cat", stdin=subprocess.PIPE) as stranger:
        stale = address.model_copy(update={"pid": stranger.pid})
        home.publish(stale)
        assert "No sandbox was running" in command("stop")
        home.publish(stale)
        monkeypatch.setenv("SQTUI_PORT", str(port))
        with Client.local() as client:
            assert (client.events(run), client.url == address.url) == (events, False)
        taken.setblocking(False)
        with pytest.raises(BlockingIOError):  # so it was sent no key
            taken.accept()
        assert stranger.poll() is None


def test_a_sandbox_whose_lock_is_deleted_stops_before_a_second_can_write(at_rest, home):
    with serving(home) as process:
        (home.folder / "sandbox.lock").unlink()
        assert process.wait(20) == 1
    assert "sandbox.lock was removed" in home.log.read_text()


def test_a_clock_that_jumps_either_way_skips_no_bar_and_fills_on_no_past_one(home, clock, ask):
    with serving(home), Client.local(start=False) as client:
        run, later = client.create_run(LIVE).run_id, START + 2 * DAY_MS
        client.place_order(run, BUY)
        reach(client, run, clock, later)
        clock.set(START)
        assert client.place_order(run, BUY).earliest_fill_ms == later
        reach(client, run, clock, later + MINUTE_MS)
        assert [fill.time_ms for fill in client.fills(run)] == [START, later]
        bars = client.events(run, kinds=["bar"], limit=10_000)
        assert [each.time_ms for each in bars] == list(range(START, later + MINUTE_MS, MINUTE_MS))
    assert ask("verify")["ok"]


@pytest.mark.parametrize(("orders_after", "minutes"), [(0, [2]), (1, [1, 1])])
def test_what_was_sent_while_the_clock_ran_years_ahead_counts_once_it_is_put_back(live, orders_after, minutes):
    run = live.direct(symbol="SPY")
    markets.step(live, run, 1)
    live.alpaca.clock = ManualClock(live.clock.time_ms)
    live.clock.time_ms += 3_000 * DAY_MS
    resting = live.client.place_order(run, BUY | {"type": "limit", "limit": 50}).order_id
    live.client.place_order(run, BUY)
    live.clock.time_ms, live.alpaca.clock = live.alpaca.clock.time_ms, live.clock
    for _ in range(orders_after):
        live.client.place_order(run, BUY)
    markets.step(live, run, 4)
    assert [(fill.time_ms - START) // MINUTE_MS for fill in live.client.fills(run)] == minutes
    assert live.client.cancel_order(run, resting).effective_ms == START + 4 * MINUTE_MS
    assert "The clock has gone back from 2032" in markets.events_of(live, run, "feed")[-1]["message"]


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda path: overwrite(path, 0, b"\xff" * 100), "is damaged: file is not a database"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "is damaged: database disk image is malformed"),
        (lambda path: os.truncate(path, 0), "is damaged: it is empty"),
        (lambda path: overwrite(path, 4_096, b"\xff" * 4_096), "is damaged: database disk image is malformed"),
        (lambda path: tamper(path.parent, "PRAGMA user_version = 99"), "was written by a newer sqtui"),
    ],
    ids=["header", "cut short", "emptied", "a page", "newer"],
)
def test_a_damaged_or_newer_journal_is_refused_untouched_and_a_backup_mends_it(
    traded, home, ask, tmp_path, harm, words
):
    events, path = traded.client.events(traded.run), home.folder / "journal.db"
    ask("backup", tmp_path / "copy")
    traded.stop()
    harm(path)
    harmed = path.read_bytes()
    with pytest.raises(Refusal, match=f"{words}.*(sqtui restore|Upgrade)"):
        traded.start()
    assert (ask("verify", expect=1)["ok"], path.read_bytes()) == (False, harmed)
    aside = Path(ask("restore", tmp_path / "copy")["set_aside"])
    traded.start()
    assert (traded.client.events(traded.run), (aside / "journal.db").read_bytes()) == (events, harmed)


def test_a_command_passes_on_why_its_sandbox_could_not_start(at_rest, home, ask):
    overwrite(home.folder / "journal.db", 0, b"\xff" * 100)
    assert re.search(r"could not start.*is damaged.*sqtui restore", ask("books", expect=1)["error"])


def test_the_manuals_units_parse_and_run_commands_that_exist():
    units = {block[2]: block[3] for block in FENCED.finditer((ROOT / "docs/operations.md").read_text(encoding="utf-8"))}
    systemd = ConfigParser(interpolation=None)
    systemd.read_string(units["ini"])
    lines = [systemd["Service"][name].split() for name in ("ExecStartPre", "ExecStart")]
    for program, verb, *options in (*lines, plistlib.loads(units["xml"].encode())["ProgramArguments"]):
        assert program.endswith("/sqtui")
        typer.main.get_command(app).commands[verb].make_context(verb, options)


def test_a_full_log_is_rotated_and_three_are_kept(home):
    for ending in ("", ".1", ".2", ".3"):
        Path(f"{home.log}{ending}").write_text(f"was {ending}".ljust(MOST_BYTES))
    with serving(home):
        until(lambda: home.log.exists() and "listening" in home.log.read_text())
    logs = sorted(home.folder.glob("sandbox.log.*"))
    assert [path.read_text().strip() for path in logs] == ["was", "was .1", "was .2"]
    assert home.log.read_text().count("\n") == 1

"""`sqtui backup` and `sqtui restore`, and who may read the files."""

import json
import os
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from sqfeeds.errors import Unavailable
from sqtui import Client
from sqtui.home import SECRETS
from tests.app.desk import Served, bar
from tests.app.keeping.tampering import changed_checkpoint, changed_event, tamper
from tests.standins.hosted import Terse, hosting


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_a_backup_taken_under_load_is_whole_and_has_all_that_was_acknowledged(traded, ask, tmp_path):
    acknowledged, enough = [9], threading.Event()

    def trade():
        for minute in count(4):
            traded.client.place_order(traded.run, {"side": ("buy", "sell")[minute % 2], "qty": 1})
            acknowledged.append(traded.client.push_bars(traded.run, [bar(minute, 120)]).last_seq)
            if enough.is_set():
                return

    with ThreadPoolExecutor() as pool:
        trading = pool.submit(trade)
        try:
            for folder in (tmp_path / f"copy {number}" for number in range(5)):
                least = acknowledged[-1]
                ask("backup", folder)
                assert ask("verify", folder)["events"] >= least
        finally:
            enough.set()
        trading.result()


def test_restoring_brings_back_the_moment_and_sets_the_rest_aside(traded, ask, tmp_path):
    client, run = traded.client, traded.run
    key = client.create_key("claude", "read").key
    client.save_template("mine", {"template": "ema_cross", "params": {"fast": 7}})
    client.write_note({"text": "Keep me."})
    then = client.events(run), client.positions(run), client.metrics(run), client.notes()
    ask("backup", tmp_path / "copy")
    assert names_in(tmp_path / "copy") == ["journal.db", "templates/mine.json"]
    client.push_bars(run, [bar(4, 80)])
    client.delete_template("mine")
    traded.stop()

    aside = ask("restore", tmp_path / "copy")["set_aside"]
    assert ask("verify", aside)["events"] == 11
    traded.start()
    client = traded.client_with(key)
    assert (client.events(run), client.positions(run), client.metrics(run), traded.client.notes()) == then
    assert "mine" in [template.id for template in client.templates()]
    assert traded.client.push_bars(run, [bar(4, 130)]).equity * 10 == 102_056


def test_a_backup_with_secrets_moves_to_another_machine(live, ask, monkeypatch, tmp_path):
    run = live.direct(symbol="SPY")
    ask("backup", tmp_path / "bare")
    assert live.alpaca.secret.encode() not in b"".join(path.read_bytes() for path in (tmp_path / "bare").iterdir())
    ask("backup", tmp_path / "copy", "--with-secrets")
    live.stop()
    monkeypatch.setenv("SQTUI_HOME", str(tmp_path / "elsewhere"))
    assert ask("restore", tmp_path / "copy") == {"ok": True, "books": 1, "set_aside": None}
    moved = Served(tmp_path / "elsewhere", "live")
    try:
        assert moved.key == live.key
        assert moved.client.market_bars(run_id=run, count=3).bars[-1].close == 99.5
    finally:
        moved.stop()


def test_neither_overwrites_what_it_should_not(traded, ask, tmp_path):
    ask("backup", tmp_path / "copy")
    assert "exists already" in ask("backup", tmp_path / "copy", expect=1)["error"]
    traded.stop()
    assert "is the home folder itself" in ask("restore", traded.home, expect=1)["error"]
    tamper(tmp_path / "copy", changed_event(4, "price", "99"))
    assert "Nothing was restored" in ask("restore", tmp_path / "copy", expect=1)["error"]
    assert (list(traded.home.glob("replaced-*")), ask("verify")["events"]) == ([], 9)


def test_with_no_backup_the_sound_books_are_saved_from_a_damaged_one(traded, ask, tmp_path):
    sound = traded.direct(name="Sound")
    traded.stop()
    tamper(traded.home, changed_checkpoint("stop", 90, 91))
    traded.start()
    with pytest.raises(Unavailable, match=f"checkpoint of {traded.run} cannot be read.*`sqtui verify`"):
        traded.client.push_bars(traded.run, [bar(4, 90.5)])
    traded.stop()
    assert "No book has the id" in ask("backup", tmp_path / "copy", "--without", "Swing", expect=1)["error"]
    ask("backup", tmp_path / "copy", "--without", traded.run)
    ask("restore", tmp_path / "copy")
    traded.start()
    assert [run.run_id for run in traded.client.runs().runs] == [sound]


def test_only_the_owner_can_read_a_secret_whatever_the_umask(sqtui, command, stand_ins, tmp_path):
    def modes(folder):
        paths = [path for pattern in (*SECRETS, "journal.db*", "sandbox.log") for path in folder.glob(pattern)]
        return {path: stat.S_IMODE(path.stat().st_mode) for path in paths}

    home, alpaca = Path(os.environ["SQTUI_HOME"]), stand_ins.on_file_clock("alpaca", {})
    umask = os.umask(0)
    try:
        with Client.local() as client, hosting(Terse(), client.url) as host:
            client.connect("alpaca", alpaca.key, alpaca.secret)
            command("connect", "sonarquant", "--url", host.url, "--key", client.create_key("me", "read").key)
        Client.local(agent="claude").close()
        command("notify", "true")
        command("backup", tmp_path / "copy", "--with-secrets")
        command("export", "--out", tmp_path / "all.csv")
        assert "sqtui stop" in json.loads(command("restore", tmp_path / "copy", "--json", expect=1))["error"]
    finally:
        os.umask(umask)
    for folder, files in ((home, 9), (tmp_path / "copy", 6)):
        assert (set(modes(folder).values()), len(modes(folder))) == ({0o600}, files)
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert stat.S_IMODE((tmp_path / "all.csv").stat().st_mode) == 0o600

    # As after an archive was unpacked.
    command("stop")
    for path in modes(home):
        path.chmod(0o644)
    Client.local().close()
    assert set(modes(home).values()) == {0o600}

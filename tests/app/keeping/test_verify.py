"""`sqtui verify`, on sound journals and on ones with a single thing changed."""

import pytest

from tests.app.desk import bar
from tests.app.keeping.tampering import changed_checkpoint, changed_event, tamper


def test_a_sound_journal_passes_while_the_sandbox_runs_and_after(traded, command, ask):
    assert command("verify") == "Verified 1 book and 9 events: every figure agrees.\n"
    traded.client.control(traded.run, "stop")
    traded.stop()
    before = (traded.home / "journal.db").read_bytes()
    assert ask("verify") == {"ok": True, "books": 1, "events": 13, "faults": []}
    assert (traded.home / "journal.db").read_bytes() == before


def fault_after(sql, traded, ask, *, reseal):
    """Return the event and the message, having checked that the book is named and that another is not blamed."""
    traded.client.push_bars(traded.direct(name="Bystander"), [bar(0, 100)])
    traded.stop()
    tamper(traded.home, sql, reseal=reseal)
    reply = ask("verify", expect=1)
    (fault,) = reply["faults"]
    seq = fault["seq"]
    assert f"Swing ({traded.run}){f', event {seq}' if seq else ''}: " in reply["error"]
    assert "1 of 2 books passed" in reply["error"]
    return seq, fault["message"]


@pytest.mark.parametrize(
    ("sql", "seq", "words"),
    [
        (changed_event(4, "price", "101"), 4, "fee is recorded as 10, but comes to 10.1"),
        (changed_event(4, "stop", "91"), 4, "This fill has changed"),
        (changed_event(2, "rationale", "a lower low"), 2, "This order has changed"),
        ("UPDATE events SET high = high + 1 WHERE seq = 8", 8, "This bar has changed"),
        ("UPDATE events SET body = '{' WHERE seq = 7", 7, "cannot be read"),
        ("UPDATE events SET body = CAST(x'ff' AS TEXT) WHERE seq = 7", None, "text is garbled"),
        ("DELETE FROM events WHERE seq = 7", 7, "missing"),
        (changed_checkpoint("stop", 90, 91), None, "the checkpoint of rn_"),
    ],
)
def test_one_changed_value_is_found_and_placed(traded, ask, sql, seq, words):
    found_at, message = fault_after(sql, traded, ask, reseal=False)
    assert (found_at, words in message) == (seq, True), message


@pytest.mark.parametrize(
    ("sql", "seq", "words"),
    [
        (f"{changed_event(4, 'qty', '11')}; {changed_event(4, 'fee', '11')}", 4, "makes the equity 9989, but"),
        (changed_event(7, "trades[0].pnl", "32"), 7, "recorded as 32, but comes to 31.6"),
        (changed_event(7, "order_id", "ord_9"), 7, "no order that the book placed"),
        ("UPDATE events SET equity = equity + 1 WHERE seq = 8", 8, "The equity comes to 10115.6,"),
        ("UPDATE rollup SET equity = 1 WHERE book = 1", 9, "rollup"),
        (changed_checkpoint("cash", "9425.6", 0), 9, "gives cash as 0, but the events give 9425.6"),
        (changed_checkpoint("entry_price", 100, 99), 9, "gives lot_1 as 6 at 99 for 606, but"),
        ("DELETE FROM events WHERE seq = 9; DELETE FROM rollup WHERE book = 1", 8, "rollup"),
        ("UPDATE books SET finished = 1 WHERE id = 1", 9, "has not finished"),
    ],
)
def test_wrong_arithmetic_is_found_even_under_a_right_checksum(traded, ask, sql, seq, words):
    found_at, message = fault_after(sql, traded, ask, reseal=True)
    assert (found_at, words in message) == (seq, True), message


def test_a_folder_with_no_journal_is_not_given_one(ask, tmp_path):
    assert ask("verify", tmp_path, expect=1)["code"] == "no_journal"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("DELETE FROM tapes WHERE role = 'play'", "it plays"),
        ("UPDATE tapes SET close = 'x' WHERE role = 'play'", "it plays"),
        ("UPDATE tapes SET high = high + 1 WHERE role = 'warmup'", "it warmed on"),
    ],
)
def test_the_bars_of_an_open_replay_are_checked_too(traded, ask, sql, words):
    traded.direct(name="Replay", replay={"bars": [bar(minute, 100) for minute in range(9)], "warmup": 3})
    assert ask("verify")["ok"]
    traded.stop()
    tamper(traded.home, sql)
    (fault,) = ask("verify", expect=1)["faults"]
    assert (fault["book"], words in fault["message"]) == ("Replay", True)

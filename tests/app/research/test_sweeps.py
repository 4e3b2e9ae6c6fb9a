"""Sweeps through the command and the routes."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sqengine.sandbox import research
from sqengine.wire.research import Sweep
from sqfeeds.errors import Conflict, Forbidden, Invalid, NotFound
from sqfeeds.files.writing import write_bars
from tests.app.desk import bar, crossing
from tests.engine.walks import walk

SOURCE = {"strategy": "ema_cross", "data_source": "synthetic", "days": 12}
BARS = [bar(minute, 100 + minute % 7) for minute in range(50)]
ENDLESS = {"strategy": crossing(), "bars": BARS, "vary": {"/rules/*/when/value": "100:109.999:0.001"}}
ON_A_FILE = "sweep", "ema_cross", "--bars", "bars.csv", "--set", "timeframe=1D"


@pytest.fixture(autouse=True)
def bar_file(tmp_path, monkeypatch):
    monkeypatch.setenv("SQTUI_KERNEL", "python")
    monkeypatch.chdir(tmp_path)
    write_bars(walk(300, 1), tmp_path / "bars.csv")


def sweep_workers():
    niceness = min(os.nice(0) + research.SWEEP_NICENESS, 19)
    return [each for each in multiprocessing.active_children() if os.getpriority(os.PRIO_PROCESS, each.pid) == niceness]


def once(client, started, holds=lambda sweep: sweep.state != "running"):
    give_up = time.monotonic() + 60
    while not holds(sweep := client.sweep(started.sweep_id)):
        assert time.monotonic() < give_up, sweep
        time.sleep(0.02)
    return sweep


def test_the_command_prints_a_map_a_ranking_the_folds_and_a_verdict(command):
    asked = *ON_A_FILE, "--vary", "fast=5:15:5", "--vary", "slow=15,30", "--folds", 2
    result = Sweep.model_validate_json(command(*asked, "--json"))
    lines = [line.split() for line in command(*asked, "--top", 2).splitlines()]
    sharpes = {tuple(each.settings.values()): f"{each.metrics.sharpe:.2f}" for each in result.trials}
    at = lines.index(["15", "30"])
    assert lines[at + 1 : at + 4] == [
        ["5", sharpes[5, 15], sharpes[5, 30]],
        ["10", sharpes[10, 15], sharpes[10, 30]],
        ["15", sharpes[15, 30]],
    ]
    (fast, slow), best = next(iter(sharpes.items()))
    assert lines[at + 6][:4] == ["1", str(fast), str(slow), best]
    text = " ".join(word for line in lines for word in line)
    assert ("2024-04-11" in text, "Skipped 1 that cannot run" in text, result.verdict.words in text) == (True,) * 3
    alone = command("backtest", *ON_A_FILE[1:], f"--set=fast={fast}", f"--set=slow={slow}", "--json")
    assert json.loads(alone)["metrics"] == result.trials[0].metrics.model_dump(mode="json")


def test_a_map_too_wide_for_figures_is_drawn_in_shades(command):
    printed = command(*ON_A_FILE, "--vary", "fast=2:31", "--to", "2024-05-01")
    assert any(len(line.strip()) == 60 and set(line) <= set(" ·░▒▓█◆") for line in printed.splitlines()[:5])


def test_ctrl_c_prints_the_trials_that_finished():
    words = [Path(sys.executable).with_name("sqtui"), *ON_A_FILE, "--to=2024-02-01", "--vary=size_pct=1:100:0.1"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().endswith(" of 991 trials\n")
        process.send_signal(signal.SIGINT)
        printed, errors = process.communicate()
    assert (process.returncode, printed[:15], "Sharpe" in printed, "Traceback" in errors) == (
        130,
        "Cancelled after",
        True,
        False,
    )


def test_on_a_source_each_trial_has_the_window_and_the_warm_up_that_it_has_alone(pushed):
    client, vary = pushed.client, {"slow": [8, 30], "timeframe": "1h,4h", "/extended_hours": [False, True]}
    request = SOURCE | {"symbol": "SPY", "params": {"fast": 3}, "vary": vary}
    result = once(client, client.start_sweep(request))
    assert len(result.trials) == 8
    for trial in result.trials:
        extended, params = trial.settings.pop("/extended_hours"), {"fast": 3, **trial.settings}
        document = client.render_template("ema_cross", {"symbol": "SPY", "params": params}).strategy
        assert trial.metrics == client.backtest(SOURCE | {"strategy": document | {"extended_hours": extended}}).metrics
    failed = once(client, client.start_sweep(request | {"days": None}))
    assert (failed.state, "Give the days" in failed.note) == ("failed", True)
    with pytest.raises(Invalid, match="no knob 'fsat'"):
        client.start_sweep(SOURCE | {"vary": {"fsat": [1]}})
    sent = {"strategy": crossing(), "bars": [bar(minute, price) for minute, price in enumerate([90, 101, 102, 111])]}
    result = once(client, client.start_sweep(sent | {"vary": {"/rules/*/when/value": [105, 100]}, "rank_by": "return"}))
    assert result.trials[0].metrics == client.backtest(sent).metrics


def test_books_trade_on_while_a_sweep_runs_elsewhere_until_its_owner_cancels_it(pushed):
    owner, other, reader = pushed.agent("owner"), pushed.agent("other"), pushed.agent("reader", "read")
    started = owner.start_sweep(ENDLESS)
    once(owner, started, lambda sweep: sweep.done)
    run = pushed.direct()
    pushed.client.place_order(run, {"side": "buy", "qty": 1})
    pushed.client.push_bars(run, [bar(0, 100)])
    assert (len(pushed.client.fills(run)), reader.sweep(started.sweep_id).state) == (1, "running")
    assert sweep_workers()
    with pytest.raises(NotFound):
        other.cancel_sweep(started.sweep_id)
    with pytest.raises(Forbidden):
        reader.cancel_sweep(started.sweep_id)
    more = [owner.start_sweep(ENDLESS) for _ in range(3)]
    with pytest.raises(Conflict, match="4 sweeps running"):
        owner.start_sweep(ENDLESS)
    for each in (started, *more):
        owner.cancel_sweep(each.sweep_id)
    cancelled = once(owner, started)
    assert (cancelled.state, 0 < len(cancelled.trials) == cancelled.done < cancelled.total) == ("cancelled", True)


def test_a_killed_worker_fails_one_sweep_and_no_more(pushed):
    started = pushed.client.start_sweep(ENDLESS)
    once(pushed.client, started, lambda sweep: sweep.done)
    sweep_workers()[0].kill()
    assert "ended early" in once(pushed.client, started).note
    assert once(pushed.client, pushed.client.start_sweep(SOURCE | {"vary": {"fast": [5]}})).state == "done"

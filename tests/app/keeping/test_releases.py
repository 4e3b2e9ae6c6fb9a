"""The home folder of every release opens whole, and carries on as if it had never been stopped."""

import json
import tarfile
from contextlib import ExitStack

import pytest

from sqengine.version import __version__
from sqfeeds.times import MINUTE_MS
from tests.app.desk import Served
from tests.app.keeping.storing import RELEASES
from tests.feeds.listening import until

ARCHIVES = sorted(RELEASES.glob("*.tar.xz"))


def assert_holds(now, then, place):
    """A later release may add fields to a reply, reword its prose, and work a ratio out to another last digit."""
    if isinstance(then, dict):
        for name in then.keys() - {"english", "message", "truth"}:
            assert_holds(now[name], then[name], f"{place} {name}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{place} {index}")
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), place


def assert_answers(served, answers):
    for path, then in answers.items():
        assert_holds(served.http.get(f"/v1/{path}").json(), then, path)


def test_this_release_has_a_stored_home():
    assert RELEASES / f"{__version__}.tar.xz" in ARCHIVES, "run `python -m tests.app.keeping.storing`"


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_home_opens_whole_and_carries_on(archive, tmp_path, ask):
    with tarfile.open(archive) as stored:
        stored.extraction_filter = getattr(tarfile, "data_filter", None)
        stored.extractall(tmp_path)
    record = json.loads((tmp_path / "record.json").read_text())
    key = (tmp_path / "home" / "operator.key").read_text().strip()
    with ExitStack() as stack:
        served = Served(tmp_path / "home", "live", record["now_ms"])
        stack.callback(served.stop)
        client, agent = served.client, served.client_with(record["key"])
        runs = {run.name: run.run_id for run in client.runs(stopped=True).runs}
        assert (served.key, ask("verify")["books"]) == (key, len(runs))
        assert_answers(served, record["before"])
        assert agent.account().policy["budget"] == "500000"
        assert "alpaca" in [source.provider for source in client.sources().sources]
        assert "EMA(7)" in client.render_template("mine", {}).english

        for run, bars in record["bars"].items():
            client.push_bars(run, bars)
        assert_answers(served, record["after"])
        agent.next(runs["Replay"])
        assert (client.run(runs["Replay"]).bars_seen, client.run(runs["Replay"]).position) == (2, 1)
        served.clock.time_ms += 2 * MINUTE_MS
        until(lambda: client.run(runs["Made up"]).state == "paused" and not client.run(runs["Made up"]).position)
    assert ask("verify")["ok"]

"""Stores a home folder of this release for later ones to open: `python -m tests.app.keeping.storing`.

Beside the home's own files, the archive has what the sandbox answered when it was stopped, some further bars, and
what it answered once it had been given those without ever being stopped. Its keys open nothing but itself.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sqengine.strategy.templates import TEMPLATES
from sqengine.trading.views import bar_fields
from sqengine.version import __version__
from sqfeeds.clock import ManualClock
from sqfeeds.synthetic import synthetic_bars
from sqfeeds.times import DAY_MS, MINUTE_MS
from sqtui.backups import back_up
from sqtui.home import Home
from tests.app.desk import START, Served, bar, crossing
from tests.app.markets import fed_through, rising, step
from tests.feeds.listening import until
from tests.standins.alpaca import AlpacaStandIn

RELEASES = Path(__file__).with_name("releases")
FED, FURTHER = 240, 60


def furnish(served):
    """Make a book of every kind, and return the bars still to be pushed to each."""
    client, claude = served.client, served.client.create_key("claude", "trade").key
    agent = served.client_with(claude)
    client.revoke_key(client.create_key("gone", "read").id)
    client.set_policy("claude", {"budget": 500_000, "approval": 5_000, "guards": {"max_drawdown_pct": 50}})
    client.save_template("mine", {"template": "ema_cross", "params": {"fast": 7}})
    further = _rules_books(client) | _direct_book(served, agent)

    stopped = served.direct(name="Stopped", data_source="push")
    client.place_order(stopped, {"side": "sell", "qty": 3})
    client.push_bars(stopped, [bar(0, 100), bar(1, 95)])
    client.control(stopped, "stop")
    halted = served.direct(name="Halted", data_source="push", guards={"max_drawdown_pct": 5})
    client.place_order(halted, {"side": "buy", "qty": 90})
    client.push_bars(halted, [bar(0, 100), bar(1, 90), bar(2, 89)])
    tape = [bar(minute, 99 + minute % 4) for minute in range(12)]
    played = client.create_run({"mode": "rules", "strategy": crossing(), "play": {"bars": tape, "speed": 1_000}})
    until(lambda: client.run(played.run_id).ended)
    replay = served.direct(agent, name="Replay", replay={"bars": tape, "blind": True})
    agent.place_order(replay, {"side": "buy", "qty": 1})
    agent.next(replay)

    vendor, made_up = served.direct(symbol="SPY", name="Alpaca"), served.direct(name="Made up", data_source="synthetic")
    client.place_order(vendor, {"side": "buy", "qty": 10, "stop_loss": {"type": "trail_pct", "value": 5}})
    client.place_order(made_up, {"side": "buy", "qty": "0.01"})
    step(served, vendor, 3)
    fed_through(served, made_up, 2)
    served.clock.time_ms += 20_000
    client.control(made_up, "flatten")  # which waits for its bar
    return claude, further


def _rules_books(client):
    further = {}
    for name, template in TEMPLATES.items():
        symbol = template.usual_symbol
        bars = list(synthetic_bars(symbol, MINUTE_MS, START - 4 * DAY_MS, START))[: FED + FURTHER]
        params = {"timeframe": "1m"}
        if name == "scaled":
            price = bars[FED].close / 10**8
            params |= {"high": round(price * 1.01, 2), "low": round(price * 0.99, 2), "qty": 50, "delta": 0.2}
        strategy = client.render_template(name, {"symbol": symbol, "params": params}).strategy
        run = client.create_run({"mode": "rules", "strategy": strategy, "data_source": "push"}).run_id
        sent = [{"time_ms": each.time_ms, **bar_fields(each)} for each in bars]
        client.push_bars(run, sent[: FED - 5])
        client.push_bars(run, sent[FED - 5 : FED])  # so that some bars lie after the checkpoint
        further[run] = sent[FED:]
    return further


def _direct_book(served, agent):
    run = served.direct(agent, name="Swing", data_source="push")
    agent.push_bars(run, [bar(0, 100)])
    exits = {"stop_loss": {"type": "trail_pct", "value": 5}, "take_profit": {"type": "pct", "value": 50}}
    agent.place_order(run, {"side": "buy", "qty": 10, "rationale": "a higher low", "setup_tag": "pullback", **exits})
    agent.place_order(run, {"side": "buy", "qty": 5})
    agent.push_bars(run, [bar(1, 101)])
    agent.close_lot(run, "lot_2", {"qty": 2})
    agent.push_bars(run, [bar(2, 104)])
    agent.close_lot(run, "lot_2")
    agent.place_order(run, {"side": "buy", "qty": 2})
    agent.push_bars(run, [bar(3, 105)])
    agent.once("stored").place_order(run, {"side": "buy", "qty": 4, "type": "limit", "limit": 98})
    agent.place_order(run, {"side": "buy", "qty": 1, "type": "stop_limit", "stop": 110, "limit": 111})
    agent.place_order(run, {"side": "buy", "qty": 60, "rationale": "this one waits for approval"})
    trade = agent.round_trips()[0]
    agent.tag(trade.trade_id, ["early"])
    agent.write_note({"text": "Sold too early — again.", "kind": "review", "trade_id": trade.trade_id})
    return {run: [bar(4, "106/112/106/111"), bar(5, "108/108/97/99")]}


def answers(served, run_ids, *other_paths):
    parts = ("", "/positions", "/metrics", "/trades", "/equity?points=5", "/events?bars=false&limit=10000", "/triggers")
    paths = [*(f"runs/{run}{part}" for run in run_ids for part in parts), *other_paths]
    return {path: reply.json() for path in paths if (reply := served.http.get(f"/v1/{path}")).is_success}


def store(archive):
    with TemporaryDirectory() as folder, AlpacaStandIn({"SPY": rising()}, ManualClock(START)) as alpaca:
        os.environ.update(alpaca.environment)
        served, copy = Served(Path(folder) / "home", "live"), Path(folder) / "stored"
        try:
            alpaca.clock = served.clock
            served.client.connect("alpaca", alpaca.key, alpaca.secret)
            key, further = furnish(served)
            runs = [run.run_id for run in served.client.runs(stopped=True).runs]
            memory = (f"journal/{part}?agent=claude" for part in ("entries", "trades"))
            before = answers(served, runs, "keys", "approvals", *memory)
            back_up(Home(served.home), copy / "home", with_secrets=True)
            for run, bars in further.items():
                served.client.push_bars(run, bars)
            record = {"now_ms": served.clock.time_ms, "key": key, "before": before, "bars": further}
            (copy / "record.json").write_text(json.dumps(record | {"after": answers(served, further)}))
        finally:
            served.stop()
        shutil.make_archive(str(archive).removesuffix(".tar.xz"), "xztar", copy, owner="root", group="root")


if __name__ == "__main__":
    target = RELEASES / f"{__version__}.tar.xz"
    if target.exists():
        sys.exit(f"{target} exists. A released home is never made again: mend the code that cannot open it.")
    store(target)

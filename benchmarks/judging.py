"""Time a replay over HTTP, and check the leaderboard on hundreds of agents."""

import argparse
import time

from processes import fresh_home
from table import HEADING, show
from workloads import START_MS, median_ms

from sqengine import backtest
from sqengine.sandbox import open_sandbox
from sqengine.sandbox.access import OPERATOR
from sqengine.trading.views import bar_fields
from sqfeeds import Bars, read_bars
from sqfeeds.clock import ManualClock
from sqfeeds.synthetic import synthetic_bars
from sqfeeds.times import HOUR_MS
from sqtui import Client
from sqtui.home import Home
from tests.app import breakout
from tests.app.contestants import compete, random_window

AGENTS, SEERS = 400, 20


def replay(bars: Bars) -> None:
    agent = Client.local(agent="bench")
    run = agent.create_run({"mode": "direct", **breakout.BOOK, "replay": {"bars": list(map(bar_fields, bars))}}).run_id
    start = time.perf_counter()
    breakout.trade_to_the_end(agent, run)
    show(
        f"Replay of {len(bars):,} bars over HTTP, orders included",
        len(bars) / (time.perf_counter() - start),
        "bars a second",
        least=500,
    )
    expected = backtest({"name": "Rules", **breakout.BOOK, "rules": breakout.RULES}, bars)
    fills = breakout.terms(agent.events(run, kinds=["fill"], limit=10_000))
    assert fills == breakout.terms(event for event in expected.events if event.kind == "fill")
    show("Its fills, all equal to the same logic's as rules", len(fills), "fills")
    show("Its journal summary: the first time", median_ms(agent.summary, 1))
    show("Its journal summary: again", median_ms(agent.summary, 5))
    show("Its insights", median_ms(agent.insights, 5))


def leaderboard(home: Home) -> None:
    with open_sandbox(home.folder, ManualClock(START_MS), "no-feeds") as sandbox:
        for seed in range(AGENTS + SEERS):
            name, foresight = (f"random {seed}", 0) if seed < AGENTS else (f"seer {seed}", 0.5)
            compete(sandbox, name, random_window(seed), 10_000 + seed, foresight)
        start = time.perf_counter()
        standings = sandbox.leaderboard.read(OPERATOR, "cup").standings
        show(f"Leaderboard of {len(standings)} agents, the first time", 1000 * (time.perf_counter() - start))
        for kind, label in (("random", "Random agents"), ("seer", "Agents who foresee half their trades")):
            verdicts = [each.verdict for each in standings if each.agent.startswith(kind)]
            assert "too early" not in verdicts
            show(f"{label} called skilled, of {len(verdicts)}", 100 * verdicts.count("skilled") / len(verdicts), "%")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="Hourly BTC bars to replay, rather than synthetic ones.")
    parser.add_argument("--replay-only", action="store_true")
    options = parser.parse_args()
    print(HEADING)
    with fresh_home():
        made_up = synthetic_bars("BTC-USD", HOUR_MS, START_MS - 20_000 * HOUR_MS, START_MS)
        replay(read_bars(options.file) if options.file else made_up)
    if not options.replay_only:
        with fresh_home() as home:
            leaderboard(home)

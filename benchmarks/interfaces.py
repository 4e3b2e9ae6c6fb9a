"""Time the product through each of its doors: commands, HTTP and MCP, small and large."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import mcp
import numpy as np
from processes import SQTUI, fresh_home, no_cache, resident_mb
from table import HEADING, show
from workloads import (
    STRATEGIES,
    VARY,
    YEAR_OF_HOURS,
    YEAR_OF_MINUTES,
    Arrays,
    in_turns,
    median_ms,
    percentile,
    random_walk,
)

from sqfeeds.clock import FileClock
from sqfeeds.times import HOUR_MS, MINUTE_MS
from sqtui import Client, background
from sqtui.home import Home

_IMPORTS = "import httpx, typer; from pydantic import BaseModel"
DIRECT = {"mode": "direct", "symbol": "BTC-USD", "capital": 100_000, "data_source": "push"}


def timed(work: Callable[[], object]) -> float:
    return median_ms(work, 1)


def as_json(arrays: Arrays) -> list[dict[str, Any]]:
    return [
        dict(zip(Arrays._fields, row, strict=True)) for row in zip(*(each.tolist() for each in arrays), strict=True)
    ]


def as_csv(path: Path, arrays: Arrays) -> str:
    times = np.datetime_as_string(arrays.time_ms.astype("datetime64[ms]"), "s", "UTC").tolist()
    rows = zip(times, *(column.round(4).tolist() for column in arrays[1:]), strict=True)
    path.write_text("time,open,high,low,close,volume\n" + "\n".join(",".join(map(str, row)) for row in rows))
    return str(path)


def commands(home: Home) -> None:
    strategy, bars = (
        home.folder / "strategy.json",
        as_csv(home.folder / "bars.csv", random_walk(YEAR_OF_HOURS, 2, HOUR_MS)),
    )
    strategy.write_text(json.dumps(STRATEGIES["A"] | {"timeframe": "1h"}))
    ours = partial(_quietly, [SQTUI, "backtest", str(strategy), "--bars", bars])
    theirs = partial(_quietly, [sys.executable, str(Path(__file__).with_name("backtesting_script.py")), bars])
    what = f"`sqtui backtest`, {YEAR_OF_HOURS:,} bars in a CSV, whole process"
    our_ms, first_ms, their_ms = in_turns([ours, no_cache()(ours), theirs], 7)
    show(what, our_ms)
    show(f"{what}: time against backtesting.py's", our_ms / their_ms, "×", most=1)
    show(f"{what}: the same on first use", first_ms / their_ms, "×", most=1)
    as_csv(Path(bars), random_walk(YEAR_OF_MINUTES, 2))
    strategy.write_text(json.dumps(STRATEGIES["A"]))
    show(f"`sqtui backtest`, {YEAR_OF_MINUTES:,} bars in a CSV, whole process", median_ms(ours, 5))
    varied = [f"--vary={name}={','.join(map(str, values))}" for name, values in VARY.items()]
    sweep = partial(_quietly, [SQTUI, "sweep", str(strategy), "--bars", bars, *varied])
    show("`sqtui sweep`, 400 trials on those bars, whole process", median_ms(sweep, 3))
    show("`sqtui validate`, whole process", median_ms(lambda: _quietly([SQTUI, "validate", str(strategy)]), 5))
    show("`sqtui keys list`, starting the sandbox", timed(lambda: _quietly([SQTUI, "keys", "list"])))
    show("`sqtui keys list`, sandbox running", median_ms(lambda: _quietly([SQTUI, "keys", "list"]), 5))


def agents(home: Home) -> None:
    client = Client.local(agent="bench")
    run = client.create_run(DIRECT | {"data_source": "synthetic"}).run_id
    show(
        "Importing httpx, pydantic and typer alone", median_ms(partial(_quietly, [sys.executable, "-c", _IMPORTS]), 15)
    )
    for verb in ("buy 0.01 BTC-USD --sl pct:2", "positions", "account", f"eval rsi(14) BTC-USD --tf 1h --run {run}"):
        command = [SQTUI, "bot", *verb.split(), "--as", "bench", "--json"]
        show(
            f"`sqtui bot {verb.split()[0]}`, whole process",
            median_ms(partial(_quietly, command), 15) / 1000,
            "s",
            most=0.35,
        )
    for count in (100, 5_000):
        show(
            f"`GET /v1/market/bars`, {count:,} bars",
            median_ms(lambda c=count: client.market_bars(run_id=run, timeframe="15m", count=c), 5),
        )
    asyncio.run(_over_mcp(run))


async def _over_mcp(run: str) -> None:
    start = time.perf_counter()
    server = mcp.StdioServerParameters(command=SQTUI, args=["mcp", "--as", "bench"], env=dict(os.environ))
    async with mcp.Client(server) as session:
        await session.list_tools()
        show("MCP over stdio, from starting to the list of tools", 1000 * (time.perf_counter() - start))
        for tool, arguments in (("place_order", {"run_id": run, "side": "buy", "qty": "0.001"}), ("get_briefing", {})):
            times = []
            for _ in range(50):
                start = time.perf_counter()
                assert not (await session.call_tool(tool, arguments)).is_error
                times.append(1000 * (time.perf_counter() - start))
            show(f"MCP `{tool}`, median", statistics.median(times))


def orders(_: Home) -> None:
    client = Client.local(agent="bench")
    run, bars = client.create_run(DIRECT).run_id, iter(as_json(random_walk(2_000, 3)))

    def trade(when: str) -> None:
        acks, pushes = [], []
        for index, bar in enumerate(islice(bars, 1_000)):
            order = {"side": "sell" if index % 2 else "buy", "qty": 1, "rationale": "timing"}
            acks.append(timed(partial(client.place_order, run, order)))
            pushes.append(timed(partial(client.push_bars, run, [bar])))
        show(f"Order to durable acknowledgement{when}, median", statistics.median(acks))
        show(f"Order to durable acknowledgement{when}, 99th percentile", percentile(acks, 99), most=5)
        show(f"Push one bar that fills an order{when}, median", statistics.median(pushes))

    show("`GET /v1/status`, which does next to nothing", median_ms(client.status, 200))
    trade("")
    with _sweeping(client):
        trade(" during a sweep")


def year_old_book(home: Home) -> None:
    def size() -> int:
        background.stop(home)
        return (home.folder / "journal.db").stat().st_size

    Client.local()
    before, client, bars = size(), Client.local(), as_json(random_walk(YEAR_OF_MINUTES, 3))
    run = client.create_run(DIRECT).run_id
    client.place_order(run, {"side": "buy", "qty": 1})
    pushes = [timed(partial(client.push_bars, run, bars[at : at + 100_000])) for at in range(0, len(bars), 100_000)]
    show("Push 100,000 bars in one request", statistics.median(pushes[:-1]))
    for what, read in (("Metrics", client.metrics), ("Equity", client.equity)):
        show(f"{what} of a book with a year of minutes", median_ms(partial(read, run), 9))
    for count in (YEAR_OF_HOURS, 100_000, YEAR_OF_MINUTES):
        request = {"strategy": STRATEGIES["A"], "bars": bars[:count]}
        show(f"`POST /v1/backtest`, {count:,} bars in the body", median_ms(partial(client.backtest, request), 5))
    show("Journal on disk", (size() - before) / len(bars), "bytes a bar", most=100)


def many_books(home: Home, count: int = 1_000) -> None:
    client, clock = Client.local(), FileClock(home.folder / "clock")
    for index in range(count):
        client.create_run(
            {"mode": "rules", "strategy": STRATEGIES["B"], "data_source": "synthetic", "name": f"Book {index}"}
        )
    bar_events = (event for event in client.stream(after=client.runs().cursor) if event.kind == "bar")

    def next_minute() -> None:
        clock.set(clock.now_ms() + MINUTE_MS)
        list(islice(bar_events, count))

    what = f"One bar for each of {count:,} live books, on disk and streamed"
    show(what, median_ms(next_minute, 41), most=250)
    show(f"List {count:,} books", median_ms(client.runs, 5))
    show(f"The sandbox's memory with {count:,} books", resident_mb(home.address().pid), "MB", most=400)
    with _sweeping(client):
        show(f"{what}, during a sweep", median_ms(next_minute, 21), most=250)
    background.stop(home)
    show(f"Restart with {count:,} books, to the first list of them", timed(lambda: Client.local().runs()))


@contextmanager
def _sweeping(client: Client) -> Iterator[None]:
    """Keep every worker of the sandbox busy."""
    vary = {"/rules/*/when/period": "2:101", "/rules/*/when/slow": "102:201"}
    request = {"strategy": STRATEGIES["A"], "data_source": "synthetic", "days": 365, "vary": vary}
    sweep_id = client.start_sweep(request).sweep_id
    while (sweep := client.sweep(sweep_id)).state == "running" and not sweep.done:
        time.sleep(0.2)
    yield
    assert client.sweep(sweep_id).state == "running", client.sweep(sweep_id).note
    client.cancel_sweep(sweep_id)


def _quietly(command: list[str]) -> None:
    subprocess.run(command, check=True, capture_output=True)


if __name__ == "__main__":
    print(HEADING)
    for benchmark in (commands, agents, orders, year_old_book, many_books):
        if not sys.argv[1:] or benchmark.__name__ in sys.argv:
            with fresh_home() as home:
                benchmark(home)

"""Run many live books through a day of minutes, with agents and readers attached. Exits with 1 on a missed target."""

import argparse
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

from processes import SQTUI, fresh_home, resident_mb
from workloads import START_MS, median_ms

from sqengine.strategy.templates import TEMPLATES
from sqengine.wire.words import LAST
from sqfeeds.clock import FileClock
from sqfeeds.times import MINUTE_MS
from sqtui import Client
from sqtui.home import Home

MOST_MB = 400
MOST_GROWTH = 1.25  # from the second sixth of the run, when all is warm, to the last
PARTS = 6
SYMBOLS = ("BTC-USD", "ETH-USD", "SOL-USD", "LTC-USD", "ADA-USD")
AGENTS = 10
BARS, ORDER = "A bar for every book, streamed", "Order"


class Soak:
    def __init__(self, home: Home, books: int) -> None:
        self.clock, self.chance = FileClock(home.folder / "clock"), random.Random(0)
        self.times: defaultdict[str, list[float]] = defaultdict(list)
        self.operator = Client.local()
        self.agents = [self._agent(number) for number in range(AGENTS)]
        strategies = [
            self.operator.render_template(name, {"symbol": symbol, "params": {"timeframe": "1m"}}).strategy
            for name in sorted(TEMPLATES.keys() - {"scaled"})
            for symbol in SYMBOLS
        ]
        for number, strategy in enumerate(islice(cycle(strategies), books - AGENTS)):
            # Without guards, so that no book halts and makes the evening lighter than the morning.
            request = {"mode": "rules", "strategy": strategy | {"guards": {}}, "name": f"Book {number}"}
            self.operator.create_run(request | {"data_source": "synthetic"})
        listed = self.operator.runs()
        self.run_ids = [run.run_id for run in listed.runs]
        self.bars = (event for event in self.operator.stream(after=listed.cursor) if event.kind == "bar")
        self.stalled = self.operator.stream(after=0)  # a reader that stops reading must cost nothing
        next(self.stalled)

    def minute(self, number: int, pool: ThreadPoolExecutor) -> None:
        """The bars, the agents and the readers all start together, so each waits for the others as it might."""
        self.clock.set(START_MS + number * MINUTE_MS)
        others = [pool.submit(self._act, *agent, number) for agent in self.agents[number % 2 :: 2]]
        others.append(pool.submit(self._read, number))
        self._time(BARS, lambda: list(islice(self.bars, len(self.run_ids))))
        for other in others:
            other.result()

    def _agent(self, number: int) -> tuple[Client, str]:
        client, symbol = Client.local(agent=f"agent {number}"), SYMBOLS[number % len(SYMBOLS)]
        request = {"mode": "direct", "symbol": symbol, "capital": 100_000, "data_source": "synthetic"}
        return client, client.create_run(request).run_id

    def _act(self, client: Client, run: str, minute: int) -> None:
        order = {"side": "buy" if minute % 8 < 4 else "sell", "qty": "0.1"}
        self._time(ORDER, lambda: client.place_order(run, order | {"rationale": "to keep the sandbox busy"}))
        self._time("Briefing", client.briefing)

    def _read(self, minute: int) -> None:
        client, run = self.operator, self.chance.choice(self.run_ids)
        self._time(
            "One book's figures and journal",
            lambda: (client.metrics(run), client.equity(run), client.events(run, before=LAST, limit=100)),
        )
        if minute % 10 == 0:
            self._time("List of books", lambda: client.runs(day_start_ms=START_MS))
        if minute % 10 == 5:
            self._time("Portfolio", client.portfolio)

    def _time(self, what: str, work: Callable[[], object]) -> None:
        self.times[what].append(median_ms(work, 1))


def _cpu_seconds(pid: int) -> float:
    spelt = subprocess.run(["ps", "-o", "time=", "-p", str(pid)], check=True, capture_output=True, text=True).stdout
    return sum(float(part) * 60**place for place, part in enumerate(reversed(spelt.split(":"))))


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--books", type=int, default=1_000)
    parser.add_argument("--minutes", type=int, default=1_440)
    options = parser.parse_args()
    rows: defaultdict[str, list[float]] = defaultdict(list)
    with fresh_home() as home, ThreadPoolExecutor(AGENTS) as pool:
        soak, pid, length = Soak(home, options.books), home.address().pid, options.minutes // PARTS
        for part in range(PARTS):
            memory, began = [], _cpu_seconds(pid)
            for minute in range(part * length, (part + 1) * length):
                soak.minute(minute + 1, pool)
                memory.append(resident_mb(pid))
            for what, times in soak.times.items():
                rows[f"{what}, median ms"].append(statistics.median(times))
            rows["The sandbox's processor time, ms a minute"].append(1000 * (_cpu_seconds(pid) - began) / length)
            rows["Memory, most MB"].append(max(memory))
            soak.times.clear()
            print(f"{(part + 1) * length} minutes", *(f"{row[-1]:.0f}" for row in rows.values()), file=sys.stderr)
        print(f"| Up to minute | {' | '.join(f'{(part + 1) * length:,}' for part in range(PARTS))} |")
        print(f"|---|{'--:|' * PARTS}")
        for what, row in rows.items():
            print(f"| {what} | {' | '.join(f'{figure:,.0f}' for figure in row)} |", flush=True)
        is_verified = subprocess.run([SQTUI, "verify"]).returncode == 0
    grown = [what for what, row in rows.items() if row[-1] > MOST_GROWTH * row[1]]
    print(*(f"Grew: {what}" for what in grown), sep="\n")
    return is_verified and not grown and max(rows["Memory, most MB"]) < MOST_MB


if __name__ == "__main__":
    sys.exit(0 if main() else 1)

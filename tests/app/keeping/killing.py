"""Kills a loaded sandbox over and over, then holds its journal to everything that its callers were told."""

import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from typing import NamedTuple

import httpx
from httpx_sse import connect_sse

from sqengine.journal.snapshot import Snapshot
from sqengine.keeping.verifying import verify
from sqfeeds.times import MINUTE_MS
from sqtui import Client
from tests.app.desk import bar, crossing
from tests.app.keeping.serving import serving
from tests.feeds.listening import until

_LONGEST_LIFE_SECONDS = 0.4
_EARLY_SHARE = 0.2  # of kills, which fall while the sandbox is starting
_KILLS_A_VERIFY = 20


class Tally(NamedTuple):
    kills: int
    requests_cut_off: int
    answers_replayed: int  # to requests that were cut off after their commit
    orders: int
    streamed: int
    lost: int
    doubled: int
    faults: list[str]


class Load:
    """Agents that send each request until it is answered, a reader that resumes its stream, and a running clock."""

    def __init__(self, home, clock, client):
        self.home, self.clock, self.url = home, clock, client.url
        self.is_over = threading.Event()
        self.orders, self.bars, self.streamed, self.cut_off, self.replayed = [], [], [], [], []
        direct = {"mode": "direct", "symbol": "BTC-USD", "capital": 10**7}
        self.agents = [
            (client.create_run(direct | {"agent": name, "data_source": source}).run_id, source == "push", key.key)
            for name, source in (("ann", "push"), ("bob", "push"), ("cy", "synthetic"))
            for key in [client.create_key(name, "trade")]
        ]
        for template in ("ema_cross", "rsi_reversion"):
            quick = client.render_template(template, {"symbol": "BTC-USD", "params": {"timeframe": "1m"}})
            client.create_run({"mode": "rules", "strategy": quick.strategy, "data_source": "synthetic"})
        tape = [bar(minute, 99 + 3 * (minute % 2)) for minute in range(3_000)]
        client.create_run({"mode": "rules", "strategy": crossing(), "play": {"bars": tape, "speed": 50}})

    def trade(self, run, pushes, key):
        with _http(key) as http:
            for step in count():
                if self.is_over.wait(0 if pushes else 0.05):
                    return
                name = f"{run} {step}"
                order = {"side": ("buy", "sell")[step % 2], "qty": "0.01", "rationale": name}
                self.orders.append((run, self._send(http, f"runs/{run}/orders", order, name)["order_id"], name))
                if pushes:
                    sent = bar(step, 100 + step % 7)
                    assert self._send(http, f"runs/{run}/bars", sent, f"{name} bar")["accepted"] == 1
                    self.bars.append((run, sent["time_ms"]))

    def read(self, last_id):
        """`last_id` gives the event to stop at, once that is known."""
        with _http(self.home.operator_key()) as http:
            while (after := self.streamed[-1]["id"] if self.streamed else 0) != last_id():
                url = f"{self.url}/v1/alerts/stream?after={after}"
                with suppress(httpx.TransportError), connect_sse(http, "GET", url, timeout=0.5) as source:
                    self.streamed.extend(json.loads(frame.data) for frame in source.iter_sse() if frame.data)
                time.sleep(0.01)

    def keep_time(self):
        while not self.is_over.wait(0.05):
            self.clock.set(self.clock.now_ms() + MINUTE_MS)

    def _send(self, http, path, body, token):
        give_up = time.monotonic() + 120
        while time.monotonic() < give_up:
            try:
                reply = http.post(f"{self.url}/v1/{path}", json=body, headers={"idempotency-key": token})
            except httpx.ConnectError:
                pass
            except httpx.TransportError:
                self.cut_off.append(token)
            else:
                assert reply.is_success, reply.text
                self.replayed += [token] * ("idempotency-replayed" in reply.headers)
                return reply.json()
            time.sleep(0.02)
        raise TimeoutError(f"{token} was never answered")


def kill_under_load(home, clock, kills, seed):
    chance, faults, last_id = random.Random(seed), [], None
    began = time.monotonic()
    with serving(home), Client.local(start=False) as client:
        start_seconds = time.monotonic() - began
        load = Load(home, clock, client)
    with ThreadPoolExecutor(8) as pool:
        workers = [pool.submit(load.keep_time), *(pool.submit(load.trade, *agent) for agent in load.agents)]
        reader = pool.submit(load.read, lambda: last_id)
        try:
            for kill in range(1, kills + 1):
                is_early = chance.random() < _EARLY_SHARE
                with serving(home, wait=not is_early) as process:
                    if not is_early:
                        load.url, answered = home.address().url, len(load.orders)
                        until(lambda answered=answered: len(load.orders) > answered)
                    time.sleep(chance.uniform(0, start_seconds if is_early else _LONGEST_LIFE_SECONDS))
                    assert process.poll() is None, home.log.read_text()
                if kill % _KILLS_A_VERIFY == 0:
                    faults += _verified(home)
            with serving(home), Client.local(start=False) as client:
                load.url = client.url
                load.is_over.set()
                for worker in workers:
                    worker.result()
                journal = _settled_journal(client, clock)
                last_id = journal[-1]["id"]
                until(lambda: load.streamed[-1]["id"] >= last_id or reader.done())
        finally:
            load.is_over.set()
            last_id = load.streamed[-1]["id"] if load.streamed else 0
        reader.result()
    counts = kills, len(load.cut_off), len(load.replayed), len(load.orders), len(load.streamed)
    return Tally(*counts, *_lost_and_doubled(load, journal, clock.now_ms()), faults + _verified(home))


def _http(key):
    return httpx.Client(headers={"authorization": f"Bearer {key}"}, verify=False, trust_env=False, timeout=60)


def _verified(home):
    with closing(Snapshot(home.folder / "journal.db")) as journal:
        return list(map(str, verify(journal).faults))


def _settled_journal(client, clock):
    for run in client.runs().runs:
        if run.source == "play":
            client.control(run.run_id, "stop")
    until(lambda: {run.next_bar_ms for run in client.runs().runs} == {None, clock.now_ms()})
    journal = []
    while page := client.events(after=journal[-1]["id"] if journal else 0, limit=10_000):
        journal += [event.model_dump() for event in page]
    return journal


def _lost_and_doubled(load, journal, now_ms):
    """Each thing that a caller was told, and each minute of a live book, is in the journal once, and nothing else."""
    live = [event for event in journal if event["kind"] == "created" and event["source"] == "synthetic"]
    minutes = [(each["run_id"], time_ms) for each in live for time_ms in range(each["time_ms"], now_ms, MINUTE_MS)]
    fed = {run for run, _ in (*load.bars, *minutes)}
    told = Counter([*load.orders, *load.bars, *minutes, *(json.dumps(each, sort_keys=True) for each in load.streamed)])
    kept = Counter(json.dumps(event, sort_keys=True) for event in journal)
    for event in journal:
        if event["kind"] == "order" and "rationale" in event:
            kept[event["run_id"], event["order_id"], event["rationale"]] += 1
        elif event["kind"] == "bar" and event["run_id"] in fed:
            kept[event["run_id"], event["time_ms"]] += 1
    return (told - kept).total(), (kept - told).total()

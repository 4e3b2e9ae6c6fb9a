"""Sweeps on a real dask cluster of processes, on loopback."""

import json
import os
import signal
import socket

import pytest
from distributed import Client, LocalCluster

from sqengine import sweep
from sqengine.research.trials import Job
from sqfeeds.files.writing import write_bars
from tests.engine.walks import CROSSES, DAILY, walk

BARS = walk(120, 1)


def test_a_cluster_gives_what_one_process_does_even_if_a_worker_is_killed(command, tmp_path, monkeypatch):
    monkeypatch.setenv("SQTUI_KERNEL", "python")
    terms = {"vary": {**CROSSES, "size_pct": "20:100:20"}, "params": DAILY, "walk_forward": 2}
    alone, killed, shipped = sweep("ema_cross", BARS, **terms), [], []
    monkeypatch.setattr(Job, "__getnewargs__", lambda job: shipped.append(1) or tuple(job))
    places = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path), "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **places) as cluster, Client(cluster) as client:
        pids = list(client.run(os.getpid).values())

        def kill_one(so_far):
            if not killed:
                os.kill(pids[0], signal.SIGKILL)
                killed.append(so_far.done)

        assert sweep("ema_cross", BARS, cluster=client, progress=kill_one, **terms) == alone
        assert (killed[0] < alone.total / 2, len(shipped)) == (True, 1)

        client.wait_for_workers(2)
        write_bars(BARS, tmp_path / "bars.csv")
        asked = "sweep", "ema_cross", "--set=timeframe=1D", "--vary=fast=3:6", "--bars", tmp_path / "bars.csv", "--json"
        assert command(*asked, "--cluster", cluster.scheduler_address) == command(*asked)
        held = client.run(lambda dask_worker: list(dask_worker.plugins))
        assert not [name for names in held.values() for name in names if name.startswith("sqtui")]


@pytest.mark.parametrize(("address", "code"), [("tcp://127.0.0.1:{}", "unreachable"), ("nonsense://", "bad_url")])
def test_a_cluster_that_is_not_there_is_a_clear_error(command, monkeypatch, address, code):
    monkeypatch.setattr("sqengine.research.cluster._CONNECT_SECONDS", 0.2)
    asked = "sweep", "ema_cross", "--vary=fast=3:4", "--source=synthetic", "--days=3", "--json"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        refusal = command(*asked, "--cluster", address.format(closed.getsockname()[1]), expect=1)
    assert json.loads(refusal)["code"] == code

"""What `.ci/installs` asks of a fresh install, given a backtest's JSON, while `sqtui serve --no-feeds` starts."""

import json
import sys
import time
from importlib.metadata import metadata
from pathlib import Path

import httpx

import sqtui
from sqengine import backtest
from sqfeeds import read_bars
from sqtui.home import Home
from sqtui.settings import load_settings

assert Path(sqtui.__file__).is_relative_to(sys.prefix), sqtui.__file__
assert metadata("sqtui-sandbox")["License-Expression"] == "MIT"

home, deadline = Home(load_settings().home), time.monotonic() + 60
while not home.address():
    assert time.monotonic() < deadline, "the sandbox did not start"
    time.sleep(0.1)

with sqtui.Client.local(start=False) as client:
    # These are served from files that are not Python, and from the MCP SDK.
    for path in ("/demo", "/guide.md", "/llms.txt"):
        httpx.get(client.url + path, trust_env=False, timeout=60).raise_for_status()
    headers = {"authorization": f"Bearer {home.operator_key()}", "accept": "application/json, text/event-stream"}
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert (
        "place_order"
        in httpx.post(f"{client.url}/mcp", json=listing, headers=headers, trust_env=False, timeout=60).text
    )
    # The sandbox runs a backtest in a process of its own.
    assert client.backtest({"strategy": "ema_cross", "days": 10}).data.bars in (239, 240)
    strategy = client.render_template("ema_cross", {}).strategy

by_command = json.loads(Path(sys.argv[1]).read_text())["metrics"]
by_python = backtest(strategy, read_bars("btc.csv")).metrics.model_dump(mode="json")
assert by_command["trades"] > 0 and by_command["final_equity"] == by_python["final_equity"]
print(f"{by_command['trades']} trades, ending on {by_command['final_equity']}")

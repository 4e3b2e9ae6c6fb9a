import json

import pytest

from tests.app.desk import bar


@pytest.fixture
def ask(command):
    """Run a command with --json, and return its document."""
    return lambda *arguments, expect=0: json.loads(command(*arguments, "--json", expect=expect))


@pytest.fixture
def traded(pushed):
    """A book that pays 1% a fill. It buys 10 at 100 (event 4), sells 4 at 110 (event 7), and ends at 120."""
    pushed.run = pushed.direct(name="Swing", costs={"fee_bps": 100, "slippage_bps": 0})
    order = {"side": "buy", "qty": 10, "stop_loss": {"type": "price", "value": 90}, "rationale": "a higher low"}
    pushed.client.place_order(pushed.run, order)
    pushed.client.push_bars(pushed.run, [bar(0, 100)])
    pushed.client.place_order(pushed.run, {"side": "sell", "qty": 4})
    pushed.client.push_bars(pushed.run, [bar(1, 110), bar(2, 115), bar(3, 120)])
    return pushed

import os
import subprocess
import sys
from pathlib import Path

import pytest

from sqfeeds.bars import Bars
from sqfeeds.times import MINUTE_MS
from sqtui import background
from sqtui.home import Home
from tests.app.desk import START, Served
from tests.standins.alpaca import AlpacaStandIn


@pytest.fixture
def pushed(tmp_path):
    """A sandbox whose books take pushed bars."""
    served = Served(tmp_path / "home", "no-feeds")
    yield served
    served.stop()


@pytest.fixture
def unconnected(tmp_path):
    served = Served(tmp_path / "home", "live")
    yield served
    served.stop()


@pytest.fixture
def live(unconnected, monkeypatch):
    """A sandbox connected to a stand-in whose SPY opens at 100 at START, and one higher each minute."""
    minutes = range(-30, 300)
    opens = [100.0 + minute for minute in minutes]
    highs, lows, closes = ([price + change for price in opens] for change in (0.75, -0.5, 0.5))
    bars = Bars.from_arrays([START + minute * MINUTE_MS for minute in minutes], opens, highs, lows, closes, opens)
    with AlpacaStandIn({"SPY": bars}, unconnected.clock) as alpaca:
        for name, value in alpaca.environment.items():
            monkeypatch.setenv(name, value)
        unconnected.alpaca = alpaca
        unconnected.client.connect("alpaca", alpaca.key, alpaca.secret)
        yield unconnected
        unconnected.stop()


@pytest.fixture
def sqtui(tmp_path):
    """Run the command as a user would, and stop whatever sandbox it started."""

    def run(*arguments, expect=0, typed=""):
        command = [Path(sys.executable).with_name("sqtui"), *map(str, arguments)]
        done = subprocess.run(command, input=typed, capture_output=True, text=True, cwd=tmp_path, timeout=120)
        assert done.returncode == expect, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    yield run
    background.stop(Home(Path(os.environ["SQTUI_HOME"])))


@pytest.fixture
def anyio_backend():
    return "asyncio"

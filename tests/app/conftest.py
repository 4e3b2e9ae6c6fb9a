import os
import subprocess
import sys
from contextlib import ExitStack, chdir
from pathlib import Path

import pytest

from sqfeeds.clock import FileClock
from sqtui import background
from sqtui.home import Home
from tests.app.desk import START, Served
from tests.app.markets import rising
from tests.standins import STAND_INS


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


class StandIns:
    """Starts vendors' stand-ins, and points this process and its children at them."""

    def __init__(self, stack, monkeypatch, clock_file):
        self._stack, self._monkeypatch, self._clock_file = stack, monkeypatch, clock_file

    def start(self, provider, bars, clock):
        vendor = self._stack.enter_context(STAND_INS[provider](bars, clock))
        for name, value in vendor.environment.items():
            self._monkeypatch.setenv(name, value)
        return vendor

    def on_file_clock(self, provider, bars):
        clock = FileClock(self._clock_file)
        clock.set(START)
        self._monkeypatch.setenv("SQTUI_CLOCK_FILE", str(self._clock_file))
        return self.start(provider, bars, clock)


@pytest.fixture
def stand_ins(monkeypatch, tmp_path):
    with ExitStack() as stack:
        yield StandIns(stack, monkeypatch, tmp_path / "clock")


@pytest.fixture
def market(stand_ins, unconnected):
    """A live sandbox whose `connect(provider, bars)` starts a stand-in, connects its key, and returns it."""

    def connect(provider, bars, **settings):
        vendor = stand_ins.start(provider, bars, unconnected.clock)
        vars(vendor).update(settings)
        if vendor.key is None:
            unconnected.restart()  # a keyless feed opens with the sandbox, and reads its address then
        unconnected.client.connect(provider, vendor.key, vendor.secret)
        return vendor

    unconnected.connect = connect
    return unconnected


@pytest.fixture
def live(market):
    """A sandbox connected to a stand-in whose SPY opens at 100 at START, and one higher each minute."""
    market.alpaca = market.connect("alpaca", {"SPY": rising()})
    return market


@pytest.fixture
def sqtui(tmp_path, in_process):
    """Run the command as a user would, and stop whatever sandbox it started."""

    def run(*arguments, expect=0, typed=""):
        if arguments and arguments[0] in ("templates", "validate", "data"):  # which start nothing
            with chdir(tmp_path):
                return in_process(*arguments, expect=expect)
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

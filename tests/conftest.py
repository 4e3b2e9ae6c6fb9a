import gc
import os
import sys
from pathlib import Path
from subprocess import CompletedProcess

import pytest
from hypothesis import HealthCheck, settings

from sqengine.sandbox import research
from sqfeeds.vendors import VENDORS
from sqtui.cli import main
from tests.standins.web import Reply, WebServer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure():
    gc.set_threshold(50_000)  # as the command does; collecting took a tenth of the run


def pytest_collection_modifyitems(items):
    """The compiler takes longest, so it starts first."""
    items.sort(key=lambda item: item.path.name != "test_compiled.py")


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    """The folder of real bars and reference cases beside the checkout. Tests that need it skip without it."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("no ../shared folder")
    return folder


@pytest.fixture(scope="session")
def absent_vendor():
    """The address of a server that is down, for every vendor that a test has not stood in for."""
    with WebServer(lambda *_: Reply(503, "No stand-in runs here.")).running() as server:
        yield server.url


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path, absent_vendor):
    """Keep every test, and every process that it starts, away from the user's own sandbox, keys and network."""
    for name in list(os.environ):
        if name.startswith(("SQTUI_", "SONARQUANT_", "APCA_", "ALPACA_", "FINNHUB_", "TWELVE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SQTUI_HOME", str(tmp_path / "home"))
    for provider in VENDORS:
        for setting, scheme in (("DATA_URL", "http"), ("TRADING_URL", "http"), ("STREAM_URL", "ws")):
            monkeypatch.setenv(f"SQTUI_{provider.upper()}_{setting}", absent_vendor.replace("http", scheme))
    monkeypatch.setenv("SQTUI_PORT", "0")
    monkeypatch.setattr(research, "SWEEP_NICENESS", 1)  # the other tests leave no idle time
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "offline"))


@pytest.fixture
def in_process(monkeypatch, capsys):
    """Run the command in this process, which is quicker."""

    def run(*arguments, expect=0):
        monkeypatch.setattr(sys, "argv", ["sqtui", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert (ended.value.code or 0) == expect, printed
        return CompletedProcess(arguments, expect, *printed)

    return run


@pytest.fixture
def command(in_process):
    """The same, returning what it printed."""
    return lambda *arguments, expect=0: in_process(*arguments, expect=expect).stdout

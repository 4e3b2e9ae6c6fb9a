import pytest

from sqfeeds.clock import ManualClock
from tests.feeds.listening import Recorder
from tests.feeds.week import NOW, WEEK
from tests.standins.alpaca import AlpacaStandIn


@pytest.fixture
def heard():
    return Recorder()


@pytest.fixture
def clock():
    return ManualClock(NOW)


@pytest.fixture
def alpaca(clock, monkeypatch):
    """The stand-in, with every Alpaca address pointing at it."""
    with AlpacaStandIn(WEEK, clock) as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in

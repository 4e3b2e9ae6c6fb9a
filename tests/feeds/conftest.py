import pytest

from tests.feeds.listening import Recorder


@pytest.fixture
def heard():
    return Recorder()

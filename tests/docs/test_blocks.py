"""Every command and program in the manual, run against stand-ins for the vendors."""

import os
import signal
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from platformdirs import user_cache_path

from sqfeeds.clock import FileClock
from sqfeeds.synthetic import synthetic_bars
from sqfeeds.times import DAY_MS, MINUTE_MS
from sqtui import background
from sqtui.home import Home
from tests.docs.pages import PAGES, Block, blocks_in, blocks_of, name_of
from tests.docs.props import FILES, NOW, SCENES
from tests.docs.reader import Reader
from tests.standins import STAND_INS

PATIENCE_SECONDS = 300


@cache
def market():
    symbols = ("BTC-USD", "ETH-USD", "SPY")
    return {symbol: synthetic_bars(symbol, MINUTE_MS, NOW - 60 * DAY_MS, NOW + DAY_MS) for symbol in symbols}


@pytest.fixture
def reader(command, monkeypatch, tmp_path, absent_vendor):
    (folder := tmp_path / "folder").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(user_cache_path()))  # so that the compiled kernel is still found
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("SQTUI_CLOCK_FILE", str(tmp_path / "clock"))
    monkeypatch.setattr("sqtui.cli.hosted.SONARQUANT_URL", absent_vendor)
    (clock := FileClock(tmp_path / "clock")).set(NOW)
    with ExitStack() as stack:
        vendors = {name: stack.enter_context(kind(market(), clock)) for name, kind in STAND_INS.items()}
        for vendor in vendors.values():
            for setting in (vendor.environment | vendor.key_variables).items():
                monkeypatch.setenv(*setting)
        stack.callback(background.stop, Home(Path(os.environ["SQTUI_HOME"])))
        usual = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("It never ends."))
        stack.callback(signal.signal, signal.SIGALRM, usual)
        stack.callback(signal.alarm, 0)
        signal.alarm(PATIENCE_SECONDS)
        yield Reader(command, monkeypatch, stack, vendors)


@pytest.mark.parametrize("page", filter(blocks_of, PAGES), ids=name_of)
def test_a_page_can_be_followed_from_top_to_bottom(page, reader):
    for block in blocks_of(page):
        try:
            reader.follow(block)
        except BaseException as failure:
            failure.add_note(f"In the block at {block.place}:\n{block.text}")
            raise


def test_every_prop_is_still_wanted():
    text = "".join(block.text for page in PAGES for block in blocks_of(page))
    assert [name for name in (*FILES, *SCENES) if name not in text] == []


def test_a_wrong_block_of_any_language_fails(reader):
    reader.follow(Block("", "console", "$ sqtui --version | cut -c-5\nsq…i\n"))
    for language, text in [
        ("sh", "sqtui templates --no-such-flag\n"),
        ("sh", "no-such-program | cat\n"),
        ("console", "$ sqtui --version\nsqtui 0\n"),
        ("python", "from sqfeeds import nothing\n"),
    ]:
        with pytest.raises((AssertionError, ImportError)):
            reader.follow(Block("", language, text))


def test_only_a_mark_with_a_reason_keeps_a_block_from_being_run():
    block = "```sh\nsqtui serve\nsqtui status\n```\n"
    assert blocks_in(f"<!-- not run: it never ends -->\n{block}") == []
    assert blocks_in(f'<!-- not run "sqtui serve": it never ends -->\n{block}') == [Block(":2", "sh", "sqtui status\n")]
    for text in (
        f"<!-- not run -->\n{block}",
        f"<!-- not run: it never ends -->\n\n{block}",
        f'<!-- not run "sqtui stop": it is not there -->\n{block}',
        block.replace("sh", ""),
        block.replace("sh", "zsh"),
    ):
        with pytest.raises(AssertionError):
            blocks_in(text)

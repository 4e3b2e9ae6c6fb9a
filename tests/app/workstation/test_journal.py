"""Moving about a long journal."""

import pytest

from sqtui.ui.panes.journal.view import JournalView
from sqtui.wording import local_time
from tests.app.desk import START, bar, crossing
from tests.app.screen import workstation

pytestmark = pytest.mark.anyio


def held(screen):
    return [event.seq for event in screen.app.screen.query_one(JournalView).items]


async def test_it_pages_both_ways_with_none_missed_and_returns_to_the_tail(pushed):
    client, run = pushed.client, pushed.direct()
    client.push_bars(run, [bar(minute, 1000 + minute) for minute in range(900)])
    async with workstation(client, size=(100, 100)) as screen:
        await screen.press("3", "v")
        await screen.shows("C 1,899.00", "following")
        for key, arrived in (("pageup", lambda: held(screen)[0] < 200), ("pagedown", lambda: held(screen)[-1] == 901)):
            for _ in range(100):
                if not arrived():
                    await screen.press(key)
            assert arrived()
            assert held(screen) == list(range(held(screen)[0], held(screen)[-1] + 1))
            assert len(held(screen)) <= 600
        await screen.opens("home", "created")
        client.push_bars(run, [bar(900, 5)])
        await screen.shows("more below", "created")
        await screen.press("end")
        await screen.shows("C 1,899.00", "C 5.00", "following")
        assert screen.text().count("C 5.00") == 1
        await screen.opens("g", "Go to a time")
        await screen.fill_in("Time", "noon")
        await screen.opens("enter", "is not a time")
        await screen.fill_in("Time", local_time(START + 300 * 60_000, "%H:%M"))
        await screen.opens("enter", "C 1,300.00")
        await screen.press("y")
        assert screen.app.clipboard.endswith("C 1,300.00")


async def test_it_is_searched_and_narrowed_and_a_rules_fill_shows_what_fired_it(pushed):
    client, mine = pushed.client, pushed.direct(name="Mine")
    for reason in ("Earnings beat", "a hunch"):
        client.place_order(mine, {"side": "buy", "qty": 1, "rationale": reason})
    rules = client.create_run({"mode": "rules", "strategy": crossing(costs={"slippage_bps": 0})}).run_id
    client.push_bars(rules, [bar(minute, price) for minute, price in enumerate((99, 101, 102, 98, 97))])
    async with workstation(client) as screen:
        await screen.shows("a hunch")
        await screen.press("3", "slash")
        await screen.type("earnings")
        await screen.drops("a hunch")
        await screen.shows("Earnings beat")
        await screen.press("escape")
        await screen.opens("f", "Show in the journal")
        await screen.type("fills")
        await screen.press("enter")
        await screen.drops("Earnings beat")
        await screen.shows("sold 10 at 97.00")
        await screen.press("enter")
        await screen.shows("Receipt · Crossing", "“broke out”", "bought 10 at 102.00", "rule out")


@pytest.mark.parametrize("size", [(80, 24), (160, 44)])
async def test_outside_text_is_shown_as_text_everywhere(pushed, size):
    name = "[/x][b]日本🚀\x1b[2J" + "n" * 100
    why = "[red]sold [/lot] \x1b]0;x\x07 日本 🚀 [@click=app.quit]" + "very " * 2_000
    run = pushed.direct(name=name)
    pushed.client.place_order(run, {"side": "buy", "qty": 1, "rationale": why, "setup_tag": "[/tag]"})
    pushed.client.push_bars(run, [bar(0, 100), bar(1, 101)])
    shown_name, shown_why = "[/x][b]日本🚀", "[red]sold [/lot] �]0;x� 日本 🚀"
    async with workstation(pushed.client, size=size) as screen:
        await screen.shows(shown_name, "long 1 at")
        steps = [
            *((key, title, shown_name) for key, title in (("o", "Order ·"), ("m", "Exits ·"), ("k", "Close a lot"))),
            *((key, title, shown_name) for key, title in (("e", "Rename ·"), ("S", "y Stop"), ("2", "Equity ·"))),
            ("enter", "Trades ·", shown_why),
            ("p", ": done.", shown_name),
        ]
        for key, *wanted in steps:
            await screen.press(key)
            await screen.shows(*wanted)
            assert not {"\x1b", "\x07"} & set(screen.text())
            await screen.press("escape")
        await screen.opens("3", shown_why)
        await screen.shows("paused", pane="journal")
        await screen.press("up", "up", "up", "enter")
        await screen.shows("Receipt ·", shown_why)
        await screen.press("y")
        assert "\x1b" not in screen.app.clipboard
        await screen.keeps_pressing("end", "setup [/tag]")  # the rest of the receipt may still be on its way

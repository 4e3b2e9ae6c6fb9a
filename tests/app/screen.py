"""Driving the workstation by its keys, and reading what it shows."""

import asyncio
import time
from contextlib import asynccontextmanager, contextmanager
from multiprocessing import resource_tracker

from textual.events import Key

from sqtui import Client
from sqtui.demo.stage import open_demo
from sqtui.home import Home
from sqtui.server.process import serving_in_thread
from sqtui.ui.app import Workstation
from sqtui.ui.seat import Seat


class Screen:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        """Pilot's own `press` waits for the whole process to be idle, which one with a sandbox in it seldom is."""
        for key in keys:
            self.app.post_message(Key(key, key if len(key) == 1 else None))
            for _ in range(2):
                await self.pilot.pause(0.005)

    def text(self, pane=None):
        """Return the lines on the screen, or in one pane of it."""
        region = self.app.screen.query_one(f"#{pane}").region if pane else self.app.screen.region
        strips = self.app.screen._compositor.render_strips()[region.y : region.bottom]
        return "\n".join(strip.crop(region.x, region.right).text for strip in strips)

    async def shows(self, *phrases, pane=None):
        await self._until(lambda: all(map(self.text(pane).__contains__, phrases)), phrases)

    async def drops(self, phrase, pane=None):
        await self._until(lambda: phrase not in self.text(pane), f"no {phrase}")

    async def type(self, text):
        for character in text:
            self.app.post_message(Key(character, character))
        await self.press("shift")

    async def fill_in(self, label, value):
        """Tab to a field of a form, and type its value or turn to it."""
        await self._until(lambda: self.app.focused, "a field")
        for _ in range(30):
            if getattr(field := self.app.focused.parent, "label", None) == label:
                break
            await self.press("tab")
        if field.knob.choices:
            for _ in range(30):
                if field.value != value:
                    await self.press("right")
        else:
            await self.press("ctrl+shift+a", "backspace")
            await self.type(value)
        assert (field.label, field.value) == (label, value)

    async def opens(self, key, title):
        await self.press(key)
        await self.shows(title)

    async def keeps_pressing(self, key, phrase):
        await self._until(lambda: phrase in self.text() or not self.app.post_message(Key(key, None)), phrase)

    async def settles(self):
        """Return the screen's text once it has stopped changing."""
        seen = [self.text()]
        while len(seen) < 8 or len(set(seen[-8:])) > 1:
            await asyncio.sleep(0.05)
            seen.append(self.text())
        return seen[-1]

    async def _until(self, holds, wanted):
        give_up = time.monotonic() + 30
        while not holds():
            assert time.monotonic() < give_up, f"wanted {wanted} in\n{self.text()}"
            await asyncio.sleep(0.05)


@asynccontextmanager
async def workstation(client, restart=None, size=(160, 44), **seat):
    # A sandbox in this process needs the tracker for backtests, and it cannot start once Textual has taken stderr.
    resource_tracker.ensure_running()
    async with Workstation(Seat(client, restart, **seat)).run_test(size=size, notifications=True) as pilot:
        await pilot.pause(0.01)
        yield Screen(pilot)


def as_local(served):
    """What makes the workstation treat a test's sandbox as the one on this machine."""

    def rejoin(*, start):
        if start:
            served.start()
        return Client(served.url, served.key)

    return Client(served.url, served.key), rejoin


@contextmanager
def still_demo(folder):
    """Yield a client of the demo's sandbox, with its clock paused."""
    with (
        open_demo(folder, paused=True) as (sandbox, timekeeper),
        serving_in_thread(sandbox, timekeeper) as url,
        Client(url, Home(folder).operator_key()) as client,
    ):
        yield client

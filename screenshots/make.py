"""Take the docs' screenshots from the real workstation, over the demo's sandbox with its clock paused."""

import asyncio
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqtui import Client
from tests.app.desk import Served
from tests.app.screen import as_local, still_demo, workstation


class Shot(NamedTuple):
    name: str
    size: tuple[int, int]
    steps: list[str | tuple[str, str]]  # a key, or a field's label and value
    theme: str = "sqtui-dark"


_TWO_BACKTESTS: list[str | tuple[str, str]] = ["4", "ctrl+t", "escape", ("Fast", "10"), "ctrl+t"]
# What shows once a slow step is done.
_SLOW: dict[object, str] = {"ctrl+t": "closed trade", ("sweep", "enter"): "beats luck"}
FIRST_RUN = [Shot("first-run", (120, 34), []), Shot("sources", (80, 24), ["d"])]
DEMO = [
    Shot("workstation", (170, 44), ["down", "down", "j"]),
    Shot("ladder", (170, 44), ["end", "up", "c"], "sqtui-light"),
    Shot("decision", (100, 28), ["s", "enter", "enter"]),
    Shot("ticket", (80, 24), ["end", "o", ("Size", "risk 0.5%"), ("Stop", "2 atr"), ("Target", "2R")]),
    Shot("approval", (100, 26), ["A"]),
    Shot("insights", (110, 38), ["down"] * 4 + ["I"]),
    Shot("leaderboard", (100, 24), ["L"]),
    Shot("backtest", (150, 40), _TWO_BACKTESTS),
    Shot("sweep", (160, 40), ["4", ("Days", "365"), "f5", ("Walk forward", "yes"), "enter"]),
    Shot("comparison", (120, 32), [*_TWO_BACKTESTS, "ctrl+l"]),
]


async def take(shot: Shot, client: Client, rejoin: object = None) -> None:
    async with workstation(client, rejoin, shot.size) as screen:
        screen.app.theme = shot.theme
        for step in shot.steps:
            await screen.settles()
            await (screen.press(step) if isinstance(step, str) else screen.fill_in(*step))
            if slow := _SLOW.get((shot.name, step)) or _SLOW.get(step):
                await screen.shows(slow)
        await screen.settles()
        picture = screen.app.export_screenshot(title="sqtui", simplify=True)
        Path(__file__).with_name(f"{shot.name}.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    os.environ.update(TZ="UTC", SQTUI_KERNEL="python")  # the sweep would otherwise wait for the compiler
    time.tzset()
    with TemporaryDirectory() as folder:
        empty = Served(Path(folder) / "empty", "no-feeds")
        for each in FIRST_RUN:
            asyncio.run(take(each, *as_local(empty)))
        empty.stop()
        with still_demo(Path(folder)) as demo:
            for each in DEMO:
                asyncio.run(take(each, demo))

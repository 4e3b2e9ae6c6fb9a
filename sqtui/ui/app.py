"""The application, which only wires the parts together."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from textual.app import App, SystemCommand
from textual.screen import Screen

from sqtui.client import Client
from sqtui.ui.actions import ACTIONS
from sqtui.ui.desk import Desk
from sqtui.ui.ink import THEMES
from sqtui.ui.link import Rejoin


class Workstation(App[None]):
    """`rejoin` is given for the local sandbox, and is None for any other."""

    TITLE = "sqtui"
    CSS_PATH = "workstation.tcss"

    def __init__(self, client: Client, rejoin: Rejoin | None = None) -> None:
        super().__init__()
        self._desk_of = partial(Desk, client, rejoin)
        self.animation_level = "none"
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = THEMES[0].name

    def on_mount(self) -> None:
        self.push_screen(self._desk_of())

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, Desk):
            for index, action in enumerate(ACTIONS):
                yield SystemCommand(action.label, action.help, partial(screen.action_act, index))
        yield SystemCommand("Theme", "Change the colours", self.action_change_theme)

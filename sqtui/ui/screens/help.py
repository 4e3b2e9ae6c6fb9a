"""Every key, from the table of actions."""

from typing import ClassVar

from rich.table import Table
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from sqtui.ui.actions import ACTIONS
from sqtui.ui.ink import Ink


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,q,question_mark", "dismiss")]

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        table.add_column(style=Ink.of(self.app).accent, justify="right")
        for action in ACTIONS:
            table.add_row(self.app.get_key_display(Binding(action.key, "")), action.help)
        table.add_row("^p", "Search these commands, or change the theme")
        with VerticalScroll(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = "Keys", "esc Close"
            yield Static(table)

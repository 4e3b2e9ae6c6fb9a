"""The pane's top line: the template's name, which opens the chooser, and buttons for the mouse."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Static

from sqtui.ui.messages import Do

# Each button's action, label, and when it shows.
_BUTTONS = [
    ("clone", "c Clone", "for-book"),
    ("show_form", "f Form", "for-book"),
    ("backtest", "^t Backtest", "for-form if-roomy"),
    ("start", "^s Start", "for-form if-roomy acts"),
    ("sweep", "f5 Sweep", "for-form if-wide acts"),
    ("compare", "^l Compare", "for-form if-wide"),
    ("edit", "f2 JSON", "if-wide"),
    ("save", "f3 Save", "if-wide acts"),
    ("export", "f4 Export", "if-wide"),
    ("more", "⋯", ""),
]


class Chooser(Horizontal, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,slash", "ask", show=False),
        Binding("down", "app.focus_next", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._subject = Static("Loading…", id="subject")

    def compose(self) -> ComposeResult:
        yield self._subject
        yield Static("▼", id="arrow")

    def show(self, subject: str) -> None:
        self._subject.update(Text(subject))

    def action_ask(self) -> None:
        self.post_message(Do("choose"))

    def on_click(self) -> None:
        self.action_ask()


class Toolbar(Horizontal):
    def __init__(self, read_only: bool) -> None:
        super().__init__(classes="buttons")
        self.chooser, self._read_only = Chooser(), read_only

    def compose(self) -> ComposeResult:
        yield self.chooser
        for action, label, classes in _BUTTONS:
            if not (self._read_only and "acts" in classes):
                button = Button(
                    label,
                    "primary" if action in ("start", "clone") else "default",
                    name=action,
                    classes=classes,
                    compact=True,
                )
                button.can_focus = False  # each has a key, so Tab goes straight to the fields
                yield button

    def on_button_pressed(self, press: Button.Pressed) -> None:
        self.post_message(Do(press.button.name or ""))

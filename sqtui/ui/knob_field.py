"""One labelled field of a generated form."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.events import Key, Mount
from textual.widgets import Input, Label, Select

from sqengine.wire.replies import Knob
from sqtui.wording import printable

_LONGEST_TEXT = 2_000


class _Choice(Select[str], inherit_bindings=False):
    """It leaves up and down to the form, and turns through its choices with left, right or their first letters."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.submit", show=False),  # where the screen is a dialog that can be sent
        Binding("enter,space", "show_overlay", show=False),
        Binding("left", "turn(-1)", show=False),
        Binding("right", "turn(1)", show=False),
    ]

    def __init__(self, choices: list[str], chosen: str) -> None:
        super().__init__(_options(choices), value=chosen, allow_blank=False, compact=True)
        self.choices = choices

    def on_mount(self, event: Mount) -> None:
        """One that is removed as it arrives gets no children, and Select's own handler would fail to find them."""
        if not self.children:
            event.prevent_default()

    def check_consume_key(self, key: str, character: str | None) -> bool:
        """What is typed in a form is never a command for the desk."""
        return character is not None and character.isalnum()

    def on_key(self, key: Key) -> None:
        if key.character and self.check_consume_key(key.key, key.character):
            key.stop()
            after = self.choices.index(str(self.value)) + 1
            starting = (
                each for each in self.choices[after:] + self.choices if each[0].lower() == key.character.lower()
            )
            self.value = next(starting, self.value)

    def action_turn(self, step: int) -> None:
        self.value = self.choices[(self.choices.index(str(self.value)) + step) % len(self.choices)]


class KnobField(Horizontal):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
    ]

    def __init__(self, knob: Knob, *, secret: bool = False, placeholder: str = "") -> None:
        super().__init__(name=knob.name)
        self.knob = knob
        default = self._suggested = knob.default_text
        self._entry: Input | _Choice = (
            _Choice(knob.choices, default)
            if default in knob.choices
            else Input(default, placeholder, compact=True, password=secret, max_length=_LONGEST_TEXT)
        )

    def compose(self) -> ComposeResult:
        yield Label(Text(self.label))
        yield self._entry

    @property
    def label(self) -> str:
        return printable(self.knob.label or self.knob.name, 30)

    @property
    def value(self) -> str:
        # A choice has no value until it is mounted.
        return self._entry.value.strip() if isinstance(self._entry.value, str) else self._suggested

    @value.setter
    def value(self, value: str) -> None:
        if isinstance(self._entry, _Choice) and value not in self._entry.choices:
            self.offer([*self._entry.choices, value], value)
        self._entry.value = value

    @property
    def help(self) -> str:
        bounds = f" From {self.knob.span}." if self.knob.span else ""
        return printable(f"{self.label.strip()}: {self.knob.help}{bounds}")

    def suggest(self, value: str) -> None:
        """Show another default, unless the user has typed their own value."""
        if isinstance(self._entry, Input) and self._entry.value == self._suggested:
            self._entry.value = value
        self._suggested = value

    def offer(self, choices: list[str], chosen: str) -> None:
        if isinstance(self._entry, _Choice):
            self._entry.choices = choices
            self._entry.set_options(_options(choices))
            self._entry.value = chosen

    def take_focus(self) -> None:
        # At once, so that what is typed right after an arrow lands here.
        self.screen.set_focus(self._entry)

    def action_move(self, step: int) -> None:
        """Go up or down a column of fields, on to the next column, and past the last field out of the form."""
        shown = [field for field in self.screen.query(KnobField) if field.parent is self.parent and field.display]
        shown.sort(key=lambda field: field.virtual_region.offset)
        if 0 <= (index := shown.index(self) + step) < len(shown):
            shown[index].take_focus()
            return
        while (focused := self.screen.focus_next() if step > 0 else self.screen.focus_previous()) is not self._entry:
            if focused is None or focused.parent not in shown:
                return


def _options(choices: list[str]) -> list[tuple[Text, str]]:
    return [(Text(printable(choice, 40)), choice) for choice in choices]

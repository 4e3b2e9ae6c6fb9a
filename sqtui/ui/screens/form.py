"""A dialog of labelled fields, which sends one request and stays open until that has succeeded."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.events import DescendantFocus
from textual.widgets import Button, Input, Select, Static

from sqengine.strategy.findings import Finding, InvalidForm
from sqengine.wire.replies import Knob
from sqfeeds.errors import Invalid, Refusal
from sqtui.ui.actions import TAB_KEYS
from sqtui.ui.errands import Errand
from sqtui.ui.ink import Ink
from sqtui.ui.knob_field import KnobField
from sqtui.ui.screens.modal import Modal
from sqtui.wording import printable, printable_lines

T = TypeVar("T")
Values = dict[str, str]


class FormDialog(Modal[T | None], Generic[T]):
    """Dismisses with what `send` returns, or None. `send` and `preview` run off the screen's thread."""

    AUTO_FOCUS = "KnobField > Input, KnobField > Select, Button"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Cancel"),
        Binding("ctrl+s", "submit", "Send"),
        *TAB_KEYS,
    ]

    def __init__(
        self,
        title: str,
        verb: str,
        fields: Sequence[KnobField],
        send: Callable[[Values], T],
        preview: Callable[[Values], Text] | None = None,
        intro: str = "",
    ) -> None:
        super().__init__()
        self.fields = {field.knob.name: field for field in fields}
        self._title, self._verb, self._intro = title, verb, intro
        self._send, self._preview = send, preview
        self._outcome, self._hint = Static(classes="outcome"), Static(classes="hint")
        self._sending, self._previewing = Errand(self), Errand(self)

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog form", can_focus=False) as dialog:
            dialog.border_title = Text(printable(self._title, 60))
            dialog.border_subtitle = "↑↓ field · ←→ choice" * any(each.knob.choices for each in self.fields.values())
            if self._intro:
                yield Static(Text(printable_lines(self._intro)), classes="intro")
            yield from self.fields.values()
            if self.fields:
                yield self._hint
            yield self._outcome
            with Horizontal(classes="buttons"):
                yield Button(f"enter {self._verb}", "primary", compact=True, action="screen.submit")
                yield Button("esc Back", compact=True, action="screen.dismiss(None)")

    def on_mount(self) -> None:
        self.ink = Ink.of(self.app)  # kept, since previews are written on another thread
        self._changed()

    @property
    def values(self) -> Values:
        """The fields that are shown, by name."""
        return {name: field.value for name, field in self.fields.items() if field.display}

    def fit_fields(self) -> None:
        """Show or hide fields to suit the others' values. It is called after every change."""

    @on(Input.Submitted)
    def action_submit(self) -> None:
        if not self._sending.is_busy:
            values = self.values
            self._outcome.update(Text("Working…", self.ink.muted))
            self._sending.run(lambda: self._send(values), self._sent, self._show_refusal)

    @on(Input.Changed)
    @on(Select.Changed)
    def _changed(self) -> None:
        self.fit_fields()
        if self._sending.is_busy:
            return
        if preview := self._preview:
            values = self.values
            self._previewing.run(lambda: preview(values), self._show_outcome, self._show_refusal)
        else:
            self._show_outcome(Text())

    @on(DescendantFocus)
    def _show_hint(self) -> None:
        focused = next((field for field in self.fields.values() if field.has_focus_within), None)
        self._hint.update(Text(focused.help if focused and focused.knob.help else "", self.ink.muted))

    def _sent(self, result: T) -> None:
        """It returns nothing, as an awaitable from `dismiss` must not be awaited on this screen's own turn."""
        self.dismiss(result)

    def _show_outcome(self, text: Text, faulty: Sequence[str] = ()) -> None:
        self._outcome.update(text)
        for name, field in self.fields.items():
            field.set_class(name in faulty, "-faulty")

    def _show_refusal(self, refusal: Refusal) -> None:
        """A finding marks the first field that its pointer names."""
        problems, faulty = [refusal.message], []
        if isinstance(refusal, InvalidForm):
            problems = []
            for finding in refusal.findings:
                name = next((step for step in finding.pointer.split("/") if step in self.fields), "")
                problems.append(f"{self.fields[name].label.strip()}: {finding.message}" if name else finding.message)
                faulty.append(name)
        lines = (f"✕ {printable(problem, 400)}" for problem in problems[:4])
        self._show_outcome(Text("\n".join(lines), self.ink.loss), faulty)


def read(values: Values, name: str, reader: Callable[[str], T]) -> T:
    """Read one field's text, so that a refusal marks that field."""
    try:
        return reader(values[name])
    except Invalid as refusal:
        raise InvalidForm([Finding(severity="error", pointer=f"/{name}", message=refusal.message)]) from None


def field(name: str, label: str, help: str, default: str = "", *, choices: Sequence[str] = ()) -> KnobField:
    """With choices, the first is the default unless another is given."""
    default = default or next(iter(choices), "")
    return KnobField(Knob(name=name, label=label, help=help, default=default, choices=list(choices)))

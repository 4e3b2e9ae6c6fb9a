"""A heat map with a cursor."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.color import Color
from textual.events import Click
from textual.message import Message
from textual.widget import Widget

from sqengine.wire.research import Tried
from sqtui.plotting.heat import HeatColours, HeatPlot, Place
from sqtui.results import HeatMap
from sqtui.ui.ink import Ink

_STEPS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


class HeatView(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding(key, f"move{step}", show=False) for key, step in _STEPS.items()]

    class Moved(Message):
        """The user has moved the cursor."""

    def __init__(self, heat: HeatMap) -> None:
        super().__init__()
        self.heat = heat
        self._cursor: Place = 0, 0

    @property
    def current(self) -> Tried | None:
        cell = self.heat.cells.get(self._cursor)
        return cell.trial if cell else None

    def point_at(self, trial: Tried) -> None:
        self._cursor = self.heat.place_of(trial)
        self.refresh()

    def render(self) -> Text:
        colours = (
            Color.parse(self.app.theme_variables[name]).rgb for name in ("error", "success", "surface", "foreground")
        )
        return self._plot().text(None if self.app.no_color else HeatColours(*colours), Ink.of(self.app).muted)

    def action_move(self, down: int, across: int) -> None:
        row, column = self._cursor[0] + down, self._cursor[1] + across
        if 0 <= row < len(self.heat.rows) and 0 <= column < len(self.heat.columns):
            self._go_to((row, column))

    def on_click(self, click: Click) -> None:
        if (offset := click.get_content_offset(self)) and (place := self._plot().place_at(*offset)):
            self._go_to(place)

    def _go_to(self, place: Place) -> None:
        self._cursor = place
        self.refresh()
        self.post_message(self.Moved())

    def _plot(self) -> HeatPlot:
        return HeatPlot(self.heat, self._cursor, *self.size)

"""An equity chart that redraws only when its points, size or theme change."""

from collections.abc import Sequence

from rich.text import Text
from textual.widget import Widget

from sqengine.wire.replies import EquityPoint
from sqtui.plotting import equity_chart
from sqtui.ui.ink import Ink

_LEAST_WIDTH, _LEAST_HEIGHT = 20, 4


class Chart(Widget):
    def __init__(self) -> None:
        super().__init__()
        self._points: Sequence[EquityPoint] = ()
        self._note = ""
        self._drawn: tuple[object, Text] | None = None

    @property
    def points_wanted(self) -> int:
        return max(2 * self.size.width, 80)

    def show(self, points: Sequence[EquityPoint], note_if_empty: str) -> None:
        if (points, note_if_empty) != (self._points, self._note):
            self._points, self._note, self._drawn = points, note_if_empty, None
            self.refresh()

    def render(self) -> Text:
        (width, height), ink = self.size, Ink.of(self.app)
        if len(self._points) < 2 or width < _LEAST_WIDTH or height < _LEAST_HEIGHT:
            return Text(self._note if len(self._points) < 2 else "", ink.muted)
        if self._drawn is None or self._drawn[0] != (self.size, ink):
            self._drawn = (self.size, ink), equity_chart(self._points, width, height, ink.chart)
        return self._drawn[1]


def legend(ink: Ink) -> Text:
    return Text.assemble(("━ ", ink.accent), ("equity  ", ink.muted), ("━ buy-and-hold", ink.muted))

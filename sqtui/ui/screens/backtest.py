"""A backtest's chart and metrics."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Static

from sqengine.wire.replies import Backtest
from sqtui.ui.chart import Chart, legend
from sqtui.ui.figures import metrics_text
from sqtui.ui.ink import Ink
from sqtui.wording import local_time, printable


class BacktestScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,q", "dismiss")]

    def __init__(self, result: Backtest) -> None:
        super().__init__()
        self._result = result

    def compose(self) -> ComposeResult:
        ink, result, chart = Ink.of(self.app), self._result, Chart()
        chart.show(result.equity, "Too few bars to draw.")
        lines = [metrics_text(result.metrics, ink, self.app.size.width * 3 // 4)]
        if data := result.data:
            window = " to ".join(local_time(time_ms or 0, "%F") for time_ms in (data.first_ms, data.last_ms))
            facts = [f"{data.bars:,} {data.bar_size} bars of {data.symbol} from {data.source}, {window}", *data.notes]
            lines += [Text(printable(fact), ink.muted) for fact in facts]
        with Vertical(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = "Backtest", legend(ink) + Text("  esc Close")
            yield chart
            yield Static(Text("\n").join(lines))

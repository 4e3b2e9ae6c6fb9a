"""A sweep's heat map: scores on coloured cells or, where those would not fit, shades."""

from typing import NamedTuple

from rich.color import Color, blend_rgb
from rich.color_triplet import ColorTriplet
from rich.style import Style
from rich.text import Text

from sqengine.wire.research import spelt
from sqtui.results import Cell, HeatMap
from sqtui.wording import printable

Place = tuple[int, int]
Rgb = tuple[int, int, int]

HEADING_ROWS = 2

_LONGEST_LABEL = 14
_LEAST_CELL = 2
_STRENGTH = 0.62  # at most, so that the figures stay readable
_SHADES = " ·░▒▓█"


class HeatColours(NamedTuple):
    loss: Rgb = (220, 60, 70)
    gain: Rgb = (40, 190, 120)
    ground: Rgb = (32, 36, 44)
    figures: Rgb = (240, 242, 246)


class HeatPlot:
    """As much of the map as fits, around the cursor."""

    def __init__(self, heat: HeatMap, cursor: Place, width: int, height: int) -> None:
        self._heat, self._cursor = heat, cursor
        self._down = [printable(spelt(value), _LONGEST_LABEL) for value in heat.rows]
        self._across = [printable(spelt(value), _LONGEST_LABEL) for value in heat.columns]
        self._left = max(map(len, self._down)) + 1
        room = max(width - self._left, _LEAST_CELL)
        full = max(map(len, [*self._across, *(cell.text for cell in heat.cells.values())])) + 2
        self._cell = max(min(full, room // len(self._across)), _LEAST_CELL)
        self._has_figures = self._cell >= full - 1
        self._margin = " " * (self._cell == full)
        self._rows = _around(cursor[0], max(height - HEADING_ROWS, 1), len(self._down))
        self._columns = _around(cursor[1], room // self._cell, len(self._across))

    def place_at(self, x: int, y: int) -> Place | None:
        row, column = self._rows.start + y - HEADING_ROWS, self._columns.start + (x - self._left) // self._cell
        return (row, column) if row in self._rows and column in self._columns else None

    def text(self, colours: HeatColours | None, muted: Style) -> Text:
        """Without colours, a fuller shade is a better score."""
        heat = self._heat
        axes = f"{heat.down} ↓  " * bool(heat.down) + f"{heat.across} →"
        is_part = len(self._rows) < len(self._down) or len(self._columns) < len(self._across)
        title = Text.assemble(printable(heat.title), (f"  {printable(axes)}{'  (part)' * is_part}", muted))
        lines = [title, Text(" " * self._left + self._column_labels(), muted)]
        for row in self._rows:
            line = Text.assemble((self._down[row].rjust(self._left - 1) + " ", muted))
            for column in self._columns:
                line.append(*self._drawn(heat.cells.get((row, column)), (row, column) == self._cursor, colours))
            lines.append(line)
        return Text("\n", no_wrap=True, overflow="crop").join(lines)

    def _column_labels(self) -> str:
        labels = [self._across[column] for column in self._columns]
        if self._has_figures:
            return "".join(map(self._set, labels))
        every = max(map(len, labels)) // self._cell + 1
        return "".join(label.ljust(every * self._cell) for label in labels[::every])

    def _set(self, text: str) -> str:
        return (text + self._margin).rjust(self._cell)

    def _drawn(self, cell: Cell | None, is_cursor: bool, colours: HeatColours | None) -> tuple[str, Style]:
        if cell is None:
            return ("×" * is_cursor).center(self._cell), Style()
        if self._has_figures:
            text = self._set(cell.text)
        elif is_cursor or colours:
            text = ("◆" * is_cursor).center(self._cell)
        else:
            text = _SHADES[1 + round((cell.heat + 1) * 2)] * self._cell
        if colours is None:
            return text, Style(reverse=is_cursor)
        loss, gain, ground, figures = (ColorTriplet(*each) for each in colours)
        shade = blend_rgb(ground, gain if cell.heat > 0 else loss, _STRENGTH * abs(cell.heat))
        ink, paper = map(Color.from_triplet, (figures, shade))
        return text, Style(color=ink, bgcolor=paper, bold=is_cursor, reverse=is_cursor and self._has_figures)


def _around(centre: int, room: int, count: int) -> range:
    start = max(min(centre - room // 2, count - room), 0)
    return range(start, min(start + room, count))

"""A window onto a journal of any length. It holds a few pages, and draws only the lines in view."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from sqengine.wire.replies import Event

MOST_EVENTS = 600


class JournalView(ScrollView, can_focus=True):
    class ReachedEdge(Message):
        """The first or the last line that is held has come into view."""

    def __init__(self, lines_of: Callable[[Event, int], list[Text]]) -> None:
        super().__init__()
        self._lines_of = lines_of
        self._lines: list[Text] = []
        self._heights: list[int] = []
        self._width = 0
        self._at_end = True
        self.events: list[Event] = []
        self.note = Text()

    @property
    def at_end(self) -> bool:
        return self._at_end

    def replace(self, events: Sequence[Event]) -> None:
        self.events, self._lines, self._heights, self._at_end = [], [], [], True
        self.add_newer(events)

    def add_newer(self, events: Sequence[Event]) -> int:
        """Add events at the end and scroll to it, and return how many were dropped from the start to make room."""
        self._insert(len(self.events), events)
        dropped = max(len(self.events) - MOST_EVENTS, 0)
        lines = sum(self._heights[:dropped])
        del self.events[:dropped], self._heights[:dropped], self._lines[:lines]
        self._settle(len(self._lines))
        return dropped

    def add_older(self, events: Sequence[Event]) -> int:
        """Add events at the start, and return how many were dropped from the end to make room."""
        added = self._insert(0, events)
        dropped = max(len(self.events) - MOST_EVENTS, 0)
        del self.events[MOST_EVENTS:], self._heights[MOST_EVENTS:], self._lines[sum(self._heights) :]
        self._settle(self.scroll_y + added)
        return dropped

    def redraw(self) -> None:
        events, place = self.events, len(self._lines) * 10 if self._at_end else self.scroll_y
        self.events, self._lines, self._heights = [], [], []
        self._insert(0, events)
        self._settle(place)

    def on_resize(self) -> None:
        width = self.size.width - self.styles.scrollbar_size_vertical
        if width > 0 and width != self._width:
            self._width = width
            self.redraw()
        elif self._at_end:
            self._settle(len(self._lines))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self.size.height:
            self._at_end = new_value >= self.max_scroll_y
            if self._at_end or new_value == 0:
                self.post_message(self.ReachedEdge())

    def render_line(self, y: int) -> Strip:
        index = int(self.scroll_y) + y
        line = self._lines[index] if index < len(self._lines) else self.note if y == 0 else Text()
        strip = Strip(line.render(self.app.console, end=""))
        return strip.adjust_cell_length(self.size.width).apply_style(self.rich_style)

    def _insert(self, at: int, events: Sequence[Event]) -> int:
        wrapped = [self._lines_of(event, self._width or 80) for event in events]
        lines = [line for each in wrapped for line in each]
        first_line = sum(self._heights[:at])
        self.events[at:at] = events
        self._heights[at:at] = map(len, wrapped)
        self._lines[first_line:first_line] = lines
        return len(lines)

    def _settle(self, scroll_y: float) -> None:
        self.virtual_size = Size(0, len(self._lines))
        self.scroll_to(y=scroll_y, animate=False, immediate=True, force=True)
        self.refresh()

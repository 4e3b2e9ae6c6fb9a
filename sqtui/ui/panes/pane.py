"""What the four panes share."""

from typing import ClassVar

from rich.text import Text
from textual.containers import Vertical

from sqengine.wire.replies import Run
from sqtui.client import Client
from sqtui.ui.ink import Ink
from sqtui.ui.link import Link, News
from sqtui.wording import printable


class Pane(Vertical):
    number: ClassVar[int]
    heading: ClassVar[str]

    def __init__(self, link: Link) -> None:
        super().__init__(id=self.heading.lower())
        self._link = link
        self.book: Run | None = None
        self.set_title()

    @property
    def client(self) -> Client:
        return self._link.client

    @property
    def ink(self) -> Ink:
        return Ink.of(self.app)

    def set_title(self, subject: str = "") -> None:
        self.border_title = Text(f"{self.number} {self.heading}" + (f" · {printable(subject, 40)}" if subject else ""))

    def take_focus(self) -> None:
        next((widget for widget in self.query("*") if widget.focusable), self).focus()

    def hear(self, news: News) -> None:
        """Take in what has changed in the sandbox."""

    def follow(self, book: Run | None) -> None:
        """Take note of the selected book, which is given again whenever it changes."""
        self.book = book

    def restyle(self) -> None:
        """Draw again in a new theme."""
        self.follow(self.book)

"""The one table of actions. It feeds the keys, the footer, the palette and the help."""

from typing import NamedTuple

from textual.binding import Binding, BindingType


class Action(NamedTuple):
    key: str
    owner: str  # the id of the pane that carries it out, or "" for the desk itself
    name: str
    label: str
    help: str
    in_footer: bool = False


ACTIONS = [
    Action("1", "", "show('books')", "Books", "Go to the books"),
    Action("2", "", "show('equity')", "Equity", "Go to the equity chart"),
    Action("3", "", "show('journal')", "Journal", "Go to the journal"),
    Action("4", "", "show('templates')", "Templates", "Go to the template form"),
    Action("escape", "", "show('books')", "Back", "Leave this pane, and go back to the books", in_footer=True),
    Action("n", "", "show('templates')", "New", "Make a new book from a template", in_footer=True),
    Action("ctrl+s", "templates", "start", "Start", "Start a book from the form"),
    Action("ctrl+t", "templates", "backtest", "Backtest", "Backtest the form on the source's history"),
    Action("p", "books", "pause", "Pause", "Pause the selected book's entries, or resume it", in_footer=True),
    Action("x", "books", "flatten", "Flatten", "Close the selected book's position and pause it", in_footer=True),
    Action("s", "books", "stop", "Stop", "Stop the selected book for good"),
    Action("r", "equity", "next_range", "Range", "Chart a day, a week, a month or everything"),
    Action("a", "journal", "toggle_all", "All/one", "Show every book's journal, or one book's"),
    Action("v", "journal", "toggle_bars", "Bars", "Show or hide bars in the journal"),
    Action("z", "", "zoom", "Zoom", "Fill the screen with this pane, or show all four", in_footer=True),
    Action("ctrl+r", "", "restart_sandbox", "Restart", "Start the local sandbox again if it has stopped"),
    Action("question_mark", "", "help", "Help", "List the keys", in_footer=True),
    Action("q", "", "app.quit", "Quit", "Close the workstation. The books trade on, except in the demo", True),
]


def bindings() -> list[BindingType]:
    # With priority, so that what is typed right after Tab lands in the next field.
    tabs = [
        Binding("tab", "app.focus_next", show=False, priority=True),
        Binding("shift+tab", "app.focus_previous", show=False, priority=True),
    ]
    keys = [
        Binding(action.key, f"act({index})", action.label, show=action.in_footer, tooltip=action.help)
        for index, action in enumerate(ACTIONS)
    ]
    return [*tabs, *keys]

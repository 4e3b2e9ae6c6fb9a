"""Actions as data. The desk joins its parts' actions into the one table that feeds keys, footer, palette and help."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from textual.app import App
from textual.binding import Binding, BindingType

# With priority, so that what is typed right after Tab lands in the next field.
TAB_KEYS: list[BindingType] = [
    Binding("tab", "app.focus_next", show=False, priority=True),
    Binding("shift+tab", "app.focus_previous", show=False, priority=True),
]


class Action(NamedTuple):
    key: str  # Textual's name for it, or "" for one that is only in the palette
    name: str  # runs the owner's `action_` method of this name, with any arguments
    label: str
    help: str = ""
    everywhere: bool = False  # a pane's other actions take their key only while it is the current pane
    in_footer: bool = False
    acts: bool = False  # it changes something in the sandbox, so --read-only hides it


# The actions that need a route which SonarQuant does not publish. They are hidden on a sandbox that is not sqtui.
NOT_HOSTED = frozenset(
    {"pause", "resume", "flatten", "flatten_all", "answer", "rebind", "open", "move_exits", "close_lot", "stopped"}
    | {"candles", "sources", "agents", "digest", "save", "delete", "inspect"}
    | {"approvals", "insights", "leaderboard", "guards", "sweep"}
)


def key_name(app: App[Any], action: Action) -> str:
    return app.get_key_display(Binding(action.key.split(",")[0], ""))


class Actor:
    """A part of the desk that has actions."""

    heading: ClassVar[str]
    ACTIONS: ClassVar[Sequence[Action]] = ()

    def has(self, action: Action) -> bool:
        """Say whether the action belongs in this sandbox's help and palette at all."""
        return True

    def offers(self, action: Action) -> bool:
        return self.has(action)

    def can(self, action: Action) -> bool:
        """Say whether the action means anything just now. Call `refresh_bindings` when that changes."""
        return self.has(action)

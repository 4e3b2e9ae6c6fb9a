"""The pane's keys. Focus is mostly in a field, so they are ones that a field leaves alone."""

from sqtui.ui.actions import Action

ACTIONS = (
    Action("b,ctrl+t", "backtest", "Backtest", "Backtest the template form (ctrl+t while typing)", True, True),
    Action("i", "inspect", "Strategy", "Open the selected book's strategy and its triggers", everywhere=True),
    Action("ctrl+o", "choose", "Template", "Choose a template, searching by typing", in_footer=True),
    Action("ctrl+s", "start", "Start", "Start a book with this strategy", in_footer=True, acts=True),
    Action("f5", "sweep", "Sweep", "Backtest a grid of values, and see them as a heat map", in_footer=True, acts=True),
    Action("ctrl+l", "compare", "Compare", "List recent backtests and overlay their curves", in_footer=True),
    Action("ctrl+g", "fit_ladder", "Fit ladder", "Lay the ladder across the symbol's recent prices"),
    Action("f2", "edit", "JSON", "Edit the strategy as JSON", in_footer=True),
    Action("f3", "save", "Save", "Save this as a template of your own", acts=True),
    Action("f4", "export", "Export", "Write the strategy's JSON to a file"),
    Action("ctrl+y", "copy_command", "Copy command", "Copy the equivalent `sqtui backtest` command"),
    Action("f8", "delete", "Delete", "Delete this template of your own", acts=True),
    Action("", "more", "More", "List what can be done with this strategy"),
    Action("c", "clone", "Clone", "Copy the opened book's strategy into the form"),
    Action("f", "show_form", "Form", "Leave the opened book's strategy for the form"),
)

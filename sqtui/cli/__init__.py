"""The `sqtui` command. Each subcommand imports what it needs when it runs, so that short ones start quickly."""

import io
import logging
import sys

import typer

from sqfeeds.errors import Refusal
from sqtui.cli import (
    agents,
    books,
    bot,
    controls,
    data,
    hosted,
    keeping,
    keys,
    mcp,
    oversight,
    process,
    research,
    sources,
    templates,
    workstation,
)
from sqtui.cli.output import report_failure

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.callback(invoke_without_command=True)(workstation.workstation)
for _command in (
    workstation.demo,
    sources.connect,
    books.run,
    controls.control_command("pause", "Pause a book's entries. Its stops and targets still work."),
    controls.control_command("resume", "Resume a paused book or, by name, a halted one."),
    controls.control_command("flatten", "Cancel a book's orders, close its position and pause it."),
    oversight.approvals,
    oversight.approve,
    oversight.veto,
    oversight.leaderboard,
    oversight.notify,
    books.split,
    templates.templates,
    *research.COMMANDS,
    process.serve,
    process.status,
    process.stop,
    *keeping.COMMANDS,
    hosted.doctor,
):
    app.command()(_command)
app.add_typer(controls.app, name="books")
app.add_typer(agents.app, name="agents")
app.add_typer(bot.app, name="bot")
app.add_typer(mcp.app, name="mcp")
app.add_typer(sources.app, name="sources")
app.add_typer(keys.app, name="keys")
app.add_typer(data.app, name="data")


def main() -> None:
    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has × or a chart's dots
    as_json = "--json" in sys.argv
    try:
        sys.exit(app(prog_name="sqtui", standalone_mode=False))
    except Refusal as refusal:
        report_failure(refusal.message, refusal.code, as_json)
        sys.exit(1)
    except typer.TyperException as misuse:
        report_failure(f"{misuse.format_message()} (See sqtui --help.)", "usage", as_json)
        sys.exit(2)
    except typer.Abort:
        report_failure("Cancelled.", "cancelled", as_json)
        sys.exit(1)

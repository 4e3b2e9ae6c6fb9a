"""Commands that audit, export, copy and restore the journal. They read its file, so they need no sandbox."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TextIO

import typer

from sqengine.phrases import counted
from sqfeeds.errors import Invalid
from sqtui.cli.output import AsJson, Replace, already_there
from sqtui.cli.process import local_home, report_fields
from sqtui.cli.target import SavedHost
from sqtui.wording import printable, printable_lines

if TYPE_CHECKING:
    from sqengine.keeping.exporting import Export
    from sqengine.keeping.verifying import Verdict

_MOST_FAULTS_SHOWN = 20


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


def verify(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(help="A backup.  [default: the home folder]")] = None,
    as_json: AsJson = False,
) -> None:
    """Count every balance and metric again from the journal's events, and fail if any stored figure differs."""
    verdict = _verified(folder or local_home(context, "verified").folder)
    way_out = (
        "To go back to a backup, run `sqtui stop`, then `sqtui restore FOLDER`. "
        "With none, `sqtui backup FOLDER --without ID` makes one of the other books."
    )
    _fail_on_faults(verdict, as_json, way_out)
    text = f"Verified {counted(verdict.books, 'book')} and {counted(verdict.events, 'event')}: every figure agrees."
    report_fields(verdict.model_dump(), as_json, text)


def export(
    context: typer.Context,
    books: Annotated[list[str] | None, typer.Argument(help="Books' names or ids.  [default: all]")] = None,
    table: Annotated[
        Literal["events", "orders", "fills", "trades", "bars", "notes"], typer.Option(help="What a row is.")
    ] = "events",
    form: Annotated[Format | None, typer.Option("--format", help="[default: by the ending of --out, or csv]")] = None,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Write this file.  [default: print]")] = None,
    replace: Replace = False,
    as_json: AsJson = False,
) -> None:
    """Write the journal's events, orders, fills, trades, bars or notes as CSV or JSON Lines."""
    from sqengine.journal.snapshot import Snapshot
    from sqengine.keeping.exporting import Export
    from sqengine.private_files import JOURNAL_FILE

    folder = local_home(context, "exported").folder
    if as_json and form and not out:
        raise typer.BadParameter(
            "with --json, the rows are printed as JSON unless --out names a file.", param_hint="--format"
        )
    form = form or (Format.JSONL if out and out.suffix.lower() in (".jsonl", ".ndjson", ".json") else Format.CSV)
    with closing(Snapshot(folder / JOURNAL_FILE)) as journal:
        rows = Export(journal, table, books or (), _secrets(folder))
        with _destination(out, folder, replace) as stream:
            _write(rows, stream, table if as_json and not out else form)
    if out:
        report_fields({"path": str(out), "rows": rows.count}, as_json, f"Wrote {counted(rows.count, 'row')} to {out}.")


def backup(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A new folder for the copy.")],
    with_secrets: Annotated[bool, typer.Option("--with-secrets", help="Copy the files that hold keys too.")] = False,
    without: Annotated[list[str] | None, typer.Option(metavar="ID", help="Leave out this damaged book.")] = None,
    as_json: AsJson = False,
) -> None:
    """Copy the books, notes, policies and templates as of one moment, while the sandbox trades on."""
    from sqtui.backups import back_up

    folder = folder.expanduser().resolve()
    names = back_up(local_home(context, "backed up"), folder, with_secrets=with_secrets, without=without or ())
    secrets = "It holds your keys, so keep it private." if with_secrets else "Keys are left out (see --with-secrets)."
    text = f"Backed up to {folder}. {secrets} `sqtui restore` brings it back."
    report_fields({"path": str(folder), "files": names, "with_secrets": with_secrets}, as_json, text)


def restore(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A folder that `sqtui backup` made.")],
    as_json: AsJson = False,
) -> None:
    """Verify a backup and put it in the home folder. What it replaces is set aside, not deleted."""
    from sqtui import backups

    home, folder = local_home(context, "restored"), folder.expanduser().resolve()
    home.must_be_free()
    verdict = _verified(folder)
    _fail_on_faults(verdict, as_json, "Nothing was restored. Try an earlier backup.")
    aside = backups.restore(home, folder)
    text = f"Restored {counted(verdict.books, 'book')} to {home.folder}."
    text += f" What was there is now in {aside}." if aside else ""
    report_fields({"books": verdict.books, "set_aside": aside and str(aside)}, as_json, text)


def _verified(folder: Path) -> "Verdict":
    from sqengine.journal.snapshot import Snapshot
    from sqengine.keeping.verifying import verify
    from sqengine.kernel import jit
    from sqengine.private_files import JOURNAL_FILE

    def show(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)

    # A book has few bars after its checkpoint, so many books must not set the compiler going.
    with closing(Snapshot(folder.expanduser() / JOURNAL_FILE)) as journal, jit.running(compiled=False):
        show("Checking the file")
        try:
            return verify(journal, lambda done, total: show(f"Checking book {done + 1:,} of {total:,}"))
        finally:
            show("")


def _fail_on_faults(verdict: "Verdict", as_json: bool, next_step: str) -> None:
    if not verdict.faults:
        return
    lines = [printable(fault) for fault in verdict.faults[:_MOST_FAULTS_SHOWN]]
    lines += [f"… and {len(verdict.faults) - len(lines):,} more, which --json lists."] * (
        len(lines) < len(verdict.faults)
    )
    sound = verdict.books - sum(fault.run_id is not None for fault in verdict.faults)
    ending = f"{sound:,} of {counted(verdict.books, 'book')} passed. {next_step}"
    error = "\n".join(["The journal does not add up.", *lines, ending])
    if not as_json:
        raise Invalid(error, "journal_differs")
    print(json.dumps({"ok": False, "error": error, "code": "journal_differs", **verdict.model_dump()}))
    raise typer.Exit(1)


def _secrets(folder: Path) -> list[str]:
    from sqengine.feeding.vault import Vault

    secrets = [secret for each in Vault(folder).connections for secret in (each.key, each.secret) if secret]
    with suppress(Invalid):
        secrets.append(SavedHost.load().key)
    return secrets


@contextmanager
def _destination(out: Path | None, home: Path, replace: bool) -> Iterator[TextIO]:
    from sqengine.private_files import replacing, written

    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
        with written("Standard output"):
            yield sys.stdout
            sys.stdout.flush()
        return
    path = out.expanduser().resolve()
    if path.exists() and (not path.is_file() or (path.is_relative_to(home) and path.suffix not in (".csv", ".jsonl"))):
        raise Invalid(f"{out} is not a file that an export may replace. Name another, or leave --out out.", "bad_file")
    if path.exists() and not replace:
        raise already_there(out)
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        yield stream


def _write(rows: "Export", stream: TextIO, form: Format | str) -> None:
    """`form` is a format, or else the name under which one JSON document lists the rows."""
    from sqengine.spreadsheet import write_csv

    if form == Format.CSV:
        write_csv(stream, rows.columns, rows.cells(printable_lines if stream.isatty() else str))
    elif form == Format.JSONL:
        stream.writelines(f"{line}\n" for line in rows.lines())
    else:
        stream.write(f'{{"ok":true,"{form}":[')
        stream.writelines(f"{',' * bool(index)}\n{line}" for index, line in enumerate(rows.lines()))
        stream.write("]}\n")


COMMANDS = (verify, export, backup, restore)

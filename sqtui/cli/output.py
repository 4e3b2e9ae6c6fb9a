"""What commands print. With --json, standard output is one document."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import BaseModel

from sqfeeds.errors import Invalid
from sqtui.wording import printable, printable_lines

if TYPE_CHECKING:
    from sqengine.strategy.findings import Finding
    from sqengine.wire.replies import Validation
    from sqengine.wire.research import Report, Sweep

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Replace = Annotated[bool, typer.Option("--replace", help="Let --out replace a file.")]
Out = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="Write a report here: JSON, CSVs and an HTML page.")
]


def say(text: str = "") -> None:
    print(printable_lines(text))


def aside(text: str) -> None:
    print(printable_lines(text), file=sys.stderr, flush=True)


def report(reply: BaseModel, as_json: bool, text: str) -> None:
    if as_json:
        print(reply.model_dump_json(ensure_ascii=True))
    else:
        say(text)


def save_report(result: "Report | Sweep", folder: Path) -> None:
    from sqtui.reports import write_report

    aside(f"Wrote {write_report(result, folder)}, with its JSON and CSVs.")


def already_there(path: Path) -> Invalid:
    return Invalid(f"{path} exists already. Name another file, or add --replace.", "file_exists")


def listed(findings: Iterable["Finding"]) -> str:
    return "\n".join(f"{finding.severity}: {finding}" for finding in findings)


def report_validation(result: "Validation", as_json: bool, heading: str = "") -> None:
    """Print a strategy's English and findings, and fail if it cannot run."""
    if as_json and not result.runnable:
        error = "\n".join(map(str, result.findings))
        print(json.dumps({"ok": False, "error": error, **result.model_dump(mode="json")}))
    else:
        report(result, as_json, "\n\n".join(filter(None, [heading, result.english, listed(result.findings)])))
    if not result.runnable:
        raise typer.Exit(1)


def report_failure(message: str, code: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"ok": False, "error": message, "code": code}))
    else:
        aside(f"error: {message}")


def columns(rows: Iterable[Iterable[object]]) -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)

"""The report's files. They replace an earlier report's, and nobody else's."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqengine.spreadsheet import write_csv
from sqengine.wire.research import Report, Sweep
from sqfeeds.errors import Conflict, Invalid
from sqtui.reports.page import render_page
from sqtui.reports.tables import SWEEP_TABLES, TABLES

_PAGE, _JSON, _STRATEGY = "report.html", "report.json", "strategy.json"
_NAMES = (_PAGE, _JSON, _STRATEGY, *TABLES, *SWEEP_TABLES)
_MARK = b'<meta name="generator" content="sqtui'


def prepare_folder(folder: Path) -> None:
    with _explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        taken = [name for name in _NAMES if (folder / name).exists()]
        if taken and not (_PAGE in taken and _MARK in (folder / _PAGE).read_bytes()):
            raise Conflict(
                f"{folder / taken[0]} is not from a report, and would be lost. Use another folder.", "file_exists"
            )


def write_report(result: Report | Sweep, folder: Path | str) -> Path:
    """Return the page's path."""
    folder, sweep = Path(folder), result if isinstance(result, Sweep) else None
    report = result.best if isinstance(result, Sweep) else result
    if report is None:
        raise Invalid("Only a sweep that is done has a report. Run it to its end.", "not_done")
    prepare_folder(folder)
    texts = {_PAGE: render_page(report, sweep), _JSON: result.model_dump_json(indent=1)}
    texts |= {_STRATEGY: json.dumps(report.strategy, indent=2)} if report.strategy else {}
    tables = {name: table(report) for name, table in TABLES.items()}
    tables |= {name: table(sweep) for name, table in SWEEP_TABLES.items()} if sweep else {}
    with _explained(folder):
        for name in _NAMES:
            (folder / name).unlink(missing_ok=True)
        for name, text in texts.items():
            (folder / name).write_text(f"{text}\n", encoding="utf-8")
        for name, table in tables.items():
            if table:
                with (folder / name).open("w", encoding="utf-8", newline="") as file:
                    write_csv(file, *table)
    return folder / _PAGE


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Invalid(f"No report can be written to {folder}: {error.strerror}. Check the path.", "bad_file") from None

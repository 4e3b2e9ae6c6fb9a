"""The report's files. They replace an earlier report's, and nobody else's."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from io import StringIO
from pathlib import Path

from sqengine.spreadsheet import write_csv
from sqengine.wire.research import Report, Sweep
from sqfeeds.errors import Conflict, Invalid
from sqtui.reports.page import render_page
from sqtui.reports.tables import SWEEP_TABLES, TABLES

_PAGE, _JSON, _STRATEGY = "report.html", "report.json", "strategy.json"
_NAMES = (_PAGE, _JSON, _STRATEGY, *TABLES, *SWEEP_TABLES)
_MARK = re.compile(rb'<meta name="generator" content="sqtui [^>]*data-wrote="([0-9a-f ]*)">')


def prepare_folder(folder: Path) -> None:
    """A page lists the hashes of the files that were written with it, so one that has been edited is kept too."""
    with _explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        found = {name: (folder / name).read_bytes() for name in _NAMES if (folder / name).exists()}
    mark = _MARK.search(found.get(_PAGE, b""))
    for name, content in found.items():
        if not (mark and (name == _PAGE or _hash(content).encode() in mark[1])):
            message = f"{folder / name} is not as a report wrote it, and would be lost. Move it, or use another folder."
            raise Conflict(message, "file_exists")


def write_report(result: Report | Sweep, folder: Path | str) -> Path:
    """Return the page's path."""
    folder, sweep = Path(folder), result if isinstance(result, Sweep) else None
    report = result.best if isinstance(result, Sweep) else result
    if report is None:
        raise Invalid("Only a sweep that is done has a report. Run it to its end.", "not_done")
    prepare_folder(folder)
    texts = {_JSON: f"{result.model_dump_json(indent=1)}\n"}
    texts |= {_STRATEGY: f"{json.dumps(report.strategy, indent=2)}\n"} if report.strategy else {}
    tables = {name: table(report) for name, table in TABLES.items()}
    tables |= {name: table(sweep) for name, table in SWEEP_TABLES.items()} if sweep else {}
    for name, table in tables.items():
        if table:
            write_csv(stream := StringIO(newline=""), *table)
            texts[name] = stream.getvalue()
    files = {name: text.encode() for name, text in texts.items()}
    page = f"{render_page(report, sweep, list(map(_hash, files.values())))}\n".encode()
    with _explained(folder):
        for name in reversed(_NAMES):
            (folder / name).unlink(missing_ok=True)
        for name, content in ({_PAGE: page} | files).items():
            (folder / name).write_bytes(content)
    return folder / _PAGE


def _hash(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Invalid(f"No report can be written to {folder}: {error.strerror}. Check the path.", "bad_file") from None

"""The manual's pages and their fenced blocks.

A block is run unless a comment right above its fence says why it cannot be. The second form leaves out only the
lines that begin with the quoted words:

    <!-- not run: it needs systemd -->
    <!-- not run "./run test": it would run itself -->
"""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "examples/README.md", ROOT / "sqtui/guide.md"]

SHELL, PYTHON, SESSION = ("sh", "bash", "shell"), ("python", "py"), ("console",)
NOT_CODE = ("", "text", "json", "toml", "ini", "xml", "csv", "cron", "systemd")

FENCED = re.compile(r"^((?: *<!-- not run.*-->\n)*) *```(\w*).*\n((?:.*\n)*?) *```$", re.M)
_MARK = re.compile(r' *<!-- not run(?: "(.+)")?: \w+ .+ -->')


class Block(NamedTuple):
    place: str
    language: str
    text: str


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks_in(text, name=""):
    """Return the blocks that are to be run, less any lines that are marked."""
    found, marks_used = [], 0
    for fenced in FENCED.finditer(text):
        marks, language, body = fenced[1].splitlines(), fenced[2], textwrap.dedent(fenced[3])
        place = f"{name}:{text.count(chr(10), 0, fenced.start(3))}"
        assert language in SHELL + PYTHON + SESSION + NOT_CODE, f"{place}: is {language} code? Say so in {__file__}"
        assert language or not re.search(r"^(\$ |sqtui |\./run |import )", body, re.M), f"{place}: name its language"
        for mark in marks:
            parts = _MARK.fullmatch(mark)
            assert parts, f"{place}: a mark gives a reason, as in {__file__}"
            body, count = re.subn(rf"^{re.escape(parts[1] or '')}.*\n", "", body, flags=re.M)
            assert count, f"{place}: no line begins as its mark says"
        marks_used += len(marks)
        if body.strip() and language not in NOT_CODE:
            found.append(Block(place, language, body))
    assert marks_used == text.count("<!-- not run"), f"{name}: a mark belongs right above a fence"
    return found


def blocks_of(page):
    return blocks_in(page.read_text(encoding="utf-8"), name_of(page))

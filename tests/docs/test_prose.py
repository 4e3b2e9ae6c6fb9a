"""What the manual says between its blocks: the commands and tools that it names, its links, and its width."""

import re

import pytest
import typer

from sqtui.cli import app
from sqtui.mcp import server as _server  # noqa: F401, as it registers the tools
from sqtui.mcp.tool import TOOLS
from tests.docs.pages import FENCED, PAGES, ROOT, name_of

each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)
SQTUI = typer.main.get_command(app)


def prose_of(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def options_under(command):
    own = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    return own.union(*map(options_under, getattr(command, "commands", {}).values()))


@each_page
def test_each_command_that_it_names_exists_with_those_options(page):
    for quoted in re.findall(r"`sqtui\s([^`]+)`", prose_of(page)):
        command, words = SQTUI, quoted.split()
        while words and hasattr(command, "commands") and re.fullmatch("[a-z]+", words[0]):
            command = command.commands.get(words.pop(0))
            assert command, quoted
        assert set(re.findall(r"--[a-z-]+", quoted)) <= {*options_under(command), "--help"}, quoted


@each_page
def test_each_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", prose_of(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], path


@each_page
def test_only_a_tables_row_is_wider_than_the_code(page):
    lines = page.read_text(encoding="utf-8").splitlines()
    assert [line for line in lines if len(line) > 120 and not line.startswith("|")] == []


def test_the_readme_lists_every_page_and_the_agents_page_every_tool():
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in prose_of(PAGES[0])] == []
    assert [name for name in TOOLS if f"`{name}`" not in prose_of(ROOT / "docs/agents.md")] == []

"""Commands for the process that owns the books."""

import json
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from sqengine.phrases import counted
from sqtui.cli.output import AsJson, report, say
from sqtui.cli.target import Target, given_options, targeted
from sqtui.wording import span

if TYPE_CHECKING:
    from sqtui.home import Home


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=0, max=65_535, help="The port.  [default: 8790]")] = None,
    no_feeds: Annotated[bool, typer.Option("--no-feeds", help="Connect to nothing; books take pushed bars.")] = False,
    log: Annotated[bool, typer.Option("--log", help="Write to sandbox.log, which is rotated.")] = False,
    background: Annotated[bool, typer.Option("--background", hidden=True)] = False,
    private: Annotated[bool, typer.Option("--private", hidden=True)] = False,
    demo: Annotated[bool, typer.Option("--demo", hidden=True)] = False,
) -> None:
    """Run the sandbox in the foreground. Other commands start it in the background by themselves."""
    from sqengine.sandbox import open_sandbox
    from sqengine.sandbox.sources import Mode
    from sqtui.background import share_one_heap
    from sqtui.demo.stage import end_with_workstation, open_demo
    from sqtui.home import Home
    from sqtui.server import process
    from sqtui.server.logs import log_to
    from sqtui.settings import load_settings

    share_one_heap()
    settings = load_settings()
    home = Home(settings.home)
    with ExitStack() as stack:
        stack.enter_context(home.owned())
        log_to(home.log if log else None)
        home.tighten()
        listener = stack.enter_context(
            process.listen(host, settings.port if port is None else port, or_any_port=background)
        )
        if demo:
            sandbox, timekeeper = stack.enter_context(open_demo(home.folder))
        else:
            mode: Mode = "demo" if private else "no-feeds" if no_feeds else "live"
            sandbox, timekeeper = stack.enter_context(open_sandbox(home.folder, settings.clock(), mode)), None
        if demo or private:
            end_with_workstation(home.folder)
        process.serve(sandbox, home, listener, host, settings, timekeeper)


@targeted
def status(
    context: typer.Context,
    as_json: AsJson = False,
) -> None:
    """Say whether the sandbox is running, and how its feeds are. Exits with 1 if it is not."""
    from sqtui.background import find_running
    from sqtui.client import Client
    from sqtui.home import Home
    from sqtui.settings import load_settings

    place: dict[str, object] = {}
    target = Target.of(context)
    url = target.url
    if url is None:
        home = Home(load_settings().home)
        address = find_running(home)
        url, place = address.url, {"pid": address.pid, "home": str(home.folder)}
    with target.client() if target.url else Client(url) as client:
        state = client.status()
    lines = [
        f"{state.server or 'A sandbox'} {state.version} is running at {url}, up {span(state.uptime_s * 1000)}.",
        *([f"Process {place['pid']}, home folder {place['home']}."] if place else []),
        f"{counted(state.books_running, 'book')} running.",
    ]
    for feed in state.feeds:
        age = "" if feed.newest_bar_age_ms is None else f", newest bar {span(feed.newest_bar_age_ms)} old"
        stale = f", {counted(feed.stale_symbols, 'symbol')} stale" if feed.stale_symbols else ""
        lines.append(f"{feed.name or feed.provider}: {feed.state}{age}{stale}. {feed.detail}".strip())
    report(state.model_copy(update={"running": True, "url": url, **place}), as_json, "\n".join(lines))


def stop(context: typer.Context, as_json: AsJson = False) -> None:
    """Stop the local sandbox. Its books catch up when it next starts."""
    from sqtui import background

    was_running = background.stop(local_home(context, "stopped"))
    text = "Stopped. Its books catch up when it next starts." if was_running else "No sandbox was running."
    report_fields({"was_running": was_running}, as_json, text)


def local_home(context: typer.Context, done: str) -> "Home":
    from sqtui.home import Home
    from sqtui.settings import load_settings

    if given_options(context).keys() & {"url", "hosted"}:
        raise typer.BadParameter(f"only the local sandbox can be {done}.", param_hint="--url")
    return Home(load_settings().home)


def report_fields(fields: dict[str, object], as_json: bool, text: str) -> None:
    if as_json:
        print(json.dumps({"ok": True, **fields}))
    else:
        say(text)

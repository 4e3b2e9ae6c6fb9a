"""Verbs for replays: starting a session, stepping it, and finishing it."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sqengine.wire.replies import Run
from sqfeeds.errors import Conflict, NotFound
from sqtui.cli.bot.common import NO_NAME, Row, Symbol, answer, candle, client_of, number
from sqtui.cli.output import Out, aside, save_report, say
from sqtui.cli.target import Target

if TYPE_CHECKING:
    from sqtui.client import Client

Text = str | None


def next_bar(
    context: typer.Context,
    symbol: Symbol,
    count: Annotated[int, typer.Option(min=1, help="Replay this many bars, stopping early at a fill or a guard.")] = 1,
    timeout: Annotated[float, typer.Option(min=0, max=60, help="The longest wait for a live bar, in seconds.")] = 60,
) -> None:
    """Step a replay to its next bar or, on a live book, wait for one."""
    from sqtui.dealing import direct_book
    from sqtui.sentences import sentence

    with client_of(context) as client:
        if not (book := direct_book(client, symbol, context.params["run"])):
            raise NotFound(f"You have no book on {symbol[:30]}. Begin with `sqtui bot session start`.", "unknown_run")
        step = client.next(book.run_id, count=count, wait_seconds=timeout)
    events = [{"kind": event.kind, "text": sentence(event).text} for event in step.events]
    result = {"type": step.type, "symbol": book.symbol, **(candle(step.bar) if step.bar else {}), "events": events}
    answer(context, result | ({"nextOpenMs": step.next_open_ms} if step.type == "waiting" else {}))


def start(
    context: typer.Context,
    symbols: Annotated[str, typer.Option(help="Between commas. They share one cursor.")],
    timeframe: Annotated[Text, typer.Option("--tf", help="The length of a step.  [default: the file's, or 1h]")] = None,
    bars: Annotated[list[Path] | None, typer.Option(help="Replay this file. Give one, or one a symbol.")] = None,
    start: Annotated[Text, typer.Option("--from", metavar="DATE")] = None,
    end: Annotated[Text, typer.Option("--to", metavar="DATE", help="The first moment that is left out.")] = None,
    days: Annotated[int | None, typer.Option(min=1, help="In place of --from.")] = None,
    source: Annotated[Text, typer.Option(help="Whose history.")] = None,
    warmup: Annotated[int, typer.Option(min=0, help="How many bars can be read before the first step.")] = 0,
    blind: Annotated[bool, typer.Option("--blind", help="Hide the symbols, dates and price levels.")] = False,
    capital: Annotated[str, typer.Option(help="Of each book.")] = "100000",
    identities: Annotated[Text, typer.Option(help="As the operator, set it for these agents, and rank them.")] = None,
    backtest: Annotated[bool, typer.Option("--backtest", hidden=True)] = False,
) -> None:
    """Start a replay. --run names it. It returns at once, and the sandbox keeps the place."""
    from sqtui.order_text import read_amount
    from sqtui.playback import bars_to_play

    names, session = _listed(symbols), context.params["run"] or secrets.token_hex(3)
    if not (bars or start or days):
        raise typer.BadParameter("give --bars, --from or --days. Live trading needs no session.")
    if session.startswith("rn_") or not names or len(bars or names) not in (1, len(names)):
        raise typer.BadParameter("give symbols, one file or one for each, and a --run that does not start with rn_.")
    if identities and context.params["agent"] != NO_NAME:
        raise typer.BadParameter("--identities is the operator's. Leave out either that or --as (SQTUI_BOT_AS).")
    requests = []
    for index, symbol in enumerate(names):
        replay: dict[str, Any] = {
            "from": start,
            "to": end,
            "days": days,
            "warmup": warmup,
            "blind": blind,
            "session": session,
        }
        if bars:
            replay["bars"], notes = bars_to_play(bars[index % len(bars)], symbol)
            for note in notes:
                aside(note)
        terms = {"symbol": symbol, "capital": read_amount(capital), "timeframe": timeframe or (None if bars else "1h")}
        requests.append({"mode": "direct", **terms, "data_source": source, "replay": replay})
    agents: list[Text] = [*_listed(identities or "")] or [None]
    with Target.of(context).client() if identities and not context.params["demo"] else client_of(context) as client:
        books = _all_or_none(client, [each | {"agent": name} for name in agents for each in requests])
    answer(context, {"ok": True, "run": session, "books": list(map(_standing, books))})


def status(context: typer.Context) -> None:
    """Say how far your session has got."""
    with client_of(context) as client:
        answer(context, list(map(_standing, _session(client, context))))


def finish(context: typer.Context, out: Out = None) -> None:
    """End your session where it stands, and give each book's result, as a backtest would."""
    with client_of(context) as client:
        books = _session(client, context)
        folders = [out / book.run_id if books[1:] else out for book in books] if out else []
        if folders:
            from sqtui.reports import prepare_folder

            for folder in folders:
                prepare_folder(folder)
        results = [(book, client.finish(book.run_id)) for book in books]
        for book, folder in zip(books, folders, strict=False):
            save_report(client.report(book.run_id), folder)
    if context.params["as_json"]:
        answer(context, [{"runId": book.run_id, **result.model_dump(mode="json")} for book, result in results])
    else:
        from sqtui.cli.backtest_summary import print_backtest

        for book, result in results:
            say(book.name)
            print_backtest(result)


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _all_or_none(client: "Client", requests: list[dict[str, Any]]) -> list[Run]:
    books: list[Run] = []
    try:
        for request in requests:
            books.append(client.create_run(request))
    except BaseException:
        for book in books:
            client.erase(book.run_id)
        raise
    return books


def _session(client: "Client", context: typer.Context) -> list[Run]:
    from sqtui.dealing import books_on, session_books

    run = context.params["run"]
    books = books_on(client, None, run) if run else session_books(client, None)
    names = sorted({book.replay.session for book in books if book.replay})
    if not names:
        raise NotFound("You have no replay open. Name a finished one with --run, or start one.", "no_replay")
    if len(names) > 1:
        raise Conflict(f"You have several sessions. Choose one with --run: {', '.join(names)}.", "many_runs")
    return books


def _standing(book: Run) -> Row:
    place = {"barsSeen": book.bars_seen, "bars": book.replay and book.replay.bars, "ended": book.ended}
    return {"runId": book.run_id, "as": book.agent, "symbol": book.symbol, **place, "equity": number(book.equity)}

"""Commands about books."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from sqtui.cli import strategy_source as strategy_options
from sqtui.cli.output import AsJson, aside, listed, report
from sqtui.cli.strategy_source import BarsFile, Capital, FeeBps, Knobs, SlippageBps, Source, StrategyName, Symbol, Zone
from sqtui.cli.target import Target, targeted
from sqtui.playback import bars_to_play

if TYPE_CHECKING:
    from sqengine.wire.replies import Run
    from sqtui.client import Client

BookName = Annotated[str, typer.Argument(metavar="BOOK", help="A book's id or name.")]


@targeted
def run(
    context: typer.Context,
    strategy: StrategyName,
    bars: BarsFile = None,
    tz: Zone = None,
    speed: Annotated[
        float | None, typer.Option(help="Play this many of the file's bars a second.  [default: 10]")
    ] = None,
    source: Source = None,
    name: Annotated[str | None, typer.Option(help="Call the book this.")] = None,
    symbol: Symbol = None,
    capital: Capital = None,
    knobs: Knobs = None,
    fee_bps: FeeBps = None,
    slippage_bps: SlippageBps = None,
    as_json: AsJson = False,
) -> None:
    """Start a rules book, on live bars or playing a file. It trades on after this command returns."""
    from sqengine.strategy.document import Strategy
    from sqengine.strategy.findings import checked

    if speed is not None and not bars:
        raise typer.BadParameter("it sets the pace of a file, so add --bars.", param_hint="--speed")
    if speed is not None and not 0 < speed <= 1_000_000:
        raise typer.BadParameter("give bars a second, above 0 and up to 1,000,000.", param_hint="--speed")
    document = strategy_options.load_document(strategy, symbol, capital, knobs)
    traded = checked(Strategy, document).symbol
    costs = strategy_options.cost_overrides(fee_bps, slippage_bps)
    request: dict[str, Any] = {
        "mode": "rules",
        "strategy": document,
        "name": name,
        "data_source": source,
        "costs": costs,
    }
    if bars:
        played, notes = bars_to_play(bars, traded, tz)
        for note in notes:
            aside(note)
        request["play"] = {"bars": played} | ({} if speed is None else {"speed": speed})
    with Target.of(context).client() as client:
        book = client.create_run({field: value for field, value in request.items() if value is not None})
    fed = f"playing {bars.name}" if bars else f"on {book.source or 'live'} bars"
    started = f"Started {book.name} ({book.run_id}), {fed}. Watch it with `sqtui`."
    report(book, as_json, f"{started}\n{listed(book.findings)}".strip())


@targeted
def split(
    context: typer.Context,
    book: BookName,
    ratio: Annotated[str, typer.Argument(help="New shares for old, such as 2:1 or 1:10, or none.")],
    as_json: AsJson = False,
) -> None:
    """Tell a book that is holding its bars whether its stock has split."""
    with Target.of(context).client() as client:
        run = find_book(client, book)
        ack = client.answer_split(run.run_id, ratio)
    report(ack, as_json, f"{run.name} has traded the bars that it was holding.")


def find_book(client: "Client", name: str) -> "Run":
    from sqengine.wire.addressing import book_named

    return client.run(name) if name.startswith("rn_") else book_named(name, client.runs().runs, "sqtui books")

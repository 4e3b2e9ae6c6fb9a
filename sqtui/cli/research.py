"""Commands that check and try a strategy. They need no running sandbox."""

from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sqtui.cli import strategy_source as strategy_options
from sqtui.cli.history import Days, End, Start, history_of
from sqtui.cli.output import AsJson, report, report_validation
from sqtui.cli.strategy_source import BarsFile, Capital, FeeBps, Knobs, SlippageBps, Source, StrategyName, Symbol, Zone

if TYPE_CHECKING:
    from sqengine.wire.replies import Backtest


def validate(
    strategy: StrategyName,
    symbol: Symbol = None,
    capital: Capital = None,
    knobs: Knobs = None,
    price: Annotated[float | None, typer.Option(min=1e-8, max=1e9, help="Check a ladder against this price.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check a strategy, and say in English what it does."""
    from sqengine.strategy import validation

    document = strategy_options.load_document(strategy, symbol, capital, knobs)
    report_validation(validation.validate(document, lambda _: Decimal(str(price)) if price else None), as_json)


def backtest(
    strategy: StrategyName,
    bars: BarsFile = None,
    tz: Zone = None,
    days: Days = None,
    start: Start = None,
    end: End = None,
    bar_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Execute on a source's bars of this size.")
    ] = None,
    source: Source = None,
    symbol: Symbol = None,
    capital: Capital = None,
    knobs: Knobs = None,
    fee_bps: FeeBps = None,
    slippage_bps: SlippageBps = None,
    as_json: AsJson = False,
) -> None:
    """Run a strategy over a file of bars, or over a source's history."""
    if bars and (days or source or bar_size):
        raise typer.BadParameter(
            "it takes no --days, --source or --bar-size. Use --from and --to.", param_hint="--bars"
        )
    if tz and not bars:
        raise typer.BadParameter("it is the zone of a file's times, so add --bars.", param_hint="--tz")
    request = {
        "strategy": strategy_options.load_document(strategy, symbol, capital, knobs),
        "costs": strategy_options.cost_overrides(fee_bps, slippage_bps),
        "days": days,
        "from": start,
        "to": end,
        "data_source": source,
        "bar_size": bar_size,
    }
    result = _run(request, bars, tz)
    if as_json:
        report(result, as_json, "")
    else:
        from sqtui.cli.backtest_summary import print_backtest

        print_backtest(result)


def _run(fields: dict[str, Any], path: Path | None, tz: str | None) -> "Backtest":
    from sqengine.feeding.history import fetch_history, given_history, run_history
    from sqengine.strategy.document import Strategy
    from sqengine.strategy.findings import checked
    from sqengine.wire.requests import BacktestRequest

    strategy = checked(Strategy, fields["strategy"])
    request = checked(BacktestRequest, fields)
    if path:
        from sqfeeds.files import read_file

        read = read_file(path, symbol=strategy.symbol, tz=tz)
        return run_history(strategy, request.costs, given_history(read.bars, request, path.name, read.notes), path.name)
    with history_of(strategy.symbol, request.data_source) as (provider, archive, now_ms):
        history = fetch_history(archive, strategy, request, now_ms)
    return run_history(strategy, request.costs, history, provider)


COMMANDS = (validate, backtest)

"""Commands that check and try a strategy. They need no running sandbox."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import typer

from sqtui.cli import strategy_source as strategy_options
from sqtui.cli.history import BarSize, Days, End, Start, fetching
from sqtui.cli.output import AsJson, Out, report, report_validation, save_report
from sqtui.cli.strategy_source import BarsFile, Capital, FeeBps, Knobs, SlippageBps, Source, StrategyName, Symbol, Zone

# From here, the Python in each trial, which threads take turns at, outlasts starting a process for each core.
_TRIALS_WORTH_PROCESSES = 1_500
_INTERRUPTED = 130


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
    bar_size: BarSize = None,
    source: Source = None,
    symbol: Symbol = None,
    capital: Capital = None,
    knobs: Knobs = None,
    fee_bps: FeeBps = None,
    slippage_bps: SlippageBps = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Run a strategy over a file of bars, or over a source's history."""
    from sqengine.research.history import Needs, report_history, run_history
    from sqengine.strategy.document import Strategy
    from sqengine.strategy.findings import checked
    from sqengine.wire.requests import BacktestRequest

    fields = _common_fields(bars, tz, days, start, end, bar_size, source, fee_bps, slippage_bps, out)
    document = strategy_options.load_document(strategy, symbol, capital, knobs)
    sound, request = checked(Strategy, document), checked(BacktestRequest, fields | {"strategy": document})
    with fetching(sound.symbol, request, bars, tz) as (name, fetch):
        history = fetch(Needs.of(sound))
    if out:
        save_report(result := report_history(sound, request.costs, history, name), out)
    shown = result if out else run_history(sound, request.costs, history, name)
    if as_json:
        report(shown, as_json, "")
    else:
        from sqtui.cli.backtest_summary import print_backtest

        print_backtest(shown)


def sweep(
    strategy: StrategyName,
    vary: Annotated[
        list[str],
        typer.Option(
            metavar="NAME=VALUES",
            help="A knob or a JSON pointer, with FROM:TO:STEP or a list: fast=10:50:2, /rules/*/when/ma_type=sma,ema.",
        ),
    ],
    bars: BarsFile = None,
    tz: Zone = None,
    days: Days = None,
    start: Start = None,
    end: End = None,
    bar_size: BarSize = None,
    source: Source = None,
    symbol: Symbol = None,
    capital: Capital = None,
    knobs: Knobs = None,
    fee_bps: FeeBps = None,
    slippage_bps: SlippageBps = None,
    rank_by: Annotated[str, typer.Option(metavar="SCORE", help="sharpe, return, sortino or calmar.")] = "sharpe",
    walk_forward: Annotated[
        bool, typer.Option("--walk-forward", help="Also choose on the past alone, and trade what came next.")
    ] = False,
    folds: Annotated[int | None, typer.Option(min=1, help="Walk forward in this many steps.  [default: 4]")] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this dask scheduler's workers.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="List this many trials.")] = 10,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Backtest every combination of some values, rank them, and say whether the best is only luck."""
    from sqengine.research.grid import Grid
    from sqengine.research.history import Needs
    from sqengine.research.sweep import Sweeper, crew_for, job_on_bars, job_on_source
    from sqengine.strategy.findings import checked
    from sqengine.strategy.library import Library
    from sqengine.wire.sweep_requests import SweepRequest
    from sqtui.cli.sweep_summary import print_sweep, watched

    fields = _common_fields(bars, tz, days, start, end, bar_size, source, fee_bps, slippage_bps, out)
    varied = strategy_options.pairs(vary, "--vary", "NAME=VALUES, such as fast=10:50:2")
    if len(varied) < len(vary):
        raise typer.BadParameter("it names one thing twice. Put all its values in one list.", param_hint="--vary")
    if library := strategy_options.library_holding(strategy):
        fields |= {"strategy": strategy, **dict(strategy_options.render_request(symbol, capital, knobs))}
    else:
        fields |= {"strategy": strategy_options.load_document(strategy, symbol, capital, knobs)}
    request = checked(
        SweepRequest, fields | {"vary": varied, "rank_by": rank_by, "walk_forward": folds or walk_forward}
    )
    if both := request.params.keys() & request.vary.keys():
        raise typer.BadParameter(f"{min(both)} is varied too. Leave one out.", param_hint="--set")
    grid = Grid((library or Library()).basis(request), request)
    first = Needs.of(grid.first_strategy())
    with fetching(first.symbol, request, bars, tz) as (name, fetch):
        job = (
            job_on_bars(request, grid, first, fetch(first))
            if bars
            else job_on_source(request, grid, grid.needs(), fetch, name)
        )
    with (
        crew_for(cluster, processes=request.trials >= _TRIALS_WORTH_PROCESSES) as crew,
        watched() as (progress, cancel),
    ):
        result = Sweeper(request, job, crew, progress, cancel).run()
    if out and result.best:
        save_report(result, out)
    if as_json:
        report(result, as_json, "")
    else:
        print_sweep(result, top)
    if result.state == "cancelled":
        raise typer.Exit(_INTERRUPTED)


def _common_fields(
    bars: Path | None,
    tz: str | None,
    days: int | None,
    start: str | None,
    end: str | None,
    bar_size: str | None,
    source: str | None,
    fee_bps: str | None,
    slippage_bps: str | None,
    out: Path | None,
) -> dict[str, Any]:
    if bars and (days or source or bar_size):
        raise typer.BadParameter(
            "it takes no --days, --source or --bar-size. Use --from and --to.", param_hint="--bars"
        )
    if tz and not bars:
        raise typer.BadParameter("it is the zone of a file's times, so add --bars.", param_hint="--tz")
    if out:
        from sqtui.reports import prepare_folder

        prepare_folder(out)  # before the work, which a bad path would waste
    costs = strategy_options.cost_overrides(fee_bps, slippage_bps)
    return {"costs": costs, "days": days, "from": start, "to": end, "data_source": source, "bar_size": bar_size}


COMMANDS = (validate, backtest, sweep)

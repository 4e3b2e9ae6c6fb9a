"""The STRATEGY argument, a file or a template, with the options that fill it in."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sqfeeds.errors import NotFound

if TYPE_CHECKING:
    from sqengine.strategy.library import Library
    from sqengine.wire.requests import RenderRequest

StrategyName = Annotated[
    str,
    typer.Argument(
        metavar="STRATEGY", help="A JSON file, a template's id, or a ladder as scaled:long:120:98:25:800:0.5."
    ),
]
Symbol = Annotated[str | None, typer.Option(help="Trade this symbol, such as SPY or BTC-USD.")]
Capital = Annotated[str | None, typer.Option(metavar="AMOUNT", help="Start with this much.")]
Knobs = Annotated[list[str] | None, typer.Option("--set", metavar="KNOB=VALUE", help="Set a template's knob.")]
FeeBps = Annotated[str | None, typer.Option(metavar="BPS", help="Override the fee.")]
SlippageBps = Annotated[str | None, typer.Option(metavar="BPS", help="Override slippage.")]
BarsFile = Annotated[Path | None, typer.Option("--bars", help="A CSV or Parquet file of bars.")]
Zone = Annotated[
    str | None, typer.Option("--tz", metavar="ZONE", help="The zone of a file's times, where they name none.")
]
Source = Annotated[str | None, typer.Option(help="A provider, a connection's id or label, or synthetic.")]


def load_document(name: str, symbol: str | None, capital: str | None, knobs: list[str] | None) -> Any:
    """Return the strategy document, not yet validated."""
    from sqengine.strategy.findings import InvalidForm
    from sqengine.strategy.json_text import read_json_file

    if library := library_holding(name):
        rendered = library.render(name, render_request(symbol, capital, knobs))
        if rendered.strategy is None:
            raise InvalidForm(rendered.findings)
        return rendered.strategy
    if knobs:
        raise typer.BadParameter("it sets a template's knobs, and STRATEGY is a file.", param_hint="--set")
    document = read_json_file(Path(name))
    return document | _given(symbol, capital) if isinstance(document, dict) else document


def own_library() -> "Library":
    from sqengine.strategy.library import Library
    from sqtui.settings import load_settings

    return Library(load_settings().home.expanduser())


def library_holding(name: str) -> "Library | None":
    """Return the templates if the name is one of them, or None if it is a file's."""
    from sqengine.strategy.findings import suggestion

    if os.path.isfile(name):  # noqa: PTH113, as pathlib raises for a name that is too long
        return None
    library = own_library()
    if name in library:
        return library
    if Path(name).suffix or len(Path(name).parts) > 1 or os.path.lexists(name):
        return None
    advice = suggestion(name, library.ids())
    raise NotFound(f"There is no file or template {name[:60]!r}. {advice}", "unknown_strategy")


def render_request(symbol: str | None, capital: str | None, knobs: list[str] | None) -> "RenderRequest":
    from sqengine.strategy.findings import checked
    from sqengine.wire.requests import RenderRequest

    return checked(RenderRequest, _given(symbol, capital) | {"params": pairs(knobs or [], "--set", "KNOB=VALUE")})


def cost_overrides(fee_bps: str | None, slippage_bps: str | None) -> dict[str, str] | None:
    given = {"fee_bps": fee_bps, "slippage_bps": slippage_bps}
    return {name: value for name, value in given.items() if value is not None} or None


def _given(symbol: str | None, capital: str | None) -> dict[str, str]:
    return {field: value for field, value in (("symbol", symbol), ("capital", capital)) if value is not None}


def pairs(settings: list[str], option: str, form: str) -> dict[str, str]:
    if malformed := [each for each in settings if "=" not in each]:
        raise typer.BadParameter(f"write {malformed[0]!r} as {form}.", param_hint=option)
    return {name.strip(): value.strip() for name, _, value in (each.partition("=") for each in settings)}

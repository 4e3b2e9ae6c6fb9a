"""The STRATEGY argument, a file or a template, with the options that fill it in."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from sqfeeds.errors import Invalid, NotFound

StrategyName = Annotated[str, typer.Argument(metavar="STRATEGY", help="A JSON file, or a template's id.")]
Symbol = Annotated[str | None, typer.Option(help="Trade this symbol, such as SPY or BTC-USD.")]
Capital = Annotated[str | None, typer.Option(metavar="AMOUNT", help="Start with this much.")]
Knobs = Annotated[list[str] | None, typer.Option("--set", metavar="KNOB=VALUE", help="Set a template's knob.")]
FeeBps = Annotated[str | None, typer.Option(metavar="BPS", help="Override the fee.")]
SlippageBps = Annotated[str | None, typer.Option(metavar="BPS", help="Override slippage.")]
BarsFile = Annotated[Path | None, typer.Option("--bars", help="A CSV of time, open, high, low, close and volume.")]
Source = Annotated[str | None, typer.Option(help="A connected provider, or synthetic.")]

_MAX_FILE_BYTES = 5 * 2**20


def load_document(name: str, symbol: str | None, capital: str | None, knobs: list[str] | None) -> Any:
    """Return the strategy document, not yet validated."""
    from sqengine.strategy.findings import InvalidForm, checked, suggestion
    from sqengine.strategy.templates import TEMPLATES, render_template
    from sqengine.wire.requests import RenderRequest

    given = {field: value for field, value in (("symbol", symbol), ("capital", capital)) if value is not None}
    path = Path(name)
    if name in TEMPLATES and not path.is_file():
        rendered = render_template(name, checked(RenderRequest, given | {"params": _pairs(knobs or [])}))
        if not rendered.runnable:
            raise InvalidForm(rendered.findings)
        return rendered.strategy
    if not path.suffix and len(path.parts) == 1 and not os.path.lexists(name):
        raise NotFound(f"There is no file or template {name!r}. {suggestion(name, TEMPLATES)}", "unknown_strategy")
    if knobs:
        raise typer.BadParameter("it sets a template's knobs, and STRATEGY is a file.", param_hint="--set")
    document = _read(path)
    return document | given if isinstance(document, dict) else document


def cost_overrides(fee_bps: str | None, slippage_bps: str | None) -> dict[str, str] | None:
    given = {"fee_bps": fee_bps, "slippage_bps": slippage_bps}
    return {name: value for name, value in given.items() if value is not None} or None


def _read(path: Path) -> Any:
    from sqengine.strategy.findings import parse_json

    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Invalid(f"{path} could not be read: {error.strerror}. Check the path.", "bad_file") from None
    except UnicodeDecodeError:
        raise Invalid(f"{path} is not UTF-8 text. Save it as UTF-8.", "bad_file") from None
    if len(text) > _MAX_FILE_BYTES:
        raise Invalid(f"{path} is over {_MAX_FILE_BYTES >> 20} MB, so it is no strategy. Check the path.", "bad_file")
    return parse_json(text, str(path))


def _pairs(settings: list[str]) -> dict[str, str]:
    if malformed := [each for each in settings if "=" not in each]:
        raise typer.BadParameter(f"write {malformed[0]!r} as KNOB=VALUE.", param_hint="--set")
    return {name.strip(): value.strip() for name, _, value in (each.partition("=") for each in settings)}

"""Commands for market data."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from sqfeeds.errors import Invalid
from sqtui.cli.output import AsJson, aside, report
from sqtui.cli.target import Target


def connect(
    context: typer.Context,
    provider: Annotated[str, typer.Argument(help="The vendor: alpaca.")],
    as_json: AsJson = False,
) -> None:
    """Prove a vendor's key and store it.

    It is taken from the vendor's usual environment variables, or else asked for. It is never an argument, where
    other users and the shell's history would see it.
    """
    from sqfeeds.vendors import find_vendor

    target = Target.of(context)
    if target.url:
        raise Invalid("Vendor keys go only to the local sandbox. Leave out --url and SONARQUANT_URL.", "not_local")
    vendor = find_vendor(provider)
    parts = {"key": vendor.key_variables} | ({"secret": vendor.secret_variables} if vendor.needs_secret else {})
    values = _from_environment(list(parts.values()))
    if values is None:
        aside(vendor.key_help)
        values = [_ask(f"{vendor.title} {part}", variables[0]) for part, variables in parts.items()]
    with target.client() as client:
        connected = client.connect(vendor.name, *values)
    report(connected, as_json, f"{connected.summary}\nNew books now trade on it: run `sqtui` and start a template.")


def _from_environment(choices: Sequence[Sequence[str]]) -> list[str] | None:
    names = [name for variables in choices for name in [each for each in variables if os.environ.get(each)][:1]]
    if len(names) < len(choices):
        return None
    if not sys.stdin.isatty():
        aside(f"Using {' and '.join(names)}.")
    elif not typer.confirm(f"Use the key in {' and '.join(names)}?", default=True, err=True):
        return None
    return [os.environ[name] for name in names]


def _ask(what: str, variable: str) -> str:
    answer = typer.prompt(what, hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    if not answer.strip():
        raise Invalid(f"No {what} was given. Type it, pipe it in on a line of its own, or set {variable}.", "no_key")
    return str(answer)

"""Tools for writing and trying a strategy."""

from typing import Any

from pydantic import Field

from sqengine.strategy.forms import Form, Name
from sqengine.wire.replies import Backtest
from sqengine.wire.requests import RenderRequest, Trial
from sqtui.client import Client
from sqtui.mcp.tool import Result, tool, trimmed

_EXAMPLES = ("rsi_reversion", "scaled")
_TRADES_SHOWN = 10
_POINTS_SHOWN = 12


class Draft(Form):
    strategy: dict[str, Any] = Field(description="A strategy document, as get_schema describes.")


class Filling(RenderRequest):
    template_id: Name


class Choice(Form):
    template_id: Name | None = Field(None, description="Describe only this one, with each knob's range and meaning.")


@tool()
def list_triggers(client: Client) -> Result:
    """List what a rule can say: every trigger with an example, and the edges, actions, sizes, exits and guards."""
    return client.catalogue().model_dump(exclude_defaults=True, exclude={"triggers": {"__all__": {"fields"}}})


@tool()
def get_schema(client: Client) -> Result:
    """Return the JSON Schema of a strategy document, with whole examples. Starting from render_template is shorter."""
    known = {template.id for template in client.templates()}
    examples = [client.render_template(name, {}).strategy for name in _EXAMPLES if name in known]
    return {"schema": trimmed(client.schema()), "examples": examples}


@tool(Draft)
def validate_strategy(client: Client, strategy: dict[str, Any]) -> Result:
    """Check a strategy. Every problem comes at once, each with a JSON pointer and a way out. Nothing is saved."""
    return client.validate(strategy)


@tool(Draft)
def render_strategy_english(client: Client, strategy: dict[str, Any]) -> Result:
    """Say in plain English exactly what a strategy does. Show this to your human before you run it."""
    return client.validate(strategy)


@tool(Trial)
def backtest_strategy(client: Client, **trial: Any) -> Result:
    """Run a strategy document, or a template's id, on past prices, with the engine that live books use.

    Read `confidence` and `flags` before you believe the figures.
    """
    return outline(client.backtest(trial))


def outline(result: Backtest) -> Result:
    step = max(len(result.equity) // _POINTS_SHOWN, 1)
    return {
        "metrics": result.metrics,
        "english": result.english,
        "data": result.data,
        "last_trades": result.trades[-_TRADES_SHOWN:],
        "equity": result.equity[::-step][::-1],
    }


@tool(Choice)
def list_templates(client: Client, template_id: str | None = None) -> Result:
    """List the ready-made strategies, with their knobs' defaults."""
    templates = client.templates()
    if chosen := [each for each in templates if each.id == template_id]:
        return {"templates": chosen}
    return {
        "templates": [
            {"id": each.id, "summary": each.summary, "params": {knob.name: knob.default for knob in each.knobs}}
            for each in templates
        ]
    }


@tool(Filling)
def render_template(client: Client, template_id: str, **request: Any) -> Result:
    """Turn a template into a strategy document, with its English. `params` sets knobs by name."""
    return client.render_template(template_id, request).model_dump(mode="json", exclude={"knobs"})

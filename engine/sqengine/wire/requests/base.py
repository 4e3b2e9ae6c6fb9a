"""What every request is built on, and the fields that several subjects share."""

import re
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field
from pydantic_core import to_json

from sqengine.strategy.forms import (
    MAX_CAPITAL,
    Form,
    Number,
    problem,
)
from sqengine.strategy.json_text import MAX_STRATEGY_MB
from sqfeeds.times import LAST_MS, MINUTE_MS, to_ms


def epoch_ms(value: Any) -> Any:
    # Up to eight digits are a year or a date, if anything.
    if isinstance(value, str) and not (value.isdigit() and (len(value) > 8 or int(value) % MINUTE_MS == 0)):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            message = f"{value[:40]!r} is not a time. Give epoch milliseconds, or ISO such as 2024-03-08T14:30:00Z."
            raise problem("bad_time", message) from None
    return to_ms(value) if isinstance(value, datetime) else value


def _agent_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@ -]{0,59}", name.strip()):
        raise problem("bad_name", "Use up to 60 letters, digits, spaces and . @ - _, starting with a letter or digit.")
    return name.strip()


AgentName = Annotated[str, AfterValidator(_agent_name)]
TimeMs = Annotated[int, Field(ge=0, lt=LAST_MS), BeforeValidator(epoch_ms)]


def _document_or_name(strategy: Any) -> Any:
    if not isinstance(strategy, dict | str):
        raise problem("bad_value", "Give a strategy document, a template's id, or a ladder's short form.")
    # A book keeps its document as it was sent, and a body that may hold bars can be vast.
    if len(to_json(strategy)) > MAX_STRATEGY_MB * 2**20:
        raise problem("too_large", f"A strategy is at most {MAX_STRATEGY_MB} MB. Remove what it does not need.")
    return strategy


StrategyOrName = Annotated[dict[str, Any] | str, BeforeValidator(_document_or_name)]


class Request(Form):
    # FastAPI warns about a body whose model is built late.
    model_config = ConfigDict(defer_build=False)


def _approval(value: Any) -> Any:
    return None if value is False else 0 if value is True else value


Approval = Annotated[
    Annotated[Number, Field(ge=0, le=10 * MAX_CAPITAL)] | None,
    BeforeValidator(_approval, json_schema_input_type=bool | float | None),
    Field(description="Entries wait for the operator: true for all, or the value over which they do."),
]

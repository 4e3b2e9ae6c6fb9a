"""Making a book, stepping it and changing it."""

import re
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from sqengine.strategy.forms import (
    Capital,
    Costs,
    Form,
    Guards,
    Name,
    Step,
    Symbol,
    Timeframe,
    problem,
)
from sqengine.wire.requests.base import (
    AgentName,
    Approval,
    Request,
    StrategyOrName,
    TimeMs,
)
from sqengine.wire.requests.market import (
    MAX_MARKET_BARS,
    BarList,
)
from sqengine.wire.words import LAST


class Playback(Form):
    """Bars for the sandbox to feed to a book by itself."""

    bars: BarList
    speed: float = Field(10, gt=0, le=1_000_000, description="Bars a second.")


class ReplayOptions(Form):
    days: int | None = Field(None, ge=1, le=36_500)
    warmup: int = Field(0, ge=0, le=MAX_MARKET_BARS, description="How many bars can be read before the first step.")
    blind: bool = Field(False, description="Hide the symbol, move the dates and rescale the prices.")
    session: Name | None = Field(None, description="An agent's books of one session share a cursor.")


class Replay(ReplayOptions):
    """Past bars that the agent steps through itself: these, or a source's for `days` or `from` and `to`."""

    bars: BarList | None = None
    from_: TimeMs | None = Field(None, alias="from")
    to: TimeMs | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(each is not None for each in (self.bars or self.from_, self.days)) != 1:
            raise problem("bad_replay", "Give the replay its bars, or a window by either from or days.", "bars")
        return self


class RunRequest(Request):
    mode: Literal["rules", "direct"]
    strategy: StrategyOrName | None = None
    symbol: Symbol | None = None
    capital: Capital | None = None
    guards: Guards | None = None
    timeframe: Timeframe | None = None
    name: Name | None = None
    agent: AgentName | None = Field(None, description="The key name that the operator hands this book to.")
    costs: Costs | None = None
    qty_step: Step | None = None
    tick: Step | None = None
    extended_hours: bool | None = None
    data_source: Name | None = Field(None, description='A connection id, a provider, "push" or "synthetic".')
    bar_size: Timeframe | None = Field(None, description="The size of pushed or played bars.")
    play: Playback | None = None
    replay: Replay | None = None
    approval: Approval = None

    @model_validator(mode="after")
    def _fits_its_mode(self) -> Self:
        in_document = ("symbol", "capital", "guards", "timeframe")
        settled = in_document[2:] if isinstance(self.strategy, str) else in_document
        needed, barred = (("strategy",), settled) if self.mode == "rules" else (in_document[:2], ("strategy",))
        for name in needed:
            if getattr(self, name) is None:
                raise problem("missing_field", f"Add {name!r}, which a {self.mode} book requires.", name)
        for name in barred:
            if getattr(self, name) is not None:
                way_out = "Set it in the strategy" if self.mode == "rules" else 'Use the mode "rules"'
                raise problem("wrong_mode", f"A {self.mode} book takes no {name!r} here. {way_out}.", name)
        if self.mode == "rules" and (self.replay or self.approval is not None):
            field = "replay" if self.replay else "approval"
            raise problem("wrong_mode", f'Only a book of the mode "direct" takes {field!r}.', field)
        if self.replay and (self.play or (self.replay.bars and self.data_source)):
            raise problem("two_sources", "A replay of your own bars takes no other source. Leave one out.", "replay")
        if self.play and self.data_source:
            raise problem("two_sources", "A book that plays bars takes no other source. Leave one out.", "data_source")
        return self


class NextRequest(Request):
    count: int = Field(1, ge=1, le=1_000, description="Replay this many bars, stopping early at a fill or a guard.")
    wait_seconds: float = Field(25, ge=0, le=60, description="How long a live book is waited for.")
    after_seq: int | None = Field(None, ge=0, le=LAST, description="On a live book, the `last_seq` that you had.")


class GuardsRequest(Request, Guards):
    """A guard that is left out is kept, and null lifts one."""

    model_config = Request.model_config


class RenameRequest(Request):
    name: Annotated[Name, BeforeValidator(lambda name: name.strip() if isinstance(name, str) else name)]


class SourceRequest(Request):
    data_source: Name = Field(description="A connection's id or label, or a provider.")


def _split_ratio(value: Any) -> Fraction:
    text = "1" if str(value).strip().lower() == "none" else str(value)
    if match := re.fullmatch(r"\s*(\d{1,4}(?:\.\d{1,4})?)\s*(?:(?::|/|-?for-?)\s*(\d{1,4})\s*)?", text):
        new, old = Fraction(match[1]), Fraction(match[2] or 1)
        if new and old:
            return new / old
    raise problem("bad_ratio", 'Give new shares for old, such as "2:1" or "1:10", or "none" if it did not split.')


class SplitRequest(Request):
    ratio: Annotated[Fraction, PlainValidator(_split_ratio, json_schema_input_type=str | float)]

"""Filling in a template, and trying a strategy on past bars."""

from typing import Any, Self

from pydantic import Field, model_validator

from sqengine.strategy.forms import (
    Capital,
    Costs,
    Name,
    Symbol,
    Timeframe,
    problem,
)
from sqengine.wire.requests.base import Request, StrategyOrName, TimeMs
from sqengine.wire.requests.market import BarList


class Window(Request):
    """Which of a source's bars are wanted."""

    days: int | None = Field(None, ge=1, le=36_500)
    from_: TimeMs | None = Field(None, alias="from")
    to: TimeMs | None = None
    data_source: Name | None = None
    bar_size: Timeframe | None = None

    @model_validator(mode="after")
    def _has_one_start(self) -> Self:
        if self.days is not None and self.from_ is not None:
            raise problem("two_windows", "Give days or from, not both.", "days")
        return self


class Trial(Window):
    """A strategy to try on past bars. `symbol` and `capital` fill in one that is given by name."""

    strategy: StrategyOrName
    symbol: Symbol | None = None
    capital: Capital | None = None
    costs: Costs | None = None

    @model_validator(mode="after")
    def _fills_in_only_a_name(self) -> Self:
        if isinstance(self.strategy, dict) and (self.symbol or self.capital):
            raise problem("wrong_mode", "Set this in the strategy.", "symbol" if self.symbol else "capital")
        return self


class BacktestRequest(Trial):
    bars: BarList | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.bars and (self.data_source or self.days):
            raise problem("two_sources", "Bars that you send take no data_source or days. Leave those out.")
        return self


class HistoryRequest(Trial):
    timeframe: Timeframe | None = Field(None, description="Stands in for the strategy's own.")


class RenderRequest(Request):
    """What is left out keeps the template's own value."""

    symbol: Symbol | None = None
    capital: Capital | None = None
    params: dict[str, Any] = Field(default_factory=dict)


class Preset(RenderRequest):
    """A template of one's own: another template with other defaults, or a whole strategy."""

    template: Name | None = None
    strategy: dict[str, Any] | None = None
    name: Name | None = None
    summary: str | None = Field(None, max_length=1_000)

    @model_validator(mode="after")
    def _has_one_basis(self) -> Self:
        if (self.template is None) == (self.strategy is None) or (self.params and not self.template):
            raise problem("bad_preset", "Give either a template, with any params, or a strategy.", "template")
        return self

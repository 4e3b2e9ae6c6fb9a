"""Bars that are sent or asked for, and the vendors that supply them."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    SecretStr,
    StrictFloat,
    StrictInt,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
    with_config,
)

from sqengine.strategy.forms import (
    Form,
    Name,
    Number,
    Symbol,
    Timeframe,
    at_most,
    problem,
)
from sqengine.wire.requests.base import Request, TimeMs
from sqfeeds.fixed import MAX_PRICE
from sqfeeds.times import LAST_MS

MAX_BARS = 2_000_000
# Every book waits while a push is written, so one is kept short.
MAX_PUSHED_BARS = 100_000
MAX_MARKET_BARS = 5_000
MAX_VENDOR_KEY = 1_000
MAX_LABEL = 60
BarPrice = Annotated[Number, Field(gt=0, le=MAX_PRICE)]


class BarInput(Form):
    time_ms: TimeMs
    open: BarPrice
    high: BarPrice
    low: BarPrice
    close: BarPrice
    volume: float = Field(0, ge=0, allow_inf_nan=False)


# Past this, a float no longer keeps all eight decimals.
_PlainPrice = Annotated[StrictFloat, Field(gt=0, le=10_000_000)]


@with_config(extra="forbid")
@dataclass(slots=True)
class PlainBar:
    """A `BarInput` of bare numbers, which takes a fraction of the time and memory."""

    time_ms: Annotated[StrictInt, Field(ge=0, lt=LAST_MS)]
    open: _PlainPrice
    high: _PlainPrice
    low: _PlainPrice
    close: _PlainPrice
    volume: Annotated[StrictFloat, Field(ge=0, allow_inf_nan=False)] = 0


@cache
def _plain_bars() -> TypeAdapter[list[PlainBar]]:
    return TypeAdapter(Annotated[list[PlainBar], Field(min_length=1, fail_fast=True)])


def _plain_if_all_are(bars: Any, read_in_full: ValidatorFunctionWrapHandler) -> Any:
    try:
        return _plain_bars().validate_python(bars)
    except ValidationError:
        return read_in_full(bars)


# Only the first bad bar is reported, as a mistake in one is likely to be in them all.
BarList = Annotated[
    list[BarInput],
    Field(min_length=1, max_length=MAX_BARS, fail_fast=True),
    WrapValidator(_plain_if_all_are),
    at_most(MAX_BARS, "A request holds at most {} bars. Send a shorter period, or longer bars.", "too_many_bars"),
]


class PushRequest(Request):
    """Several bars. One alone may be sent bare."""

    bars: Annotated[
        list[BarInput],
        Field(min_length=1, max_length=MAX_PUSHED_BARS, fail_fast=True),
        WrapValidator(_plain_if_all_are),
        at_most(MAX_PUSHED_BARS, "A push holds at most {} bars. Send them in several.", "too_many_bars"),
    ]

    @model_validator(mode="before")
    @classmethod
    def _wrap_bare_bar(cls, data: Any) -> Any:
        return {"bars": [data]} if isinstance(data, dict) and "bars" not in data else data


class MarketQuery(Request):
    """Which closed bars are wanted: a symbol's, or those that a book has been fed."""

    symbol: Symbol | None = None
    run_id: Name | None = None
    timeframe: Timeframe | None = Field(None, description="Left out, a replay's step, a book's bar size, or 1m.")
    count: int | None = Field(None, ge=1, le=MAX_MARKET_BARS)

    @model_validator(mode="after")
    def _names_a_market(self) -> Self:
        if not (self.symbol or self.run_id):
            raise problem("missing_field", "Give a symbol, or the run_id of a book.", "symbol")
        return self


class IndicatorQuery(MarketQuery):
    expression: str = Field(max_length=60, description="Such as ema(21), rsi(14), atr(14), macd or vwap.")


class ConnectRequest(Request):
    provider: Name
    key: SecretStr | None = Field(None, max_length=MAX_VENDOR_KEY)
    secret: SecretStr | None = Field(None, max_length=MAX_VENDOR_KEY)
    label: Annotated[str, Field(max_length=MAX_LABEL)] | None = None
    replace: bool | Name | None = Field(
        None, description="The connection whose key this replaces; true for the only one."
    )

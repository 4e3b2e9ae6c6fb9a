"""The parts that strategies and direct orders share: numbers, sizes, exits, costs and guards."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StrictStr,
    model_validator,
)
from pydantic_core import PydanticCustomError

from sqengine.strategy.drafts import Clash, Draft
from sqfeeds.fixed import MAX_PRICE, plain
from sqfeeds.symbols import normal_symbol
from sqfeeds.times import size_ms, size_name

SMALLEST = Decimal("0.00000001")
CONDITION_KEYS = ("trigger", "all", "any", "not")
MAX_CAPITAL = 1_000_000_000

Number = Annotated[Decimal, PlainSerializer(plain, return_type=str, when_used="json")]
Price = Annotated[Number, Field(ge=SMALLEST, le=MAX_PRICE)]
Capital = Annotated[Number, Field(ge=1, le=MAX_CAPITAL)]
Quantity = Annotated[Number, Field(ge=SMALLEST, le=10**18)]
Step = Annotated[Number, Field(ge=SMALLEST, le=10**10, decimal_places=8)]
Percent = Annotated[Number, Field(ge=SMALLEST, le=100)]
Multiple = Annotated[Number, Field(ge=SMALLEST, le=1000)]
# A level that may be 0 has no least size to bound its digits, and every one of them is spelt out in English.
Level = Annotated[Number, Field(decimal_places=30)]
NotAFlag = BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)
Count = Annotated[int, Field(ge=1, le=10**9), NotAFlag]
Symbol = Annotated[StrictStr, AfterValidator(normal_symbol)]
Timeframe = Annotated[str, AfterValidator(lambda name: size_name(size_ms(name)))]
Name = Annotated[str, Field(min_length=1, max_length=120)]


_MOST_UNKNOWN_FIELDS = 200
_WORD_FIELDS = ("trigger", "edge", "ma_type", "band", "action", "type", "side")


def _in_lower_case(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    return data | {name: word.strip().lower() for name in _WORD_FIELDS if isinstance(word := data.get(name), str)}


# For an object whose fixed words may be written as BUY or Ema. It runs first, since they choose the object's form.
Caseless = BeforeValidator(_in_lower_case)


def _is_plain_text(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.isprintable())


class UnknownField(NamedTuple):
    """Stands in for the value of a field that a form lacks, so that its error can name the nearest real one."""

    known: tuple[str, ...]


class Form(BaseModel):
    """Input from a person or an agent. An unknown field is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, serialize_by_alias=True, coerce_numbers_to_str=True
    )

    @classmethod
    def clashes(cls, draft: Draft) -> Iterable[Clash]:
        """Compare fields with each other. Unlike a validator, this runs however many of the rest are wrong."""
        return ()

    @model_validator(mode="before")
    @classmethod
    def _sort_out_fields(cls, data: Any) -> Any:
        if not isinstance(data, dict) or (data.keys() <= cls.model_fields.keys() and None not in data.values()):
            return data
        known = {field.alias or name: field for name, field in cls.model_fields.items()}
        # Null stands for a field that is left out, except where it is that field's own value.
        nulls = {name for name, field in known.items() if data.get(name) is None and field.default is not None}
        # Each unknown field costs an error, so a flood of them is cut short.
        read = islice(data.items(), len(known) + _MOST_UNKNOWN_FIELDS)
        return {
            name: value if name in known else UnknownField(tuple(known))
            for name, value in read
            if name not in nulls and not (name == "$schema" and _is_plain_text(value))  # which editors add
        }


def problem(code: str, message: str, field: str = "") -> PydanticCustomError:
    """Return an error for a validator to raise about one field of its form."""
    return PydanticCustomError("form", "{message}", {"message": message, "code": code, "field": field})


def at_most(most: int, message: str, code: str) -> BeforeValidator:
    """Bound a list before any of it is read. The message has a place for the limit."""

    def check(items: Any) -> Any:
        if isinstance(items, list) and len(items) > most:
            raise problem(code, message.format(f"{most:,}"))
        return items

    return BeforeValidator(check)


class ShareSize(Form):
    """A percentage: of equity, of buying power, or of equity put at risk by the stop."""

    type: Literal["equity_pct", "cash_pct", "risk_pct"]
    value: Percent


class AmountSize(Form):
    """A sum of money: the order's value, or what its stop puts at risk."""

    type: Literal["notional", "risk_amount"]
    value: Annotated[Number, Field(ge=SMALLEST, le=10 * MAX_CAPITAL)]


class QtySize(Form):
    """A number of shares or coins."""

    type: Literal["qty"]
    value: Quantity


Size = Annotated[ShareSize | AmountSize | QtySize, Field(discriminator="type"), Caseless]


class PercentStop(Form):
    """A percentage from the entry, or (`trail_pct`) from the best price since."""

    type: Literal["pct", "trail_pct"]
    value: Annotated[Number, Field(ge=SMALLEST, lt=100)]


class PercentTarget(Form):
    """A percentage from the entry."""

    type: Literal["pct"]
    value: Annotated[Number, Field(ge=SMALLEST, le=100_000)]


class PriceExit(Form):
    """An exit at a price, or `by` a distance from the entry."""

    type: Literal["price", "by"]
    value: Price


class MultipleStop(Form):
    """A multiple of ATR(14) from the entry, or (`trail_atr`) from the best price since."""

    type: Literal["atr", "trail_atr"]
    multiple: Multiple


class MultipleTarget(Form):
    """A multiple of ATR(14), or (`rr`) of the stop's distance."""

    type: Literal["atr", "rr"]
    multiple: Multiple


Stop = Annotated[PercentStop | PriceExit | MultipleStop, Field(discriminator="type"), Caseless]
Target = Annotated[PercentTarget | PriceExit | MultipleTarget, Field(discriminator="type"), Caseless]


def exit_amount(form: Stop | Target) -> Decimal:
    return form.multiple if isinstance(form, MultipleStop | MultipleTarget) else form.value


def uses_atr(*exits: Stop | Target | None) -> bool:
    return any(form is not None and form.type.endswith("atr") for form in exits)


def stop_needed_by(size_type: str, target_type: str, field: str) -> Iterator[str]:
    """Yield a message for a size, and for a target, that is measured by the stop which belongs in this field."""
    if size_type in ("risk_pct", "risk_amount"):
        yield f"A {size_type} size is measured by the stop. Add {field}, or use another size."
    if target_type == "rr":
        yield f"An rr target is measured by the stop. Add {field}, or use another target."


class Costs(Form):
    """In basis points. Left out, the fee is 10 for crypto and 0 for stocks, and slippage is 2."""

    fee_bps: Annotated[Level, Field(ge=0, le=1000)] | None = None
    slippage_bps: Annotated[Level, Field(ge=0, le=1000)] | None = None

    def over(self, other: "Costs") -> "Costs":
        return other.model_copy(update={name: value for name, value in self if value is not None})


class Guards(Form):
    """Circuit breakers. They block entries or halt the book, and never block an exit."""

    max_drawdown_pct: Percent | None = None
    daily_loss_limit_pct: Percent | None = None
    max_trades_per_day: Count | None = None
    max_open_positions: Count | None = None

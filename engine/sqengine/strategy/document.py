"""The strategy document."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Union

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from sqengine.strategy.forms import (
    Capital,
    Costs,
    Count,
    Form,
    Guards,
    Name,
    Percent,
    Size,
    Step,
    Stop,
    Symbol,
    Target,
    Timeframe,
    problem,
    require_stop,
)
from sqengine.strategy.triggers import TRIGGERS, MarketTrigger, Trigger

MAX_RULES = 100
MAX_CONDITIONS = 1_000
MAX_NESTING = 20


class AllOf(Form):
    all: list["Condition"] = Field(min_length=1)


class AnyOf(Form):
    any: list["Condition"] = Field(min_length=1)


class Not(Form):
    not_: "Condition" = Field(alias="not")


def _shape_of(condition: Any) -> str | None:
    if isinstance(condition, Form):
        condition = type(condition).model_fields
    if not isinstance(condition, dict):
        return None
    # Bracketed, so that a tag in an error's location is never taken for a field.
    return next((f"<{key.rstrip('_')}>" for key in ("trigger", "all", "any", "not", "not_") if key in condition), None)


if TYPE_CHECKING:
    Condition = Trigger | AllOf | AnyOf | Not
else:
    Condition = Annotated[
        Annotated[Union[*TRIGGERS.values()], Field(discriminator="trigger"), Tag("<trigger>")]
        | Annotated[AllOf, Tag("<all>")]
        | Annotated[AnyOf, Tag("<any>")]
        | Annotated[Not, Tag("<not>")],
        Discriminator(
            _shape_of,
            custom_error_type="bad_condition",
            custom_error_message="A condition is an object with one of trigger, all, any or not",
        ),
    ]


def parts_of(condition: Condition) -> list[Condition]:
    if isinstance(condition, Trigger):
        return []
    if isinstance(condition, Not):
        return [condition.not_]
    return condition.all if isinstance(condition, AllOf) else condition.any


def triggers_of(condition: Condition) -> Iterator[Trigger]:
    if isinstance(condition, Trigger):
        yield condition
    for part in parts_of(condition):
        yield from triggers_of(part)


class Action(Form):
    reason: str | None = Field(None, max_length=1_000)


class Enter(Action):
    """Enter long (`buy`) or short (`sell`), closing the other side first."""

    action: Literal["buy", "sell"]
    size: Size
    stop: Stop | None = None
    target: Target | None = None

    @model_validator(mode="before")
    @classmethod
    def _sell_is_not_close(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("action") == "sell" and "size" not in data:
            message = 'A sell enters short, so it needs a size. To leave a long position, use the action "close".'
            raise problem("sell_needs_size", message, "size")
        return data

    @model_validator(mode="after")
    def _has_stop_if_measured_by_one(self) -> Self:
        require_stop(self.size, self.stop, self.target, "stop")
        return self


class Reduce(Action):
    """Close a percentage of the position, oldest lot first."""

    action: Literal["reduce"]
    pct: Percent


class MoveStop(Action):
    """Give every lot this stop, measured from its own entry, from the next bar."""

    action: Literal["move_stop"]
    stop: Stop


class PlainAction(Action):
    """Close the position, cancel resting orders, or halt the book."""

    action: Literal["close", "cancel_all", "halt"]


def _within_nesting(condition: Any) -> Any:
    level = [condition]
    for _ in range(MAX_NESTING):
        values = [each.get(key) for each in level if isinstance(each, dict) for key in ("all", "any", "not")]
        level = [part for value in values if value for part in (value if isinstance(value, list) else [value])]
        if not level:
            return condition
    raise problem("too_deep", f"Conditions nest at most {MAX_NESTING} deep. Flatten this one.")


class Rule(Form):
    id: Name
    when: Annotated[Condition, BeforeValidator(_within_nesting)]
    then: Annotated[Enter | Reduce | MoveStop | PlainAction, Field(discriminator="action")]
    only_when_flat: bool = False
    cooldown_bars: int = Field(0, ge=0, le=10**9)
    max_fires: Count | None = None


class Strategy(Form):
    schema_: Literal[1, "1"] = Field(1, alias="schema")
    name: Name = "Strategy"
    symbol: Symbol
    timeframe: Timeframe
    capital: Capital
    guards: Guards = Field(default_factory=Guards)
    rules: list[Rule] = Field(min_length=1, max_length=MAX_RULES)
    costs: Costs = Field(default_factory=Costs)
    qty_step: Step | None = None
    extended_hours: bool = False

    @model_validator(mode="after")
    def _rules_are_distinct_and_bounded(self) -> Self:
        ids = [rule.id for rule in self.rules]
        for index, name in enumerate(ids):
            if name in ids[:index]:
                raise problem("duplicate_id", f"Two rules have the id {name!r}. Rename one.", f"rules/{index}/id")
        if sum(1 for _ in self.triggers()) > MAX_CONDITIONS:
            raise problem("too_many_triggers", f"A strategy holds at most {MAX_CONDITIONS:,} triggers.", "rules")
        return self

    def triggers(self) -> Iterator[Trigger]:
        for rule in self.rules:
            yield from triggers_of(rule.when)

    def in_running_order(self) -> list[Rule]:
        """Return exits first and then entries, each in document order."""
        return sorted(self.rules, key=lambda rule: isinstance(rule.then, Enter))

    def bars_needed(self) -> int:
        return max((each.bars_needed() for each in self.triggers() if isinstance(each, MarketTrigger)), default=0)

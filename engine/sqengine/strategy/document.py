"""The strategy document."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union

from pydantic import BeforeValidator, Discriminator, Field, Tag
from pydantic_core import PydanticCustomError

from sqengine.strategy.drafts import Clash, Draft
from sqengine.strategy.forms import (
    CONDITION_KEYS,
    Capital,
    Caseless,
    Costs,
    Count,
    Form,
    Guards,
    Name,
    NotAFlag,
    Percent,
    Size,
    Step,
    Stop,
    Symbol,
    Target,
    Timeframe,
    problem,
    stop_needed_by,
)
from sqengine.strategy.ladder import GridOrShortForm, ladder_clashes, ladder_draft
from sqengine.strategy.triggers import TRIGGERS, Trigger

MAX_RULES = 100
MAX_TRIGGERS = 1_000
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
    return next((f"<{key.rstrip('_')}>" for key in (*CONDITION_KEYS, "not_") if key in condition), None)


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
        Caseless,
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
    """Enter long on a buy and short on a sell, closing the other side first."""

    action: Literal["buy", "sell"]
    size: Size
    stop: Stop | None = None
    target: Target | None = None

    @classmethod
    def clashes(cls, draft: Draft) -> Iterator[Clash]:
        if draft.word("action") == "sell" and not draft.has("size"):
            message = 'A sell enters short, so it needs a size. To leave a long position, use the action "close".'
            yield draft.clash("size", "sell_needs_size", message)
        if not draft.has("stop"):
            for message in stop_needed_by(draft.word("size", "type"), draft.word("target", "type"), "stop"):
                yield draft.clash("stop", "needs_stop", message)


class Reduce(Action):
    """Close a percentage of the position, oldest lot first."""

    action: Literal["reduce"]
    pct: Percent


class MoveStop(Action):
    """Give every lot this stop, measured from its own entry, from the next bar."""

    action: Literal["move_stop"]
    stop: Stop


class Close(Action):
    """Close the position."""

    action: Literal["close"]


class CancelAll(Action):
    """Cancel the orders that earlier rules placed at this same close. Stops, targets and a ladder stay."""

    action: Literal["cancel_all"]


class Halt(Action):
    """Cancel every order, close everything at the next open, and trade no more until the operator resumes."""

    action: Literal["halt"]


AnyAction = Enter | Close | Reduce | MoveStop | CancelAll | Halt


def _leaves(condition: Draft, depth: int = 1) -> Iterator[tuple[Draft, int]]:
    """Yield whatever stands where a trigger should, with its depth. It goes one step past the limit at most."""
    is_leaf = True
    if depth <= MAX_NESTING and not condition.fields.keys().isdisjoint(("all", "any", "not")):
        negated = [condition.part("not", Trigger)] if condition.has("not") else []
        for part in chain(condition.parts("all", Trigger), condition.parts("any", Trigger), negated):
            is_leaf = False
            yield from _leaves(part, depth + 1)
    if is_leaf:
        yield condition, depth


def _within_nesting(condition: Any) -> Any:
    if any(depth > MAX_NESTING for _, depth in _leaves(Draft(Trigger, condition))):
        raise problem("too_deep", f"Conditions nest at most {MAX_NESTING} deep. Flatten this one.")
    return condition


def _excess(rules: Any) -> PydanticCustomError | None:
    """Counting stops at the limit, so that a vast document is refused as quickly as a small one is read."""
    listed = rules if isinstance(rules, list) else []
    advice = "Remove some, or share them between books."
    if len(listed) > MAX_RULES:
        return problem("too_many_rules", f"A strategy holds at most {MAX_RULES} rules. {advice}")
    triggers = (leaf for rule in listed for leaf in _leaves(Draft(Form, rule).part("when", Trigger)))
    if any(islice(triggers, MAX_TRIGGERS, None)):
        return problem("too_many_triggers", f"A strategy holds at most {MAX_TRIGGERS:,} triggers. {advice}")
    return None


def _within_limits(rules: Any) -> Any:
    if excess := _excess(rules):
        raise excess
    return rules


class Rule(Form):
    id: Name
    when: Annotated[Condition, BeforeValidator(_within_nesting)]
    then: Annotated[AnyAction, Field(discriminator="action"), Caseless]
    only_when_flat: bool = Field(False, description="Act only with no lot and no resting entry.")
    cooldown_bars: Annotated[int, Field(ge=0, le=10**9), NotAFlag] = Field(
        0, description="Stay silent for this many decision bars after acting."
    )
    max_fires: Count | None = Field(None, description="The most times that the rule may act.")


class Strategy(Form):
    """Rules, a ladder or both, with the book that they trade."""

    schema_: Literal[1, "1"] = Field(1, alias="schema")
    name: Name = "Strategy"
    symbol: Symbol = Field(description="A stock such as SPY, or a coin such as BTC-USD.")
    timeframe: Timeframe = Field(description="The length of a decision bar, such as 5m, 4h or 1D.")
    capital: Capital
    guards: Guards = Field(default_factory=Guards)
    rules: Annotated[list[Rule], Field(max_length=MAX_RULES), BeforeValidator(_within_limits)] = Field([])
    grid: GridOrShortForm | None = None
    costs: Costs = Field(default_factory=Costs)
    qty_step: Step | None = Field(None, description="Quantities are whole numbers of this.")
    tick: Step | None = Field(None, description="A ladder's levels are whole numbers of this.")
    extended_hours: bool = Field(False, description="Trade a stock from 04:00 to 20:00 New York.")

    @classmethod
    def clashes(cls, draft: Draft) -> Iterator[Clash]:
        if not draft.has("grid") and draft.fields.get("rules") in (None, []):
            yield draft.clash("rules", "nothing_to_run", "Add at least one rule, or a grid.")
        ladder_side = ladder_draft(draft).word("side")
        ids = set()
        for rule in () if _excess(draft.fields.get("rules")) else draft.parts("rules", Rule):
            if (name := rule.sound("id")) and name in ids:
                yield rule.clash("id", "duplicate_id", f"Two rules have the id {name!r}. Rename one.")
            ids.add(name)
            for trigger, _ in _leaves(rule.part("when", Trigger)):
                if form := TRIGGERS.get(trigger.word("trigger")):
                    yield from form.clashes_in(Draft(form, trigger.fields, trigger.pointer), draft)
            action = rule.part("then", Enter)
            if action.word("action") in ("buy", "sell"):
                yield from Enter.clashes(action)
            if (ladder_side, action.word("action")) in (("long", "sell"), ("short", "buy")):
                message = f"A rule cannot enter against a {ladder_side} ladder. Run it as a book of its own."
                yield action.clash("action", "against_ladder", message)
        if draft.has("grid"):
            yield from ladder_clashes(draft)

    def triggers(self) -> Iterator[Trigger]:
        for rule in self.rules:
            yield from triggers_of(rule.when)

    def in_running_order(self) -> list[Rule]:
        """Return exits first and then entries, each in document order."""
        return sorted(self.rules, key=lambda rule: isinstance(rule.then, Enter))

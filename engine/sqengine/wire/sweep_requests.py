"""Asking for a sweep."""

import math
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from sqengine.strategy.forms import problem
from sqengine.wire.requests import BacktestRequest
from sqengine.wire.research import Score, Value

MAX_TRIALS = 10_000
MAX_VARIED = 8
MAX_FOLDS = 20
USUAL_FOLDS = 4

_LONGEST_VALUE = 200
_MOST_DIGITS = 15  # as many as a JSON number keeps
_FORMS = "Write FROM:TO:STEP, such as 10:50:2, or a list, such as sma,ema."


def _values(given: Any) -> list[Value]:
    if isinstance(given, str):
        ends = [_number(part) for part in given.split(":", 3)]
        is_range = len(ends) > 1 and ends[0] is not None
        given = _range(given, ends) if is_range else [_typed(part.strip()) for part in given.split(",", MAX_TRIALS)]
    given = given.tolist() if hasattr(given, "tolist") else given  # numpy's and pandas' own
    if not isinstance(given, list | tuple | range) or not given:
        raise problem("bad_values", f"It has no values. {_FORMS}")
    if len(given[: MAX_TRIALS + 1]) > MAX_TRIALS:
        raise problem("too_many_trials", f"It has over {MAX_TRIALS:,} values. Take longer steps.")
    given = [_as_builtin(each) for each in given]
    if not all(map(_is_value, given)):
        raise problem("bad_values", f"Each value is a number, true, false or a short text. {_FORMS}")
    return list(dict.fromkeys(given))


def _as_builtin(value: Any) -> Any:
    number = value.item() if hasattr(value, "item") else value
    return _typed(str(number)) if isinstance(number, Decimal) else number


def _is_value(value: Any) -> bool:
    if isinstance(value, str):
        return 0 < len(value) <= _LONGEST_VALUE
    return isinstance(value, int | float) and abs(value) < 10**_MOST_DIGITS


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text[:_LONGEST_VALUE])
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < _MOST_DIGITS else None


def _plain(number: Decimal) -> int | float:
    return int(number) if number == int(number) else float(number)


def _typed(text: str) -> Value:
    number = _number(text)
    return {"true": True, "false": False}.get(text.lower(), text) if number is None else _plain(number)


def _range(text: str, ends: list[Decimal | None]) -> list[Value]:
    numbers = [end for end in ends if end is not None]
    if len(numbers) < len(ends) or len(ends) > 3:
        raise problem("bad_values", f"{text[:60]!r} is not a range. {_FORMS}")
    first, last, step = (*numbers, Decimal(1))[:3]
    if step <= 0 or last < first:
        raise problem("bad_values", f"{text[:60]!r} must run upwards, by a step above 0. {_FORMS}")
    count = min(int((last - first) / step), MAX_TRIALS) + 1
    return [_plain(first + index * step) for index in range(count)]


Values = Annotated[list[Value], BeforeValidator(_values, json_schema_input_type=list[Value] | str)]
Varied = Annotated[str, Field(min_length=1, max_length=_LONGEST_VALUE)]


def _folds(value: Any) -> Any:
    return USUAL_FOLDS if value is True else value


class SweepRequest(BacktestRequest):
    params: dict[str, Any] = Field(default_factory=dict, description="A template's knobs that stay fixed.")
    vary: dict[Varied, Values] = Field(
        min_length=1,
        max_length=MAX_VARIED,
        description="By a knob's name or a JSON pointer: a list of values, or FROM:TO:STEP.",
    )
    rank_by: Score = "sharpe"
    walk_forward: Annotated[int, Field(ge=0, le=MAX_FOLDS), BeforeValidator(_folds)] = Field(
        0, description=f"The number of folds; true for {USUAL_FOLDS}."
    )

    @property
    def trials(self) -> int:
        return math.prod(map(len, self.vary.values()))

    @model_validator(mode="after")
    def _is_a_grid_that_can_run(self) -> Self:
        if self.trials > MAX_TRIALS:
            message = f"That makes {self.trials:,} trials, and the most is {MAX_TRIALS:,}. Take longer steps."
            raise problem("too_many_trials", message, "vary")
        if self.params and isinstance(self.strategy, dict):
            raise problem("no_knobs", "Only a template has knobs. Set these in the strategy.", "params")
        return self

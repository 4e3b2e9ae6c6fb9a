"""Turning a form's errors into findings, each with a JSON pointer and a way out."""

import difflib
import re
import reprlib
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, from_json

from sqengine.strategy.forms import UnknownField
from sqfeeds.errors import Invalid, Refusal

F = TypeVar("F", bound=BaseModel)

_MOST_FINDINGS = 100
_NUMBER_FAULTS = {
    **dict.fromkeys(("decimal_parsing", "decimal_type", "float_parsing", "float_type"), "a number"),
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "a whole number"),
}


class Finding(BaseModel):
    severity: Literal["error", "warning"]
    code: str = ""
    pointer: str = ""
    message: str

    def __str__(self) -> str:
        return f"{self.pointer}: {self.message}" if self.pointer else self.message


class InvalidForm(Invalid):
    def __init__(self, findings: list[Finding]) -> None:
        super().__init__("\n".join(map(str, findings)), findings[0].code)
        self.args = (findings,)
        self.findings = findings


def parse_json(text: str | bytes, what: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise Invalid(f"{what} is not valid JSON: {error}.", "bad_json") from None


def checked(form: type[F], data: Any, under: str = "") -> F:
    """Return the data as a form, or raise every problem with it. `under` is the data's place in a larger document."""
    try:
        return form.model_validate(data)
    except ValidationError as error:
        findings = findings_of(error.errors(include_url=False), data)
        raise InvalidForm([each.model_copy(update={"pointer": under + each.pointer}) for each in findings]) from None


def findings_of(errors: Sequence[ErrorDetails], data: Any) -> list[Finding]:
    return [_finding(error, data) for error in errors[:_MOST_FINDINGS]]


def suggestion(word: object, choices: Iterable[str]) -> str:
    """Name the nearest choice, or else all of them."""
    known = list(choices)
    nearest = difflib.get_close_matches(str(word)[:100].lower(), known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Use one of: {', '.join(known)}."


def _finding(error: ErrorDetails, data: Any) -> Finding:
    kind, given, context = error["type"], error["input"], error.get("ctx", {})
    path = _path_in(data, error["loc"], ends_in_absent_field=kind == "missing")
    name = path[-1] if path else ""
    choices = re.findall(r"'([^']*)'", str(context.get("expected_tags") or context.get("expected", "")))
    code, message = "bad_value", f"{_reworded(error['msg'])}, not {_quoted(given)}."
    if kind == "form":
        code, message = context["code"], context["message"]
        path += filter(None, context["field"].split("/"))
    elif isinstance(context.get("error"), Refusal):
        code, message = context["error"].code, context["error"].message
    elif isinstance(given, UnknownField):
        code, message = "unknown_field", f"There is no field {_quoted(name)} here. {suggestion(name, given.known)}"
    elif kind == "missing" and name == "edge":
        code = "missing_edge"
        message = "Add an edge: crosses_above or crosses_below fire once, is_above or is_below hold while true."
    elif kind in ("missing", "union_tag_not_found"):
        path += [context["discriminator"].strip("'")] if context else []
        code, message = "missing_field", f"Add {path[-1]!r}, which is required."
    elif kind == "union_tag_invalid":
        path.append(context["discriminator"].strip("'"))
        code = f"unknown_{path[-1]}"
        message = f"There is no {path[-1]} {_quoted(context['tag'])}. {suggestion(context['tag'], choices)}"
    elif kind == "literal_error" and len(choices) > 1:
        message = f"{_quoted(given)} is not a known {name}. {suggestion(given, choices)}"
    elif kind in _NUMBER_FAULTS:
        message = f"This should be {_NUMBER_FAULTS[kind]}, not {'empty' if given == '' else _quoted(given)}."
    elif kind in ("model_type", "model_attributes_type", "dict_type"):
        message = f"This should be a JSON object, not {_quoted(given)}."
    elif kind in ("too_short", "too_long"):
        message = f"{error['msg'].replace(' after validation', '')}."
    pointer = "".join(f"/{part.replace('~', '~0').replace('/', '~1')}" for part in path)
    return Finding(severity="error", code=code, pointer=pointer, message=message)


def _path_in(data: Any, location: Sequence[str | int], ends_in_absent_field: bool) -> list[str]:
    """Keep the steps of an error's location that are places in the data, and drop the names of union members."""
    path = []
    for step in location:
        if (isinstance(data, dict) and step in data) or (isinstance(data, list) and isinstance(step, int)):
            data = data[step]  # type: ignore[index]
            path.append(str(step)[:100])
    return [*path, str(location[-1])] if ends_in_absent_field and location else path


def _reworded(message: str) -> str:
    plain = message.replace("Input should", "This should").replace("greater than or equal to", "at least")
    return plain.replace("less than or equal to", "at most").replace("1E-8", "0.00000001")


def _quoted(value: object) -> str:
    # reprlib stops at a depth and a length, which a value from outside may not have.
    text = reprlib.repr(value) if isinstance(value, dict | list) else repr(value)
    return text if len(text) <= 60 else f"{text[:59]}…"

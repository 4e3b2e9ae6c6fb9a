"""Turning a form's errors into findings, each with a JSON pointer and a way out."""

import difflib
import re
import reprlib
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import ErrorDetails

from sqengine.strategy.drafts import Draft
from sqengine.strategy.forms import CONDITION_KEYS, Form, UnknownField
from sqfeeds.errors import Invalid, Refusal

F = TypeVar("F", bound=Form)

_MOST_FINDINGS = 100
# Words from other languages, which look like the wrong one of ours or like none.
_SYNONYMS = {
    "and": "all",
    "or": "any",
    "fast": "period",
    "length": "period",
    "stop_loss": "stop",
    "take_profit": "target",
    "ticker": "symbol",
    "interval": "timeframe",
    "ladder": "grid",
    "if": "when",
    "long": "buy",
    "short": "sell",
    "exit": "close",
}
_NUMBER_FAULTS = {
    **dict.fromkeys(("decimal_parsing", "decimal_type", "float_parsing", "float_type"), "a number"),
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "a whole number"),
}


class Finding(BaseModel):
    severity: Literal["error", "warning"]
    code: str = ""
    pointer: str = ""
    message: str
    guess: str | None = Field(None, exclude=True)  # what a misspelt tag was meant to be

    def __str__(self) -> str:
        return f"{self.pointer}: {self.message}" if self.pointer else self.message


class InvalidForm(Invalid):
    def __init__(self, findings: list[Finding]) -> None:
        super().__init__("\n".join(map(str, findings)), findings[0].code)
        self.args = (findings,)
        self.findings = findings


def checked(form: type[F], data: Any, under: str = "") -> F:
    """Return the data as a form, or raise every problem with it. `under` is the data's place in a larger document."""
    sound, findings = _examined(form, data)
    if sound is not None and not findings:
        return sound
    findings = sorted(
        [*findings, *_behind_misspelt_tags(form, data, findings)], key=lambda each: _place_in(data, each.pointer)
    )
    if len(findings) > _MOST_FINDINGS:
        more = Finding(
            severity="error", code="too_many_errors", message="There are more errors. Mend these, and check again."
        )
        findings = [*findings[:_MOST_FINDINGS], more]
    placed = (within(data, finding) for finding in findings)
    raise InvalidForm([each.model_copy(update={"pointer": under + each.pointer}) for each in placed])


def within(data: Any, finding: Finding) -> Finding:
    """Point at a short form, rather than at a field inside its text, and name that field instead."""
    *steps, last = finding.pointer.split("/")
    if len(steps) > 1 and isinstance(_at(data, steps[1:]), str):
        return finding.model_copy(update={"pointer": "/".join(steps), "message": f"{last}: {finding.message}"})
    return finding


def _examined(form: type[F], data: Any) -> tuple[F | None, list[Finding]]:
    clashes = islice(form.clashes(Draft(form, data)), _MOST_FINDINGS + 1) if isinstance(data, dict) else ()
    findings = [Finding(severity="error", **clash._asdict()) for clash in dict.fromkeys(clashes)]
    try:
        return form.model_validate(data), findings
    except ValidationError as error:
        return None, findings_of(error.errors(include_url=False), data, findings)


def _behind_misspelt_tags(form: type[Form], data: Any, findings: list[Finding]) -> list[Finding]:
    """A misspelt trigger, action or type hides the fields beside it, so check those as if it were spelt as guessed."""
    guesses = {each.pointer: each.guess for each in findings if each.guess}
    mended = data
    for pointer, guess in guesses.items():
        mended = _with(mended, pointer.split("/")[1:], guess)
    hidden = [each for each in _examined(form, mended)[1] if each not in findings] if guesses else []
    # Where a field then turns out to be unknown, the guess was wrong, and what follows from it would mislead.
    doubted = tuple(each.pointer.rpartition("/")[0] + "/" for each in hidden if each.code == "unknown_field")
    return [each for each in hidden if not each.pointer.startswith(doubted)]


def _at(data: Any, steps: Sequence[str]) -> Any:
    for step in steps:
        data = data[int(step)] if isinstance(data, list) else data.get(step) if isinstance(data, dict) else None
    return data


def _with(data: Any, steps: Sequence[str], value: Any) -> Any:
    if not steps:
        return value
    changed, step = data.copy(), int(steps[0]) if isinstance(data, list) else steps[0]
    changed[step] = _with(data[step], steps[1:], value)
    return changed


def findings_of(errors: Sequence[ErrorDetails], data: Any, clashes: Sequence[Finding] = ()) -> list[Finding]:
    """Return one finding for each slip."""
    errors = errors[: 2 * _MOST_FINDINGS + 2]
    # A misspelt field is also a missing one, and a clash says more about a missing field than that it is required.
    meant = {
        (*error["loc"][:-1], _nearest(error["loc"][-1], error["input"].known)) for error in errors if _is_unknown(error)
    }
    found = (_finding(error, data) for error in errors if error["type"] != "missing" or error["loc"] not in meant)
    explained = {clash.pointer for clash in clashes}
    kept = [finding for finding in found if finding.code != "missing_field" or finding.pointer not in explained]
    return [*kept, *clashes]


def suggestion(word: object, choices: Iterable[str]) -> str:
    """Name the nearest choice, or else all of them."""
    known = list(choices)
    nearest = _nearest(word, known)
    return f"Did you mean {nearest!r}?" if nearest else f"Use one of: {', '.join(known)}."


def _nearest(word: object, known: Sequence[str]) -> str | None:
    typed = str(word)[:100].lower()
    if _SYNONYMS.get(typed) in known:
        return _SYNONYMS[typed]
    # A bare "rsi" is too short to resemble "rsi.level", but it begins it.
    begun = [each for each in known if len(typed) > 2 and each.startswith(typed)]
    return begun[0] if len(begun) == 1 else next(iter(difflib.get_close_matches(typed, known, n=1)), None)


def _is_unknown(error: ErrorDetails) -> bool:
    return isinstance(error["input"], UnknownField)


def _place_in(data: Any, pointer: str) -> list[int]:
    place = []
    for step in pointer.split("/")[1:]:
        names = list(data) if isinstance(data, dict) else []
        if isinstance(data, list) and step.isdigit():
            place.append(int(step))
            data = data[int(step)]
        else:
            place.append(names.index(step) if step in names else len(names))
            data = data[step] if step in names else None
    return place


def _finding(error: ErrorDetails, data: Any) -> Finding:
    kind, given, context = error["type"], error["input"], error.get("ctx", {})
    path = _path_in(data, error["loc"], ends_in_absent_field=kind == "missing")
    name = path[-1] if path else ""
    choices = re.findall(r"'([^']*)'", str(context.get("expected_tags") or context.get("expected", "")))
    code, message = "bad_value", f"{_reworded(error['msg'])}, not {_quoted(given)}."
    guess = None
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
        guess = _nearest(context["tag"], choices)
    elif kind == "literal_error" and len(choices) > 1:
        message = f"{_quoted(given)} is not a known {name}. {suggestion(given, choices)}"
    elif kind == "bad_condition" and isinstance(given, dict) and given:
        near = [name for name in islice(given, 20) if _nearest(name, CONDITION_KEYS)][:1]
        advice = [f"Instead of {_quoted(name)}, write {_nearest(name, CONDITION_KEYS)!r}." for name in near]
        message = " ".join([f"{error['msg']}.", *advice])
    elif kind in _NUMBER_FAULTS:
        message = f"This should be {_NUMBER_FAULTS[kind]}, not {'empty' if given == '' else _quoted(given)}."
        if isinstance(given, str) and re.search(r"\d", given) and not re.fullmatch(r"[\d.]+", given):
            message += " Write digits alone, with a point for decimals and no comma, sign or unit."
    elif kind in ("model_type", "model_attributes_type", "dict_type"):
        message = f"This should be a JSON object, not {_quoted(given)}."
    elif kind == "string_too_long":
        message = f"This holds at most {context['max_length']:,} characters, not {len(str(given)):,}. Shorten it."
    elif kind == "too_long":
        message = f"This holds at most {context['max_length']:,} items. Remove some."
    elif kind == "too_short":
        message = f"{error['msg'].replace(' after validation', '')}."
    pointer = "".join(f"/{part.replace('~', '~0').replace('/', '~1')}" for part in path)
    return Finding(severity="error", code=code, pointer=pointer, message=message, guess=guess)


def _path_in(data: Any, location: Sequence[str | int], ends_in_absent_field: bool) -> list[str]:
    """Keep the steps of an error's location that are places in the data, and drop the names of union members."""
    path: list[str] = []
    tag = None
    for step in location[:-1] if ends_in_absent_field else location:
        if step == tag:  # a stop of the type pct may also have a field of that name
            tag = None
        elif (isinstance(data, dict) and step in data) or (isinstance(data, list) and isinstance(step, int)):
            data = data[step]  # type: ignore[index]
            tag = Draft(Form, data).word("type") or Draft(Form, data).word("action")
            path.append(str(step)[:100])
        elif isinstance(data, str) and path == ["grid"]:
            path.append(str(step))
    return [*path, str(location[-1])] if ends_in_absent_field and location else path


def _reworded(message: str) -> str:
    plain = message.replace("Input should", "This should").replace("greater than or equal to", "at least")
    plain = plain.replace("less than or equal to", "at most").replace("1E-8", "0.00000001")
    return re.sub(r"(?<=at most )\d+$", lambda digits: f"{int(digits[0]):,}", plain)


def _quoted(value: object) -> str:
    # reprlib stops at a depth and a length, which a value from outside may not have.
    text = reprlib.repr(value) if isinstance(value, dict | list) else repr(value)
    return text if len(text) <= 60 else f"{text[:59]}…"

"""Checking a strategy without running it."""

from collections.abc import Iterator
from typing import Any

from sqengine.strategy.document import Enter, Strategy
from sqengine.strategy.english import render_english
from sqengine.strategy.findings import Finding, InvalidForm, checked
from sqengine.wire.replies import Validation


def validate(document: Any) -> Validation:
    """Return every error in a strategy document or, where there is none, its English and its warnings."""
    try:
        strategy = checked(Strategy, document)
    except InvalidForm as error:
        return Validation(runnable=False, english="", findings=error.findings)
    return Validation(runnable=True, english=render_english(strategy), findings=list(_lints(strategy)))


def _lints(strategy: Strategy) -> Iterator[Finding]:
    for index, rule in enumerate(strategy.rules):
        if isinstance(rule.then, Enter) and rule.then.stop is None:
            yield _warning("no_stop", f"/rules/{index}/then", "entry has no stop")
    actions = {rule.then.action for rule in strategy.rules}
    if not actions & {"buy", "sell"}:
        yield _warning("no_entry", "/rules", "no rule ever opens a position")
    elif not actions & {"close", "reduce", "halt"} and not actions >= {"buy", "sell"}:
        yield _warning("no_exit", "/rules", "no rule ever closes a position")


def _warning(code: str, pointer: str, message: str) -> Finding:
    return Finding(severity="warning", code=code, pointer=pointer, message=message)

"""Setting a value in a strategy document by its JSON pointer, in which `*` stands for every item."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqfeeds.errors import Invalid

_EVERY = "*"


def with_value(document: dict[str, Any], pointer: str, value: object) -> dict[str, Any]:
    changed: dict[str, Any] | None = _replaced(document, pointer.split("/")[1:], value, may_add=True)
    if changed is None:
        raise Invalid(
            f"{pointer} points at nothing in the strategy. Lists count from 0, and a short form such as atr:2 has no "
            "parts: write it as an object, or vary the whole text.",
            "bad_vary",
        )
    return changed


def _replaced(node: Any, steps: Sequence[str], value: object, *, may_add: bool) -> Any:
    """Return a copy with the value in place, or None if it has none. After a `*`, only what exists is set."""
    if not steps:
        return value
    parts: Mapping[str, Any] = node if isinstance(node, dict) else {}
    if isinstance(node, list):
        parts = {str(index): part for index, part in enumerate(node)}
    if steps[0] == _EVERY:
        chosen, may_add = parts, False
    elif steps[0] in parts or (may_add and isinstance(node, dict)):
        chosen = {steps[0]: parts.get(steps[0], {})}
    else:
        return None
    tried = {name: _replaced(part, steps[1:], value, may_add=may_add) for name, part in chosen.items()}
    if not (changed := {name: part for name, part in tried.items() if part is not None}):
        return None
    whole = {**parts, **changed}
    return list(whole.values()) if isinstance(node, list) else whole

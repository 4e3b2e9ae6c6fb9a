"""Choosing what a sweep varies, with ranges offered around the values in the form."""

import math
import re
from collections import defaultdict
from decimal import Decimal

from rich.text import Text

from sqengine.phrases import counted
from sqengine.strategy.findings import Finding, InvalidForm, checked
from sqengine.wire.replies import Knob
from sqengine.wire.research import Sweep
from sqengine.wire.sweep_requests import SweepRequest
from sqfeeds.errors import Invalid
from sqfeeds.fixed import plain
from sqtui.client import Client
from sqtui.results import SCORE_NAMES
from sqtui.ui.panes.templates.recipe import Document, Recipe, leaves
from sqtui.ui.screens.form import FormDialog, Values, field
from sqtui.wording import printable

_NOTHING = "nothing"
_AXES = ("down", "across")
_MOST_STEPS = 12
_VALUES_HELP = "FROM:TO:STEP, such as 10:50:2, or a list, such as 10,20,50."


def variables(recipe: Recipe, client: Client) -> tuple[Document, list[Knob]]:
    """Return the strategy, and its knobs or else the numbers in it."""
    strategy = recipe.strategy(client)
    knobs = recipe.render(client).knobs or _numbers_in(strategy)
    if not knobs:
        raise Invalid("This strategy has no number to vary. Sweep its texts with `sqtui sweep`.", "no_knobs")
    return strategy, knobs


def _numbers_in(strategy: Document) -> list[Knob]:
    """A number that is the same in several rules, such as an average's period, is one thing."""
    kin: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for pointer, text in leaves({name: strategy.get(name, {}) for name in ("rules", "grid", "guards")}):
        kin[re.sub(r"^/rules/\d+", "/rules/*", pointer)][pointer] = text
    texts: dict[str, str] = {}
    for shared, own in kin.items():
        first, *others = own.values()
        texts |= {shared: first} if set(others) == {first} else own
    return [
        Knob(name=pointer, default=text, type="integer" if text.isdecimal() else "number")
        for pointer, text in texts.items()
        if re.fullmatch(r"\d{1,12}(\.\d+)?", text)
    ]


def _offered(knob: Knob) -> str:
    """From half its value to twice, in round steps."""
    if knob.choices:
        return ",".join(knob.choices)
    value = Decimal(knob.default_text)
    least, most = Decimal(str(knob.min or 0)), Decimal(str(knob.max or "inf"))
    low, high = max(value / 2, least), min(2 * value or 5, most)
    scale = Decimal(1).scaleb(((high - low) / _MOST_STEPS or Decimal(1)).adjusted())
    step = next(size * scale for size in (1, 2, 5, 10) if size * scale * _MOST_STEPS >= high - low)
    step = max(step, Decimal(1)) if knob.type == "integer" else step
    return ":".join(map(plain, (math.ceil(low / step) * step, high // step * step, step)))


class SweepForm(FormDialog[Sweep]):
    """`remembered` is what was sent the last time, and is brought up to date."""

    def __init__(self, client: Client, recipe: Recipe, knobs: list[Knob], remembered: Values) -> None:
        self._client, self._recipe, self._remembered = client, recipe, remembered
        self._knobs = {knob.label or knob.name: knob for knob in knobs}
        names, fields = list(self._knobs), []
        known = remembered if {remembered.get(axis) for axis in _AXES} <= {*names, _NOTHING} else {}
        for axis, choices, usual in zip(_AXES, (names, [*names, _NOTHING]), [*names, _NOTHING], strict=False):
            fields.append(field(axis, axis.capitalize(), "What varies.", known.get(axis, usual), choices=choices))
            fields.append(field(f"{axis}_values", "  Values", _VALUES_HELP, known.get(f"{axis}_values", "")))
        self._offered_for = {axis: known.get(axis) for axis in _AXES}
        walk_help = "Also choose on the past alone, and trade what came next, four times over."
        fields += [
            field("rank_by", "Rank by", "The heat map's figure.", known.get("rank_by", ""), choices=list(SCORE_NAMES)),
            field("walk_forward", "Walk forward", walk_help, known.get("walk_forward", ""), choices=["no", "yes"]),
        ]
        super().__init__(f"Sweep {recipe.name}", "Sweep", fields, self._start, self._count)

    def fit_fields(self) -> None:
        for axis in _AXES:
            chosen, values = self.fields[axis].value, self.fields[f"{axis}_values"]
            values.display = chosen != _NOTHING
            if values.display and chosen != self._offered_for[axis]:
                values.value, self._offered_for[axis] = _offered(self._knobs[chosen]), chosen

    def _request(self, values: Values) -> SweepRequest:
        if values["down"] == values["across"]:
            raise InvalidForm([Finding(severity="error", pointer="/across", message="Choose another, or nothing.")])
        # Under the fields' names, so that a fault marks its field.
        vary = {name: text for name, text in values.items() if name.endswith("_values")}
        terms = {"rank_by": values["rank_by"], "walk_forward": values["walk_forward"] == "yes"}
        return checked(SweepRequest, {"strategy": "", "vary": vary, **terms})

    def _count(self, values: Values) -> Text:
        return Text(f"{counted(self._request(values).trials, 'backtest')} of {printable(self._recipe.symbol, 30)}.")

    def _start(self, values: Values) -> Sweep:
        request = self._request(values)
        vary = {self._knobs[values[name.removesuffix("_values")]].name: each for name, each in request.vary.items()}
        self._remembered.update(values)
        terms = {"vary": vary, "rank_by": request.rank_by, "walk_forward": request.walk_forward}
        return self._recipe.sweep(self._client, terms)

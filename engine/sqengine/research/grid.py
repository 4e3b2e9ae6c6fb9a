"""The strategies of a sweep: a template or a document, with each combination of the values that vary."""

import math
from collections.abc import Iterable, Mapping
from itertools import product

from sqengine.research.backtest import with_costs
from sqengine.research.history import Needs
from sqengine.strategy.document import Strategy
from sqengine.strategy.findings import InvalidForm, checked, suggestion
from sqengine.strategy.library import document_of
from sqengine.strategy.pointers import with_value
from sqengine.strategy.templates import TEMPLATES
from sqengine.wire.requests import Preset
from sqengine.wire.research import Settings, Skipped, Value, described
from sqengine.wire.sweep_requests import SweepRequest
from sqfeeds.errors import Invalid


class Grid:
    """A name that varies is a knob, a JSON pointer, or several of those between commas, which move together."""

    def __init__(self, basis: Preset, request: SweepRequest) -> None:
        self._basis, self._costs, self._vary = basis, request.costs, request.vary
        self._targets = {name: [each.strip() for each in name.split(",")] for name in request.vary}
        targets = [target for each in self._targets.values() for target in each]
        for target in targets:
            self._check(target, targets.count(target), request)

    def combinations(self) -> list[Settings]:
        return _combinations(self._vary)

    def batches(self, most: int) -> list[list[Settings]]:
        """Cut the grid into squarish pieces, whose trials share the most indicators."""

        def pieces(vary: Mapping[str, list[Value]]) -> list[list[Settings]]:
            if math.prod(map(len, vary.values())) <= most:
                return [_combinations(vary)]
            name, values = max(vary.items(), key=lambda each: len(each[1]))
            halves = values[: len(values) // 2], values[len(values) // 2 :]
            return [piece for half in halves for piece in pieces({**vary, name: half})]

        return pieces(self._vary)

    def strategy(self, settings: Settings) -> Strategy:
        wanted = {target: value for name, value in settings.items() for target in self._targets[name]}
        knobs = {name: value for name, value in wanted.items() if not name.startswith("/")}
        document = document_of(self._basis.model_copy(update={"params": self._basis.params | knobs}))
        for pointer in (name for name in wanted if name not in knobs):
            document = with_value(document, pointer, wanted[pointer])
        return with_costs(checked(Strategy, document), self._costs)

    def first_strategy(self) -> Strategy:
        return next(iter(self._strategies()))

    def needs(self) -> list[Needs]:
        """Return what to fetch: for each timeframe, the longest warm-up that any combination needs."""
        longest: dict[tuple[object, ...], Needs] = {}
        for needs in map(Needs.of, self._strategies()):
            if needs.warmup_periods >= longest.get(needs[:3], needs).warmup_periods:
                longest[needs[:3]] = needs
        return list(longest.values())

    def _strategies(self) -> Iterable[Strategy]:
        skipped, combinations = [], self.combinations()
        for settings in combinations:
            try:
                yield self.strategy(settings)
            except InvalidForm as refusal:
                skipped.append(Skipped(settings=settings, reason=refusal.message))
        if len(skipped) == len(combinations):
            raise nothing_runs(skipped[0])

    def _check(self, target: str, times: int, request: SweepRequest) -> None:
        field, template = target.removeprefix("/"), self._basis.template
        overridden = [f"/costs/{name}" for name, cost in request.costs or () if cost is not None]
        if times > 1:
            raise Invalid(f"{target} is varied twice. Keep one.", "bad_vary")
        if field == "symbol":
            raise Invalid("A sweep runs on one symbol's bars. Run one sweep for each.", "bad_vary")
        if target in overridden:
            raise Invalid(f"{target} is both varied and overridden by the costs given. Leave one out.", "bad_vary")
        if field == target and not template:
            message = f"Only a template has knobs such as {target[:60]!r}. Give a JSON pointer: /rules/0/when/period."
            raise Invalid(message, "bad_vary")
        if field == target and template and target not in (knobs := TEMPLATES[template].model_fields):
            raise Invalid(f"{template} has no knob {target[:60]!r}. {suggestion(target, knobs)}", "bad_vary")


def _combinations(vary: Mapping[str, list[Value]]) -> list[Settings]:
    return [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]


def nothing_runs(first: Skipped) -> Invalid:
    return Invalid(f"No combination can run. With {described(first.settings)}: {first.reason}", "nothing_to_run")

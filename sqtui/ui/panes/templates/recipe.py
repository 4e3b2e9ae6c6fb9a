"""A strategy as the form holds it, with the prices to try it on."""

import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sqengine.strategy.findings import InvalidForm, checked
from sqengine.strategy.pointers import with_value
from sqengine.wire.replies import Backtest, Rendered, Run, TemplateInfo
from sqengine.wire.research import Settings, Sweep, spelt
from sqengine.wire.words import PUSH, SYNTHETIC
from sqfeeds.errors import Invalid
from sqtui.client import Client
from sqtui.ui.book_knobs import BEST
from sqtui.wording import printable

Document = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    """A template with its knobs set, or else a whole document. Values are text, as they were typed."""

    template: TemplateInfo
    symbol: str
    capital: str
    source: str
    days: str = ""
    params: Mapping[str, str] = field(default_factory=dict)
    document: Document | None = None

    @property
    def name(self) -> str:
        return printable(self.template.name or self.template.id, 60)

    def with_document(self, document: Document) -> "Recipe":
        loose = TemplateInfo(id="", name=str(document.get("name") or "Unnamed"), summary="A whole strategy, not saved.")
        symbol, capital = (printable(document.get(name, "")) for name in ("symbol", "capital"))
        return replace(self, template=loose, symbol=symbol, capital=capital, params={}, document=document)

    def render(self, client: Client) -> Rendered:
        """Return the document with its English, and every finding, those on the window of days included."""
        from sqengine.wire.requests import Window

        try:
            checked(Window, {"days": self.days or None})
            if self.document is None:
                return client.render_template(self.template.id, self._basis)
        except InvalidForm as refusal:
            return Rendered(runnable=False, findings=refusal.findings)
        return Rendered(strategy=self._whole, **dict(client.validate(self._whole)))

    def strategy(self, client: Client) -> Document:
        """Return the document, or refuse with its first error."""
        rendered = self.render(client)
        if rendered.runnable and rendered.strategy is not None:
            return rendered.strategy
        first = next((each for each in rendered.findings if each.severity == "error"), None)
        problem = f"{self.label_of(first.pointer)}: {first.message}" if first else ""
        raise Invalid(f"Mend the strategy first. {problem}", "bad_form")

    def label_of(self, pointer: str) -> str:
        labels = {f"/params/{knob.name}": knob.label for knob in self.template.knobs}
        return labels.get(pointer) or (pointer if pointer.count("/") > 1 else pointer[1:].capitalize() or "Strategy")

    def backtest(self, client: Client, strategy: Document | None = None) -> Backtest:
        """Run it, or another strategy over the same prices."""
        return client.backtest({"strategy": strategy or self.strategy(client), **self._window})

    def sweep(self, client: Client, terms: Document) -> Sweep:
        basis = {"strategy": self.template.id, **self._basis} if self.document is None else {"strategy": self._whole}
        return client.start_sweep(basis | self._window | terms)

    def varied(self, settings: Settings, strategy: Document) -> "Recipe":
        """Return one trial of a sweep. `strategy` is this recipe's document, which the settings' pointers are into."""
        if not any(name.startswith("/") for name in settings):
            return replace(self, params={**self.params, **{name: spelt(value) for name, value in settings.items()}})
        for pointer, value in settings.items():
            strategy = with_value(strategy, pointer, value)
        return self.with_document(strategy)

    def start(self, client: Client) -> Run:
        source = None if self.source == BEST else self.source
        return client.create_run({"mode": "rules", "strategy": self.strategy(client), "data_source": source})

    def preset(self) -> Document:
        return {"template": self.template.id, **self._basis} if self.document is None else {"strategy": self._whole}

    def command(self) -> str:
        """Return the shell command that runs the same backtest."""
        window = [("--source", self._history_source), ("--days", self.days)]
        options = [word for option, value in window if value for word in (option, value)]
        if self.document is not None:
            typed = shlex.join(["printf", "%s", json.dumps(self._whole, separators=(",", ":"))])
            return f"{typed} | {shlex.join(['sqtui', 'backtest', '/dev/stdin', *options])}"
        knobs = [word for name, value in self.changed_knobs().items() for word in ("--set", f"{name}={value}")]
        book = ["--symbol", self.symbol, "--capital", self.capital]
        return shlex.join(["sqtui", "backtest", self.template.id, *book, *knobs, *options])

    def changed_knobs(self) -> dict[str, str]:
        defaults = {knob.name: knob.default_text for knob in self.template.knobs}
        return {name: value for name, value in self.params.items() if value != defaults.get(name)}

    def settings(self) -> dict[str, str]:
        """Return all that could tell this from another version, by pointer."""
        own = leaves({"params": dict(self.params)} if self.document is None else self.document)
        window = {"/source": self.source, "/days": self.days or "auto"}
        return {**dict(own), "/symbol": self.symbol, "/capital": self.capital, **window}

    @property
    def _window(self) -> Document:
        return {"data_source": self._history_source, "days": self.days or None}

    @property
    def _history_source(self) -> str | None:
        # Pushed bars have no history.
        return {BEST: None, PUSH: SYNTHETIC}.get(self.source, self.source)

    @property
    def _basis(self) -> Document:
        return {"symbol": self.symbol, "capital": self.capital, "params": dict(self.params)}

    @property
    def _whole(self) -> Document:
        document, typed = self.document or {}, {"symbol": self.symbol, "capital": self.capital}
        return document | {name: value for name, value in typed.items() if value != str(document.get(name, ""))}


def leaves(value: object, pointer: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for step, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, f"{pointer}/{step}")
    else:
        yield pointer, str(value)

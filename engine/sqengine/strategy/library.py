"""Templates by name: the built-in ones, a ladder's short form, and those that the user has saved."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

from pydantic_core import PydanticCustomError

from sqengine.private_files import write_private
from sqengine.strategy.document import Strategy
from sqengine.strategy.findings import InvalidForm, checked, suggestion
from sqengine.strategy.json_text import read_json_file
from sqengine.strategy.ladder import SHORT_FORM, expand_short_form
from sqengine.strategy.templates import TEMPLATES
from sqengine.strategy.validation import PriceOf, validate
from sqengine.wire.replies import Rendered, TemplateInfo
from sqengine.wire.requests import Preset, RenderRequest
from sqengine.wire.sweep_requests import SweepRequest
from sqfeeds.errors import Conflict, Invalid, NotFound, Refusal
from sqfeeds.fixed import plain

USUAL_CAPITAL = Decimal(100_000)

_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


class _Saved(Preset):
    version: Literal[1] = 1


class Library:
    def __init__(self, home: Path | None = None) -> None:
        """With no home folder, it holds only what is built in."""
        self._folder = home and home / "templates"

    def __contains__(self, name: str) -> bool:
        return name in TEMPLATES or name.lower().startswith(SHORT_FORM) or name in self._saved_ids()

    def ids(self) -> list[str]:
        return [*TEMPLATES, *self._saved_ids()]

    def describe_all(self) -> list[TemplateInfo]:
        described = []
        for name in self.ids():
            try:
                described.append(self.describe(name))
            except Refusal as refusal:  # one damaged file must not hide the rest
                described.append(TemplateInfo(id=name, name=name, summary=refusal.message, saved=True))
        return described

    def describe(self, name: str, request: RenderRequest | None = None) -> TemplateInfo:
        preset = self.filled(name, request or RenderRequest())
        symbol, capital = _book_of(preset)
        info = TemplateInfo(id=name, symbol=symbol, capital=capital, saved=isinstance(preset, _Saved))
        if preset.template:
            form = TEMPLATES[preset.template]
            info.knobs = checked(form, preset.params, under="/params").knobs(symbol, capital)
            info.name, info.summary = form.title, form.__doc__ or ""
        info.name, info.summary = preset.name or info.name, preset.summary or info.summary
        return info

    def render(self, name: str, request: RenderRequest, price_of: PriceOf | None = None) -> Rendered:
        """Fill a template in. A bad knob is a finding whose pointer is `/params/NAME`."""
        try:
            document = document_of(self.filled(name, request))
        except InvalidForm as error:
            return Rendered(strategy=None, runnable=False, english="", findings=error.findings)
        return Rendered(
            strategy=document, knobs=self.describe(name, request).knobs, **dict(validate(document, price_of))
        )

    def document(self, strategy: dict[str, Any] | str, symbol: str | None, capital: Decimal | None) -> dict[str, Any]:
        """Return a strategy that was given whole, or by name."""
        if not isinstance(strategy, str):
            return strategy
        return document_of(self.filled(strategy, RenderRequest(symbol=symbol, capital=capital)))

    def basis(self, request: SweepRequest) -> Preset:
        """Return what a sweep varies."""
        if not isinstance(request.strategy, str):
            return Preset(strategy=request.strategy)
        filling = RenderRequest(symbol=request.symbol, capital=request.capital, params=request.params)
        return self.filled(request.strategy, filling)

    def filled(self, name: str, request: RenderRequest) -> Preset:
        """Return a template with these values in place of its own."""
        preset = self.find(name)
        if preset.strategy is not None and request.params:
            raise Invalid(f"{name} was saved as a whole strategy, so it has no knobs. Leave them out.", "no_knobs")
        return preset.model_copy(
            update={
                "symbol": request.symbol or preset.symbol,
                "capital": request.capital or preset.capital,
                "params": preset.params | request.params,
            }
        )

    def find(self, name: str) -> Preset:
        if name in TEMPLATES:
            return Preset(template=name)
        if name.lower().startswith(SHORT_FORM):
            try:
                return Preset(template="scaled", params=expand_short_form(name))
            except PydanticCustomError as error:
                raise Invalid(error.message(), "bad_short_form") from None
        path = self._existing(name)
        try:
            return _with_known_template(checked(_Saved, read_json_file(path)))
        except Refusal as refusal:
            raise Invalid(f"{path} is not a sound template. Mend or delete it. {refusal}", "bad_template") from None

    def save(self, name: str, preset: Preset, *, replace: bool) -> TemplateInfo:
        """Store a template, which must be able to run."""
        if name in TEMPLATES:
            raise Conflict(f"{name} is built in. Save yours under another id.", "name_taken")
        if name in self._saved_ids() and not replace:
            raise Conflict(f"You have a template {name} already. Choose another id, or add --replace.", "name_taken")
        if not _ID.fullmatch(name) or not self._folder:
            message = f"{name[:60]!r} cannot be a template's id. Use up to 40 lower-case letters, digits, - and _."
            raise Invalid(message, "bad_name")
        if preset.template and preset.template not in TEMPLATES:
            based_on = self.filled(preset.template, preset)
            preset = based_on.model_copy(update={"name": preset.name, "summary": preset.summary})
        strategy = checked(Strategy, document_of(preset), under="" if preset.template else "/strategy")
        title = preset.name or (name if preset.template else strategy.name)
        saved = _Saved(**preset.model_dump(exclude={"version"}) | {"name": title})
        write_private(self._folder / f"{name}.json", saved.model_dump_json(indent=2, exclude_none=True))
        return self.describe(name)

    def delete(self, name: str) -> None:
        if name in TEMPLATES:
            raise Conflict(f"{name} is built in, so it cannot be deleted.", "built_in")
        self._existing(name).unlink(missing_ok=True)

    def _existing(self, name: str) -> Path:
        if not self._folder or name not in self._saved_ids():
            raise _unknown(name, self.ids())
        return self._folder / f"{name}.json"

    def _saved_ids(self) -> list[str]:
        stems = [path.stem for path in self._folder.glob("*.json")] if self._folder else []
        return sorted(stem for stem in stems if _ID.fullmatch(stem) and stem not in TEMPLATES)


def _with_known_template(preset: Preset) -> Preset:
    if preset.template and preset.template not in TEMPLATES:
        raise _unknown(preset.template, list(TEMPLATES))
    return preset


def _unknown(name: str, known: list[str]) -> NotFound:
    return NotFound(f"There is no template {name[:60]!r}. {suggestion(name, known)}", "unknown_template")


def _book_of(preset: Preset) -> tuple[str, Decimal]:
    if preset.template:
        return preset.symbol or TEMPLATES[preset.template].usual_symbol, preset.capital or USUAL_CAPITAL
    strategy = checked(Strategy, document_of(preset))
    return strategy.symbol, strategy.capital


def document_of(preset: Preset) -> dict[str, Any]:
    document = preset.strategy or {}
    if preset.template:
        document = checked(TEMPLATES[preset.template], preset.params, under="/params").strategy(*_book_of(preset))
    given = {"name": preset.name, "symbol": preset.symbol, "capital": preset.capital and plain(preset.capital)}
    return document | {name: value for name, value in given.items() if value}

"""Findings, templates and the words of the strategy language."""

from decimal import Decimal
from typing import Any

from pydantic import Field

from sqengine.phrases import grouped
from sqengine.strategy.findings import Finding
from sqengine.strategy.forms import Number
from sqengine.wire.replies.base import Reply
from sqfeeds.fixed import plain


class Validation(Reply):
    runnable: bool
    english: str = ""
    findings: list[Finding] = Field([])


class Knob(Reply):
    name: str
    label: str = ""
    help: str = ""
    type: str = Field("number", description="integer, number or choice")
    default: int | float | str | None = None
    min: int | float | None = None
    max: int | float | None = None
    choices: list[str] = Field([])

    @property
    def default_text(self) -> str:
        return plain(Decimal(str(self.default))) if isinstance(self.default, int | float) else self.default or ""

    @property
    def span(self) -> str:
        return " to ".join(grouped(Decimal(str(bound))) for bound in (self.min, self.max) if bound is not None)


class Rendered(Validation):
    strategy: dict[str, Any] | None = None
    knobs: list[Knob] = Field([], description="With the ranges that these values leave each other.")


class TemplateInfo(Reply):
    id: str
    name: str = ""
    summary: str = ""
    knobs: list[Knob] = Field([])
    symbol: str | None = Field(None, description="What it trades, and with how much, unless told otherwise.")
    capital: Number | None = None
    saved: bool = Field(False, description="It is the user's own.")


class Templates(Reply):
    templates: list[TemplateInfo]


class Term(Reply):
    """A word of the strategy language, with the fields that go beside it."""

    id: str
    summary: str = ""
    requires: list[str] = Field([])
    optional: list[str] = Field([])


class TriggerInfo(Term):
    fields: dict[str, Any] = Field({}, description="Each field's JSON Schema.")
    example: dict[str, Any] = Field({})
    english: str = Field("", description="How the example reads.")


class Catalogue(Reply):
    triggers: list[TriggerInfo]
    edges: list[str] = Field([])
    actions: list[Term] = Field([])
    sizes: list[Term] = Field([])
    stops: list[Term] = Field([])
    targets: list[Term] = Field([])
    guards: list[str] = Field([])

"""Preset strategies. A template's class holds its knobs and builds its rules."""

from abc import abstractmethod
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import Field, model_validator

from sqengine.strategy.findings import InvalidForm, checked, suggestion
from sqengine.strategy.forms import Form, Number, problem
from sqengine.strategy.triggers import AverageName
from sqengine.strategy.validation import validate
from sqengine.wire.replies import Knob, Rendered, TemplateInfo
from sqengine.wire.requests import RenderRequest
from sqfeeds.errors import NotFound
from sqfeeds.fixed import plain

Document = dict[str, Any]

BarSize = Annotated[
    Literal["1m", "5m", "15m", "30m", "1h", "4h", "1D"],
    Field(title="Bar size", description="The rules run when a bar of this length closes."),
]
SizePct = Annotated[Number, Field(ge=1, le=100, title="Size %", description="The share of equity put into an entry.")]
StopAtr = Annotated[
    Number,
    Field(ge=0, le=20, title="Stop × ATR", description="The stop's distance below entry, in ATR(14). 0 is none."),
]
TargetRisk = Annotated[
    Number, Field(ge=0, le=20, title="Target × R", description="The target, in stop distances. 0 is none.")
]

TEMPLATES: dict[str, type["Template"]] = {}


class Template(Form):
    id: ClassVar[str]
    title: ClassVar[str]

    timeframe: BarSize = "1h"
    size_pct: SizePct = Decimal(50)
    stop_atr: StopAtr = Decimal(2)
    target_rr: TargetRisk = Decimal(0)
    max_drawdown_pct: Number = Field(
        Decimal(25), ge=1, le=100, title="Halt at %", description="The drawdown that halts the book."
    )
    max_trades_per_day: int = Field(20, ge=1, le=1000, title="Trades/day", description="The most entries in one day.")

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        TEMPLATES[cls.id] = cls

    @model_validator(mode="after")
    def _target_has_a_stop(self) -> Self:
        if self.target_rr and not self.stop_atr:
            raise problem("needs_stop", "This target is measured by the stop. Set a stop, or make it 0.", "target_rr")
        return self

    @abstractmethod
    def entry(self) -> tuple[Document, str]:
        """Return the condition that enters, and the reason to record."""

    @abstractmethod
    def exit(self) -> tuple[Document, str]: ...

    def strategy(self, symbol: str, capital: Decimal) -> Document:
        (enter_when, enter_reason), (exit_when, exit_reason) = self.entry(), self.exit()
        buy = {"action": "buy", "size": {"type": "equity_pct", "value": _json(self.size_pct)}, "reason": enter_reason}
        if self.stop_atr:
            buy["stop"] = {"type": "atr", "multiple": _json(self.stop_atr)}
        if self.target_rr:
            buy["target"] = {"type": "rr", "multiple": _json(self.target_rr)}
        return {
            "schema": 1,
            "name": self.title,
            "symbol": symbol,
            "timeframe": self.timeframe,
            "capital": plain(capital),
            "guards": {
                "max_drawdown_pct": _json(self.max_drawdown_pct),
                "max_trades_per_day": self.max_trades_per_day,
                "max_open_positions": 1,
            },
            "rules": [
                {"id": "enter", "when": enter_when, "only_when_flat": True, "then": buy},
                {"id": "exit", "when": exit_when, "then": {"action": "close", "reason": exit_reason}},
            ],
        }

    @classmethod
    def describe(cls) -> TemplateInfo:
        own_first = sorted(cls.model_fields, key=lambda name: name in Template.model_fields)
        return TemplateInfo(id=cls.id, name=cls.title, summary=cls.__doc__ or "", knobs=list(map(cls._knob, own_first)))

    @classmethod
    def _knob(cls, name: str) -> Knob:
        field = cls.model_fields[name]
        bounds = {
            bound: getattr(rule, bound) for rule in field.metadata for bound in ("ge", "le") if hasattr(rule, bound)
        }
        choices = list(get_args(field.annotation))
        return Knob(
            name=name,
            label=field.title or name,
            help=field.description or "",
            type="choice" if choices else "integer" if field.annotation is int else "number",
            default=_json(field.default) if isinstance(field.default, Decimal) else field.default,
            min=bounds.get("ge"),
            max=bounds.get("le"),
            choices=choices,
        )


class EmaCross(Template):
    """Follows a trend: buys when a fast average rises through a slow one, and leaves when it falls back."""

    id = "ema_cross"
    title = "Moving average cross"

    fast: int = Field(20, ge=2, le=500, title="Fast", description="Bars in the fast average.")
    slow: int = Field(50, ge=3, le=1000, title="Slow", description="Bars in the slow average.")
    ma_type: AverageName = Field("ema", title="Average", description="Simple, exponential or weighted.")

    @model_validator(mode="after")
    def _fast_is_shorter(self) -> Self:
        if self.fast >= self.slow:
            raise problem("fast_not_below_slow", f"Make this less than the slow average's {self.slow}.", "fast")
        return self

    def entry(self) -> tuple[Document, str]:
        return self._cross("crosses_above"), "the trend turned up"

    def exit(self) -> tuple[Document, str]:
        return self._cross("crosses_below"), "the trend turned down"

    def _cross(self, edge: str) -> Document:
        return {"trigger": "ma.cross", "period": self.fast, "slow": self.slow, "ma_type": self.ma_type, "edge": edge}


class RsiReversion(Template):
    """Buys a dip: enters when RSI falls into oversold, and leaves when it rises into overbought."""

    id = "rsi_reversion"
    title = "RSI reversion"

    period: int = Field(14, ge=2, le=200, title="Period", description="Bars in the RSI.")
    oversold: Number = Field(Decimal(30), ge=1, le=50, title="Oversold", description="Buy when RSI falls through this.")
    overbought: Number = Field(
        Decimal(70), ge=50, le=99, title="Overbought", description="Close when RSI rises through this."
    )
    target_rr: TargetRisk = Decimal(2)

    def entry(self) -> tuple[Document, str]:
        return self._level(self.oversold, "crosses_below"), "oversold"

    def exit(self) -> tuple[Document, str]:
        return self._level(self.overbought, "crosses_above"), "overbought"

    def _level(self, value: Decimal, edge: str) -> Document:
        return {"trigger": "rsi.level", "period": self.period, "value": _json(value), "edge": edge}


class Donchian(Template):
    """Trades a breakout: buys a close over the recent high, and leaves on a close under the recent low."""

    id = "donchian"
    title = "Channel breakout"

    entry_bars: int = Field(20, ge=2, le=500, title="High of", description="Buy a close over this many bars' high.")
    exit_bars: int = Field(10, ge=2, le=500, title="Low of", description="Close on a close under this many bars' low.")
    stop_atr: StopAtr = Decimal(3)

    def entry(self) -> tuple[Document, str]:
        return {"trigger": "price.n_bar_high", "period": self.entry_bars}, "broke out of the channel"

    def exit(self) -> tuple[Document, str]:
        return {"trigger": "price.n_bar_low", "period": self.exit_bars}, "fell out of the channel"


def find_template(template_id: str) -> type[Template]:
    if template_id not in TEMPLATES:
        raise NotFound(
            f"There is no template {template_id[:60]!r}. {suggestion(template_id, TEMPLATES)}", "unknown_template"
        )
    return TEMPLATES[template_id]


def render_template(template_id: str, request: RenderRequest) -> Rendered:
    """Fill a template in. A bad knob is a finding whose pointer is `/params/NAME`."""
    try:
        knobs = checked(find_template(template_id), request.params, under="/params")
    except InvalidForm as error:
        return Rendered(strategy=None, runnable=False, english="", findings=error.findings)
    strategy = knobs.strategy(request.symbol, request.capital)
    return Rendered(strategy=strategy, **dict(validate(strategy)))


def _json(number: Decimal) -> float:
    return int(number) if number == int(number) else float(number)

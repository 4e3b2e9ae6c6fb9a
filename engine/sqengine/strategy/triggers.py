"""The trigger catalogue. A trigger's class holds its fields, its English and the values that it compares."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from sqengine.kernel.indicators import direction, smoothing, windows
from sqengine.kernel.indicators.market import Market
from sqengine.phrases import grouped
from sqengine.strategy.forms import Form, Multiple, Number, Price, problem
from sqfeeds.bars import Floats
from sqfeeds.fixed import plain

MAX_PERIOD = 10_000

EdgeName = Literal["crosses_above", "crosses_below", "is_above", "is_below"]
AverageName = Literal["sma", "ema", "wma"]
Bars = Annotated[int, Field(ge=1, le=MAX_PERIOD)]
Period = Annotated[int, Field(ge=2, le=MAX_PERIOD)]

_AVERAGES = {"sma": windows.sma, "ema": smoothing.ema, "wma": windows.wma}
_EDGE_WORDS = {
    "crosses_above": "crosses above",
    "crosses_below": "crosses below",
    "is_above": "is at or above",
    "is_below": "is below",
}

TRIGGERS: dict[str, type["Trigger"]] = {}


class Reading(NamedTuple):
    """Two columns, how the left must stand to the right, and the values that a signal records."""

    left: Floats
    edge: EdgeName
    right: Floats
    shown: Mapping[str, Floats]


class Trigger(Form):
    trigger: str

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        for name in getattr(cls.__annotations__.get("trigger"), "__args__", ()):
            TRIGGERS[name] = cls

    @abstractmethod
    def english(self) -> str: ...


class MarketTrigger(Trigger):
    @abstractmethod
    def read(self, market: Market) -> Reading: ...

    @abstractmethod
    def bars_needed(self) -> int:
        """Return the number of decision bars up to and including the first one with a value."""


class Edged(Form):
    edge: EdgeName

    def versus(self, left: str, right: str) -> str:
        return f"{left} {_EDGE_WORDS[self.edge]} {right}"


class Oscillator(MarketTrigger, Edged):
    label: ClassVar[str]
    indicator: ClassVar[Callable[[Market, int], Floats]]

    period: Period
    value: Annotated[Number, Field(ge=0, le=100)]

    def english(self) -> str:
        return self.versus(f"{self.label}({self.period})", plain(self.value))

    def read(self, market: Market) -> Reading:
        values = type(self).indicator(market, self.period)
        return Reading(values, self.edge, market.constant(float(self.value)), {f"{self.label}({self.period})": values})


class RsiLevel(Oscillator):
    """RSI compared with a level."""

    trigger: Literal["rsi.level"]
    label = "RSI"
    indicator = smoothing.rsi

    def bars_needed(self) -> int:
        return self.period + 1


class StochLevel(Oscillator):
    """Unsmoothed stochastic %K compared with a level."""

    trigger: Literal["stoch.level"]
    label = "stochastic %K"
    indicator = windows.stochastic

    def bars_needed(self) -> int:
        return self.period


class AdxLevel(Oscillator):
    """ADX, the strength of a trend in either direction, compared with a level."""

    trigger: Literal["adx.level"]
    label = "ADX"
    indicator = direction.adx

    def bars_needed(self) -> int:
        return 2 * self.period


class PriceLevel(MarketTrigger, Edged):
    """The close compared with a fixed price."""

    trigger: Literal["price.level"]
    value: Price

    def english(self) -> str:
        return self.versus("the close", grouped(self.value))

    def read(self, market: Market) -> Reading:
        return Reading(market.close, self.edge, market.constant(float(self.value)), {})

    def bars_needed(self) -> int:
        return 1


class Averaged(MarketTrigger, Edged):
    period: Bars
    ma_type: AverageName

    def name(self, period: int) -> str:
        return f"{self.ma_type.upper()}({period})"


class PriceVsAverage(Averaged):
    """The close compared with its moving average."""

    trigger: Literal["ma.price_vs_ma"]

    def english(self) -> str:
        return self.versus("the close", self.name(self.period))

    def read(self, market: Market) -> Reading:
        average = _AVERAGES[self.ma_type](market, self.period)
        return Reading(market.close, self.edge, average, {self.name(self.period): average})

    def bars_needed(self) -> int:
        return self.period


class AverageCross(Averaged):
    """A fast moving average (`period`) compared with a slow one (`slow`)."""

    trigger: Literal["ma.cross"]
    slow: Period

    @model_validator(mode="after")
    def _fast_is_shorter(self) -> Self:
        if self.period >= self.slow:
            message = (
                f"The fast period ({self.period}) must be below the slow one ({self.slow}). Lower it, or swap them."
            )
            raise problem("fast_not_below_slow", message, "period")
        return self

    def english(self) -> str:
        return self.versus(self.name(self.period), self.name(self.slow))

    def read(self, market: Market) -> Reading:
        fast, slow = (_AVERAGES[self.ma_type](market, period) for period in (self.period, self.slow))
        return Reading(fast, self.edge, slow, {self.name(self.period): fast, self.name(self.slow): slow})

    def bars_needed(self) -> int:
        return self.slow


class MacdCross(MarketTrigger, Edged):
    """The MACD(12, 26) line compared with its 9-bar signal line."""

    trigger: Literal["macd.cross_signal"]

    def english(self) -> str:
        return self.versus("the MACD(12, 26) line", "its 9-bar signal line")

    def read(self, market: Market) -> Reading:
        line, signal = smoothing.macd(market)
        return Reading(line, self.edge, signal, {"MACD": line, "MACD signal": signal})

    def bars_needed(self) -> int:
        return 26 + 9 - 1


class BollingerBand(MarketTrigger, Edged):
    """The close compared with a Bollinger band: by default the upper for an above edge, else the lower."""

    trigger: Literal["bb.band"]
    period: Period
    multiple: Multiple
    band: Literal["upper", "middle", "lower"] | None = None

    @property
    def chosen_band(self) -> str:
        return self.band or ("upper" if self.edge.endswith("above") else "lower")

    @property
    def name(self) -> str:
        return f"{self.chosen_band} Bollinger band ({self.period}, {plain(self.multiple)})"

    def english(self) -> str:
        return self.versus("the close", f"the {self.name}")

    def read(self, market: Market) -> Reading:
        deviations = float(self.multiple) * {"upper": 1, "middle": 0, "lower": -1}[self.chosen_band]
        band = windows.sma(market, self.period) + deviations * windows.deviation(market, self.period)
        return Reading(market.close, self.edge, band, {self.name: band})

    def bars_needed(self) -> int:
        return self.period


class LookingBack(MarketTrigger):
    """Compares a bar with the `period` bars before it."""

    period: Bars

    def bars_needed(self) -> int:
        return self.period + 1

    @property
    def earlier_bars(self) -> str:
        return "the previous bar" if self.period == 1 else f"the previous {self.period} bars"


class NewHigh(LookingBack):
    """The close is over the highest high of the previous N bars."""

    trigger: Literal["price.n_bar_high"]

    def english(self) -> str:
        return f"the close is over the highest high of {self.earlier_bars}"

    def read(self, market: Market) -> Reading:
        high = windows.previous(market, windows.highest, self.period)
        return Reading(high, "is_below", market.close, {f"{self.period}-bar high": high})


class NewLow(LookingBack):
    """The close is under the lowest low of the previous N bars."""

    trigger: Literal["price.n_bar_low"]

    def english(self) -> str:
        return f"the close is under the lowest low of {self.earlier_bars}"

    def read(self, market: Market) -> Reading:
        low = windows.previous(market, windows.lowest, self.period)
        return Reading(market.close, "is_below", low, {f"{self.period}-bar low": low})


class ConsecutiveUp(LookingBack):
    """Each of the last N closes is higher than the one before."""

    trigger: Literal["price.consecutive_up"]

    def english(self) -> str:
        return "the close has risen" + (f" {self.period} bars in a row" if self.period > 1 else "")

    def read(self, market: Market) -> Reading:
        rises = windows.rising_closes(market, self.period)
        return Reading(rises, "is_above", market.constant(self.period), {"rising closes": rises})


class VolumeSpike(LookingBack):
    """Volume is at least a multiple of the mean of the previous N bars."""

    trigger: Literal["volume.spike"]
    multiple: Multiple

    def english(self) -> str:
        return f"volume is at least {plain(self.multiple)} × the mean of {self.earlier_bars}"

    def read(self, market: Market) -> Reading:
        mean = windows.previous(market, windows.mean_volume, self.period)
        needed = np.where(mean == 0, np.inf, float(self.multiple) * mean)
        return Reading(
            market.volume, "is_above", needed, {"volume": market.volume, f"mean volume({self.period})": mean}
        )


class PositionTrigger(Trigger):
    """Reads the book rather than the market, so the account loop tests it."""


class IsOpen(PositionTrigger):
    """The book holds a position."""

    trigger: Literal["pos.is_open"]

    def english(self) -> str:
        return "a position is open"


class IsFlat(PositionTrigger):
    """The book holds no position."""

    trigger: Literal["pos.is_flat"]

    def english(self) -> str:
        return "no position is open"


class PositionFigure(PositionTrigger, Edged):
    label: ClassVar[str]

    value: Decimal


class UnrealizedPct(PositionFigure):
    """The position's gain on its mean entry price, in percent, compared with a level."""

    trigger: Literal["pos.unrealized_pct"]
    value: Annotated[Number, Field(ge=-1_000_000, le=1_000_000)]
    label = "open gain %"

    def english(self) -> str:
        return self.versus("the position's open gain", f"{plain(self.value)}%")


class AgeBars(PositionFigure):
    """The decision bars closed since the oldest open lot filled, the first being 1, compared with a count."""

    trigger: Literal["pos.age_bars"]
    value: Annotated[Number, Field(ge=0, le=10**9)]
    label = "age in bars"

    def english(self) -> str:
        return self.versus("the position's age", f"{plain(self.value)} bars")


def catalogue() -> list[dict[str, Any]]:
    """Describe every trigger: what it tests, and the fields that it needs and allows."""
    entries = []
    for name, trigger in TRIGGERS.items():
        fields = {field: info for field, info in trigger.model_fields.items() if field != "trigger"}
        required = [field for field, info in fields.items() if info.is_required()]
        optional = [field for field in fields if field not in required]
        entries.append({"id": name, "summary": trigger.__doc__, "requires": required, "optional": optional})
    return entries

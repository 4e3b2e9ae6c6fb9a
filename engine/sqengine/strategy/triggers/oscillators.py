"""Triggers on momentum."""

from collections.abc import Callable
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from sqengine.kernel.indicators import direction, smoothing, windows
from sqengine.kernel.indicators.market import Market
from sqengine.strategy.forms import Level
from sqengine.strategy.triggers.base import Edged, MarketTrigger, Period, Reading
from sqfeeds.bars import Floats
from sqfeeds.fixed import plain


class Oscillator(MarketTrigger, Edged):
    label: ClassVar[str]
    indicator: ClassVar[Callable[[Market, int], Floats]]

    period: Period
    value: Annotated[Level, Field(ge=0, le=100)]

    def english(self) -> str:
        return self.versus(f"{self.label}({self.period})", plain(self.value))

    def read(self, market: Market) -> Reading:
        values = type(self).indicator(market, self.period)
        return Reading(values, self.edge, float(self.value), {f"{self.label}({self.period})": values})


class RsiLevel(Oscillator):
    """RSI compared with a level."""

    example = '"period": 14, "value": 30, "edge": "crosses_below"'

    trigger: Literal["rsi.level"]
    label = "RSI"
    indicator = smoothing.rsi

    def bars_needed(self) -> int:
        return self.period + 1


class StochLevel(Oscillator):
    """Unsmoothed stochastic %K compared with a level."""

    example = '"period": 14, "value": 20, "edge": "crosses_above"'

    trigger: Literal["stoch.level"]
    label = "stochastic %K"
    indicator = windows.stochastic

    def bars_needed(self) -> int:
        return self.period


class AdxLevel(Oscillator):
    """ADX, the strength of a trend in either direction, compared with a level."""

    example = '"period": 14, "value": 25, "edge": "is_above"'

    trigger: Literal["adx.level"]
    label = "ADX"
    indicator = direction.adx

    def bars_needed(self) -> int:
        return 2 * self.period


class MacdCross(MarketTrigger, Edged):
    """The MACD(12, 26) line compared with its 9-bar signal line."""

    example = '"edge": "crosses_above"'

    trigger: Literal["macd.cross_signal"]

    def english(self) -> str:
        return self.versus("the MACD(12, 26) line", "its 9-bar signal line")

    def read(self, market: Market) -> Reading:
        line, signal = smoothing.macd(market)
        return Reading(line, self.edge, signal, {"MACD": line, "MACD signal": signal})

    def bars_needed(self) -> int:
        return 26 + 9 - 1

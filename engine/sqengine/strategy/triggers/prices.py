"""Triggers on the bars themselves."""

from collections.abc import Callable
from typing import ClassVar, Literal

import numpy as np

from sqengine.kernel.indicators import windows
from sqengine.kernel.indicators.market import Market
from sqengine.phrases import grouped
from sqengine.strategy.forms import Multiple, Price
from sqengine.strategy.triggers.base import Bars, Edged, MarketTrigger, Reading
from sqfeeds.bars import Floats
from sqfeeds.fixed import plain


class PriceLevel(MarketTrigger, Edged):
    """The close compared with a fixed price."""

    example = '"value": 60000, "edge": "crosses_above"'

    trigger: Literal["price.level"]
    value: Price

    def english(self) -> str:
        return self.versus("the close", grouped(self.value))

    def read(self, market: Market) -> Reading:
        return Reading(market.close, self.edge, float(self.value), {})

    def bars_needed(self) -> int:
        return 1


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

    example = '"period": 20'

    trigger: Literal["price.n_bar_high"]

    def english(self) -> str:
        return f"the close is over the highest high of {self.earlier_bars}"

    def read(self, market: Market) -> Reading:
        high = windows.previous(market, windows.highest, self.period)
        return Reading(high, "is_below", market.close, {f"{self.period}-bar high": high})


class NewLow(LookingBack):
    """The close is under the lowest low of the previous N bars."""

    example = '"period": 10'

    trigger: Literal["price.n_bar_low"]

    def english(self) -> str:
        return f"the close is under the lowest low of {self.earlier_bars}"

    def read(self, market: Market) -> Reading:
        low = windows.previous(market, windows.lowest, self.period)
        return Reading(market.close, "is_below", low, {f"{self.period}-bar low": low})


class RunOfCloses(LookingBack):
    verb: ClassVar[str]
    indicator: ClassVar[Callable[[Market, int], Floats]]

    def english(self) -> str:
        return f"the close has {self.verb}" + (f" {self.period} bars in a row" if self.period > 1 else "")

    def read(self, market: Market) -> Reading:
        run = type(self).indicator(market, self.period)
        return Reading(run, "is_above", self.period, {f"closes {self.verb}": run})


class ConsecutiveUp(RunOfCloses):
    """Each of the last N closes is higher than the one before."""

    example = '"period": 3'

    trigger: Literal["price.consecutive_up"]
    verb = "risen"
    indicator = windows.rising_closes


class ConsecutiveDown(RunOfCloses):
    """Each of the last N closes is lower than the one before."""

    example = '"period": 3'

    trigger: Literal["price.consecutive_down"]
    verb = "fallen"
    indicator = windows.falling_closes


class VolumeSpike(LookingBack):
    """Volume is at least a multiple of the mean of the previous N bars, and that mean is not zero."""

    example = '"period": 20, "multiple": 3'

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

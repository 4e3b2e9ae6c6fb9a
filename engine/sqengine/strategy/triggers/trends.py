"""Triggers on Supertrend and Ichimoku."""

from typing import Literal

import numpy as np

from sqengine.kernel.indicators import trends
from sqengine.kernel.indicators.market import Market
from sqengine.kernel.indicators.trends import KIJUN, SENKOU, TENKAN
from sqengine.strategy.forms import Multiple
from sqengine.strategy.triggers.base import Edged, MarketTrigger, Period, Reading
from sqfeeds.fixed import plain

_TREND_WORDS = {
    "crosses_above": "turns up",
    "crosses_below": "turns down",
    "is_above": "is up",
    "is_below": "is down",
}


class SupertrendFlip(MarketTrigger, Edged):
    """The Supertrend's direction: above is up and below is down, so a cross is a flip."""

    example = '"period": 10, "multiple": 3, "edge": "crosses_above"'

    trigger: Literal["supertrend.flip"]
    period: Period
    multiple: Multiple

    @property
    def name(self) -> str:
        return f"Supertrend({self.period}, {plain(self.multiple)})"

    def english(self) -> str:
        return f"{self.name} {_TREND_WORDS[self.edge]}"

    def read(self, market: Market) -> Reading:
        line, trend = trends.supertrend(market, self.period, float(self.multiple))
        return Reading(trend, self.edge, 0, {self.name: line})

    def bars_needed(self) -> int:
        return self.period + 1


class IchimokuCloud(MarketTrigger, Edged):
    """The close compared with the Ichimoku (9, 26, 52) cloud: its top for an above edge, its bottom for a below."""

    example = '"edge": "crosses_above"'

    trigger: Literal["ichimoku.cloud"]

    @property
    def name(self) -> str:
        return f"{'top' if self.looks_up else 'bottom'} of the Ichimoku cloud"

    def english(self) -> str:
        return self.versus("the close", f"the {self.name}")

    def read(self, market: Market) -> Reading:
        rim = (np.maximum if self.looks_up else np.minimum)(*trends.cloud(market))
        return Reading(market.close, self.edge, rim, {self.name: rim})

    def bars_needed(self) -> int:
        return SENKOU + KIJUN


class TenkanKijunCross(MarketTrigger, Edged):
    """Ichimoku's Tenkan, the middle of the last 9 bars' range, compared with its Kijun, that of the last 26."""

    example = '"edge": "is_above"'

    trigger: Literal["ichimoku.tk_cross"]

    def english(self) -> str:
        return self.versus(f"Tenkan({TENKAN})", f"Kijun({KIJUN})")

    def read(self, market: Market) -> Reading:
        tenkan, kijun = trends.midpoint(market, TENKAN), trends.midpoint(market, KIJUN)
        return Reading(tenkan, self.edge, kijun, {"Tenkan": tenkan, "Kijun": kijun})

    def bars_needed(self) -> int:
        return KIJUN

"""From fed bars to what each market trigger says on each decision bar."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sqengine.kernel.conditions import (
    FLAT,
    HOLDING,
    TRUE,
    UNKNOWN,
    Edge,
    Standing,
    find_sides,
    find_truths,
)
from sqengine.kernel.indicators.market import Market, Memories
from sqengine.kernel.indicators.sessions import end_vwap_for_the_day
from sqengine.kernel.indicators.smoothing import atr
from sqengine.kernel.periods import Period, cut_periods, times_within
from sqengine.kernel.rules import Decisions
from sqengine.strategy.triggers import MarketTrigger
from sqengine.strategy.triggers.position import AgeBars, UnrealizedPct
from sqengine.trading.rulebook import ATR_PERIOD, Rulebook
from sqfeeds.bars import Bars, Floats, Ints
from sqfeeds.calendars import Calendar, Sessions


class Readings(NamedTuple):
    decisions: Decisions
    shown: list[Mapping[str, Floats]]  # what each market trigger compared, and last the position's figures


class Lookout:
    """Cuts fed bars into the decision bars that indicators read, and keeps their state."""

    def __init__(self, calendar: Calendar, period_ms: int) -> None:
        self._calendar = calendar
        self._period_ms = period_ms
        self.period = Period.new()
        self.memories = Memories()

    def look(self, bars: Bars, bar_ms: int, sessions: Sessions) -> tuple[Market, Ints]:
        """Return the market that these bars make, and its `Decisions.slots`."""
        earlier_ms = self.period.end_ms - 1
        candles, slots = cut_periods(self.period, self._calendar, sessions, bars, bar_ms, self._period_ms)
        times = partial(times_within, slots[: len(candles.close)], bars.time_ms, earlier_ms)
        return Market(candles, self.memories, self._calendar, times), slots


class SignalReader:
    def __init__(self, rulebook: Rulebook, lookout: Lookout) -> None:
        self._rulebook = rulebook
        self.lookout = lookout
        self._standings = [Standing.new() for _ in rulebook.triggers]
        self._latest: list[tuple[int, dict[str, float]]] = [(UNKNOWN, {}) for _ in rulebook.triggers]

    def read(self, bars: Bars, bar_ms: int, sessions: Sessions) -> Readings:
        market, slots = self.lookout.look(bars, bar_ms, sessions)
        count, heeded = market.count, self._rulebook.heeded
        truths = np.empty((len(self._standings), count), np.int8)
        wakes = np.zeros(count + 1, np.int8)
        wakes[-1] = FLAT | HOLDING
        figures = {UnrealizedPct.label: np.empty(count), AgeBars.label: np.empty(count)}
        shown: list[Mapping[str, Floats]] = []
        if count:
            sides, last = np.empty(count + 1, np.int8), None
            for row, (trigger, column) in enumerate(zip(self._rulebook.triggers, truths, strict=True)):
                reading = trigger.read(market)
                # An entry and its exit often cross the same two lines.
                if not (last and reading.left is last.left and reading.right is last.right):
                    find_sides(reading.left, np.asarray(reading.right, np.float64).reshape(-1), sides)
                    last = reading
                on_rise, on_fall = np.int8(heeded[row, False]), np.int8(heeded[row, True])
                edge = Edge[reading.edge.upper()].value
                find_truths(self._standings[row], sides, edge, column, on_rise, on_fall, wakes)
                shown.append(reading.shown)
            self._latest = [
                (int(column[-1]), {name: float(values[-1]) for name, values in each.items()})
                for column, each in zip(truths, shown, strict=True)
            ]
        ranges = atr(market, ATR_PERIOD) if count and self._rulebook.needs_atr else np.empty(0)
        return Readings(
            Decisions(
                slots, market.candles.close, ranges, truths, wakes, wakes.view(np.bool_).nonzero()[0], *figures.values()
            ),
            [*shown, figures],
        )

    def latest(self, trigger: MarketTrigger) -> tuple[bool | None, dict[str, float | None]]:
        """Return whether a trigger held on the last decision bar, and what it compared."""
        truth, values = self._latest[self._rulebook.triggers.index(trigger)]
        return None if truth == UNKNOWN else truth == TRUE, {
            name: None if math.isnan(value) else value for name, value in values.items()
        }

    def forget_volume(self) -> None:
        """Start again on volume, since what comes next cannot be compared with what came before."""
        self.lookout.memories.forget("volume")
        end_vwap_for_the_day(self.lookout.memories)
        if self.lookout.period.forming:
            self.lookout.period.volume = math.nan

    def saved(self) -> dict[str, Any]:
        return {
            "period": self.lookout.period.saved(),
            "indicators": self.lookout.memories.saved(),
            "latest": self._latest,
            "standings": [standing.saved() for standing in self._standings],
        }

    def load(self, saved: Mapping[str, Any]) -> None:
        self.lookout.period.load(saved["period"])
        self.lookout.memories = Memories(saved["indicators"])
        self._latest = saved["latest"]
        for standing, fields in zip(self._standings, saved["standings"], strict=True):
            standing.load(fields)

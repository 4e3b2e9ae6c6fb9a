"""One block of decision bars as indicators see it, and what they remember between blocks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from sqengine.kernel.jit import Pass
from sqengine.kernel.periods import Candles
from sqengine.kernel.records import Record
from sqfeeds.bars import Floats, Ints
from sqfeeds.calendars import Calendar
from sqfeeds.fixed import ONE

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Memory(Generic[R]):
    state: R
    window: Floats


class Memories:
    """Every indicator's state, by name."""

    def __init__(self, saved: Mapping[str, Any] | None = None) -> None:
        self._unclaimed = dict(saved or {})
        self._memories: dict[str, Memory[Any]] = {}

    def get(self, name: str, kind: type[R], window: int = 0) -> Memory[R]:
        memory = self._memories.get(name)
        if memory is None:
            memory = self._memories[name] = Memory(kind.new(), np.zeros(window))
            if saved := self._unclaimed.pop(name, None):
                memory.state.load(saved)
                memory.window[:] = saved["window"]
        return memory

    def forget(self, word: str) -> None:
        """Have each indicator with this word in its name start afresh."""
        self._unclaimed = {name: saved for name, saved in self._unclaimed.items() if word not in name}
        self._memories = {name: memory for name, memory in self._memories.items() if word not in name}

    def saved(self) -> dict[str, Any]:
        live = {name: {**each.state.saved(), "window": each.window.tolist()} for name, each in self._memories.items()}
        return self._unclaimed | live


class Market:
    def __init__(self, candles: Candles, memories: Memories, calendar: Calendar, times: Callable[[], Ints]) -> None:
        self.candles = candles
        self.memories = memories
        self.calendar = calendar
        self._times = times
        self.count = len(candles.close)
        self.columns: dict[str, Floats] = {}
        self.spare: dict[str, Floats] = {}  # columns that nobody reads any more, to be written over

    @cached_property
    def time_ms(self) -> Ints:
        """A time within each decision bar."""
        return self._times()

    @cached_property
    def high(self) -> Floats:
        return self._in_floats("high", self.candles.high)

    @cached_property
    def low(self) -> Floats:
        return self._in_floats("low", self.candles.low)

    @cached_property
    def close(self) -> Floats:
        return self._in_floats("close", self.candles.close)

    @property
    def volume(self) -> Floats:
        return self.candles.volume

    def column(self, name: str, kind: type[R], fill: Callable[[Memory[R], Floats], None], window: int = 0) -> Floats:
        """Return an indicator's values on this block, advancing it only once however many triggers read it."""
        values = self.columns.get(name)
        if values is None:
            values = self._blank(name)
            fill(self.memories.get(name, kind, window), values)
        return values

    def _blank(self, name: str) -> Floats:
        spare = self.spare.pop(name, np.empty(0))
        self.columns[name] = spare[: self.count] if len(spare) >= self.count else np.empty(self.count)
        return self.columns[name]

    def _in_floats(self, name: str, prices: Ints) -> Floats:
        _divide(prices, values := self._blank(name))
        return values


@Pass
def _divide(prices: Ints, out: Floats) -> None:
    for index in range(len(out)):
        out[index] = prices[index] / ONE

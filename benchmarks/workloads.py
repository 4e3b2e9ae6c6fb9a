"""The bars and strategies that the benchmarks share."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

START_MS = 1_672_531_200_000
CAPITAL = 100_000
FEE = 0.001
YEAR_OF_HOURS, YEAR_OF_MINUTES = 8_760, 525_600
FAST, SLOW = range(10, 49, 2), range(50, 241, 10)
VARY = {"/rules/*/when/period": list(FAST), "/rules/*/when/slow": list(SLOW)}  # workload A's sweep


class Arrays(NamedTuple):
    time_ms: NDArray[np.int64]
    open: NDArray[np.float64]
    high: NDArray[np.float64]
    low: NDArray[np.float64]
    close: NDArray[np.float64]
    volume: NDArray[np.float64]


def random_walk(count: int, seed: int, step_ms: int = 60_000) -> Arrays:
    random = np.random.default_rng(seed)
    close = np.round(30_000 * np.exp(np.cumsum(random.normal(0, 0.0008, count))), 2)
    opens = np.concatenate(([30_000.0], close[:-1]))
    high = np.round(np.maximum(opens, close) * (1 + np.abs(random.normal(0, 0.0003, count))), 2)
    low = np.round(np.minimum(opens, close) * (1 - np.abs(random.normal(0, 0.0003, count))), 2)
    return Arrays(START_MS + step_ms * np.arange(count), opens, high, low, close, random.uniform(50, 150, count))


def _strategy(enter: dict[str, Any], leave: dict[str, Any], buy: dict[str, Any]) -> dict[str, Any]:
    return {
        "symbol": "BTC-USD",
        "timeframe": "1m",
        "capital": CAPITAL,
        "costs": {"fee_bps": FEE * 10_000, "slippage_bps": 0},
        "rules": [
            {"id": "enter", "when": enter, "only_when_flat": True, "then": {"action": "buy", **buy}},
            {"id": "exit", "when": leave, "then": {"action": "close"}},
        ],
    }


_CROSS = {"trigger": "ma.cross", "period": 20, "slow": 50, "ma_type": "ema"}
_RSI = {"trigger": "rsi.level", "period": 14}

STRATEGIES = {
    "A": _strategy(
        _CROSS | {"edge": "crosses_above"},
        _CROSS | {"edge": "crosses_below"},
        {"size": {"type": "equity_pct", "value": 100}},
    ),
    "B": _strategy(
        _RSI | {"value": 30, "edge": "crosses_below"},
        _RSI | {"value": 70, "edge": "crosses_above"},
        {
            "size": {"type": "equity_pct", "value": 50},
            "stop": {"type": "atr", "multiple": 2},
            "target": {"type": "rr", "multiple": 2},
        },
    ),
}


def median_ms(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def in_turns(works: Sequence[Callable[[], object]], rounds: int, runs_a_turn: int = 1) -> list[float]:
    """Return each one's median milliseconds. They take turns, so that other load falls on all alike."""
    turns = [[median_ms(work, runs_a_turn) for work in works] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def percentile(times: Sequence[float], which: int) -> float:
    return statistics.quantiles(times, n=100, method="inclusive")[which - 1]

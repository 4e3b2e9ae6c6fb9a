"""Seeded prices with no edge in them, and prices with one."""

import numpy as np

from sqfeeds import Bars
from sqfeeds.times import DAY_MS
from tests.engine.books import START

CROSSES = {"fast": [3, 5, 8, 12], "slow": [15, 25, 40]}
DAILY = {"timeframe": "1D", "max_drawdown_pct": 100, "stop_atr": 0}


def walk(count, seed, *, trend=0.0, size=DAY_MS):
    """Each step moves about 1%. With a `trend`, it also drifts by that much, up or down for 30 steps at a time."""
    random = np.random.default_rng(seed)
    drift = trend * np.repeat(random.choice([-1, 1], count // 30 + 1), 30)[:count]
    closes = np.round(1_000 * np.cumprod(1 + drift + random.normal(0, 0.01, count)), 2)
    opens = np.concatenate(([1_000], closes[:-1]))
    highs, lows = np.maximum(opens, closes) * 1.002, np.minimum(opens, closes) * 0.998
    return Bars.from_arrays(START + size * np.arange(count), opens, highs, lows, closes, np.full(count, 1e9))

"""The deflated Sharpe ratio of Bailey and López de Prado: whether the best of many trials is better than luck's."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sqfeeds.bars import Floats

_NORMAL = NormalDist()


class Deflated(NamedTuple):
    probability: float
    lucky_sharpe: float


def deflate(returns: Floats, sharpes: Sequence[float], trials: int) -> Deflated:
    """Judge the best trial's daily returns, given the trials' Sharpe ratios by the day, not the year."""
    days, deviations = len(returns), returns - returns.mean()
    # Trials differ by no more than 1 / days through luck. The rest is real, such as fees, and must not raise the bar.
    variance = min(float(np.var(sharpes, ddof=1)), 1 / (days - 1)) if len(sharpes) > 1 else 0
    lucky = math.sqrt(variance) * _expected_best(trials)
    sharpe = float(returns.mean() / returns.std(ddof=1))
    skew, kurtosis = (float(np.mean((deviations / deviations.std()) ** power)) for power in (3, 4))
    spread = math.sqrt(max(1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2, 1e-12) / (days - 1))
    return Deflated(_NORMAL.cdf((sharpe - lucky) / spread), lucky)


def _expected_best(trials: int) -> float:
    """Of so many draws from a standard normal distribution."""
    if trials < 2:
        return 0
    low, high = _NORMAL.inv_cdf(1 - 1 / trials), _NORMAL.inv_cdf(1 - 1 / (trials * math.e))
    return (1 - np.euler_gamma) * low + np.euler_gamma * high

"""Workloads A and B on sqtui and on its peers.

Each engine goes from its own form of the bars, already in memory, to return, drawdown, Sharpe, trade count and
win rate, indicators included. Peers use their own indicators, and their fastest way that we know.
"""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from workloads import CAPITAL, FEE, STRATEGIES, Arrays

from sqengine import backtest
from sqfeeds import Bars


class Figures(NamedTuple):
    return_pct: float
    drawdown_pct: float
    sharpe: float
    trades: int
    win_rate_pct: float


Engine = Callable[[str], Figures]


def ours(arrays: Arrays) -> Engine:
    bars = Bars.from_arrays(*arrays)

    def run(workload: str) -> Figures:
        result = backtest(STRATEGIES[workload], bars).metrics
        return Figures(result.return_pct, result.max_drawdown_pct, result.sharpe, result.trades, result.win_rate_pct)

    return run


def import_raptorbt() -> Any:
    os.environ["RAPTORBT_NO_VERSION_CHECK"] = "1"  # or importing it goes to the network
    import raptorbt

    return raptorbt


def raptor_config() -> Any:
    return import_raptorbt().BacktestConfig(initial_capital=CAPITAL, fees=FEE, slippage=0, fill_timing="next_bar_open")


def raptor(arrays: Arrays) -> Engine:
    raptorbt, nanoseconds = import_raptorbt(), arrays.time_ms * 1_000_000

    def run(workload: str) -> Figures:
        config = raptor_config()
        sizes = None
        if workload == "A":
            fast, slow = raptorbt.ema(arrays.close, 20), raptorbt.ema(arrays.close, 50)
            entries, exits = turns(fast >= slow), turns(fast < slow)
        else:
            rsi = raptorbt.rsi(arrays.close, 14)
            entries, exits = turns(rsi < 30), turns(rsi >= 70)
            config.set_atr_stop(2, 14)
            config.set_risk_reward_target(2)
            sizes = np.full(len(rsi), 0.5)
        result = raptorbt.run_single_backtest(
            nanoseconds, *arrays[1:], entries, exits, config=config, position_sizes=sizes
        ).metrics
        return Figures(
            result.total_return_pct,
            result.max_drawdown_pct,
            result.sharpe_ratio,
            result.total_trades,
            result.win_rate_pct,
        )

    return run


def vector(arrays: Arrays) -> Engine:
    import pandas as pd
    import vectorbt as vbt

    vbt.settings["engine"] = "rust"
    index = pd.to_datetime(arrays.time_ms, unit="ms")
    opens, high, low, close = (pd.Series(column, index) for column in arrays[1:5])

    def run(workload: str) -> Figures:
        terms: dict[str, Any] = {}
        if workload == "A":
            fast, slow = (close.vbt.ewm_mean(span, minp=span, adjust=False).to_numpy() for span in (20, 50))
            entries, exits = turns(fast >= slow), turns(fast < slow)
        else:
            # Its averages take a span, and a span of 27 has Wilder's weight of 1/14.
            rsi = vbt.RSI.run(close, 27, ewm=True).rsi.to_numpy()
            entries, exits = turns(rsi < 30), turns(rsi >= 70)
            stop = np.roll(2 * vbt.ATR.run(high, low, close, 27).atr.to_numpy() / arrays.close, 1)
            terms = {"size": 0.5, "size_type": "percent", "sl_stop": stop, "tp_stop": 2 * stop}
            terms |= {"open": opens, "high": high, "low": low, "stop_entry_price": "fillprice"}
        portfolio = vbt.Portfolio.from_signals(
            close,
            np.roll(entries, 1),
            np.roll(exits, 1),
            price=opens,
            init_cash=CAPITAL,
            fees=FEE,
            freq="1min",
            **terms,
        )
        return Figures(
            100 * portfolio.total_return(),
            -100 * portfolio.max_drawdown(),
            portfolio.sharpe_ratio(),
            portfolio.trades.count(),
            100 * portfolio.trades.win_rate(),
        )

    return run


def turns(holds: np.ndarray) -> np.ndarray:
    return np.concatenate(([False], holds[1:] & ~holds[:-1]))

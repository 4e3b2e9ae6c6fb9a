"""Time every template, and some awkward strategies, against workload A on 525,600 one-minute bars.

Each template runs on its own bar size and on every bar, with the drawdown guard opened so that none ends early.
"""

import argparse
import json
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from workloads import START_MS, STRATEGIES, YEAR_OF_MINUTES, random_walk

from sqengine import backtest
from sqengine.kernel import jit
from sqengine.strategy.library import Library
from sqengine.strategy.triggers import TRIGGERS
from sqengine.wire.requests import RenderRequest
from sqfeeds import Bars
from sqfeeds.fixed import ONE
from sqfeeds.synthetic import synthetic_bars
from sqfeeds.times import DAY_MS, MINUTE_MS

WINDOWED = ("bb.band", "stoch.level", "price.n_bar_high", "volume.spike")
RUNGS = 200


def documents(bars: Bars) -> Iterator[tuple[str, dict[str, Any]]]:
    library = Library()

    def rendered(name: str, **params: object) -> dict[str, Any]:
        request = RenderRequest(symbol="BTC-USD", params={"max_drawdown_pct": 100, **params})
        return library.render(name, request).strategy

    for name in library.ids():
        if name != "scaled":
            usual = rendered(name)
            yield f"{name}, {usual['timeframe']}", usual
            yield f"{name}, 1m", rendered(name, timeframe="1m")
    start = bars.open[0] / ONE
    ranges = {"the year's range": (bars.high.max() / ONE, bars.low.min() / ONE), "±10%": (start * 1.1, start * 0.9)}
    for label, (high, low) in ranges.items():
        for steps in (1, 4):
            delta = round(steps * (high - low) / (RUNGS - 1), 2)
            ladder = rendered("scaled", high=high, low=low, tranches=RUNGS, qty=round(50_000 / high, 4), delta=delta)
            yield f"scaled, {RUNGS} rungs over {label}, taking {steps} step(s)", ladder
    # Price leaves this one behind with its last rungs unfunded, and with no guard it stays so.
    high, low = start * 1.01, start * 0.96
    terms = {
        "high": high,
        "low": low,
        "tranches": RUNGS,
        "qty": round(101_000 / high, 4),
        "delta": round(start / 200, 2),
    }
    yield f"scaled, {RUNGS} rungs, short of cash", rendered("scaled", side="short", **terms)
    middle = float(np.median(bars.close)) / ONE
    terms = {
        "high": middle * 1.02,
        "low": middle * 0.98,
        "qty": round(50_000 / middle, 4),
        "delta": round(middle / 5000, 2),
    }
    yield f"scaled, {RUNGS} rungs closer than a bar's range", rendered("scaled", tranches=RUNGS, **terms)


def awkward() -> Iterator[tuple[str, dict[str, Any]]]:
    usual, (enter, leave) = STRATEGIES["A"], STRATEGIES["A"]["rules"]
    yield "A on a stock, by its calendar", usual | {"symbol": "SPY", "capital": 10**9}
    yield "A deciding by the hour", usual | {"timeframe": "1h"}
    yield "A deciding by the hour on a stock", usual | {"symbol": "SPY", "capital": 10**9, "timeframe": "1h"}
    for kind in ("ema", "sma"):
        rules = [
            rule | {"when": rule["when"] | {"period": 2_000, "slow": 10_000, "ma_type": kind}}
            for rule in (enter, leave)
        ]
        yield f"A with windows of 2,000 and 10,000, {kind}", usual | {"rules": rules}
    for trigger in WINDOWED:
        for period in (20, 10_000):
            when = json.loads(f"{{{TRIGGERS[trigger].example}}}") | {"trigger": trigger, "period": period}
            yield f"Entering on {trigger} over {period:,}", usual | {"rules": [enter | {"when": when}, leave]}
    for kind in ("pct", "trail_pct"):
        buy = {"action": "buy", "size": {"type": "notional", "value": 10}, "stop": {"type": kind, "value": 20}}
        yield (
            f"A lot on each cross, with a stop of {kind} 20",
            usual | {"rules": [enter | {"only_when_flat": False, "then": buy}]},
        )


def cpu_ms(document: dict[str, Any], bars: Bars) -> float:
    start = time.process_time()
    backtest(document, bars)
    return 1000 * (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=11)
    parser.add_argument("--only", default="", help="Time only the rows whose name holds this.")
    options = parser.parse_args()
    # Volume with a long tail, so that spikes happen.
    volume = np.random.default_rng(options.seed).lognormal(4, 0.7, YEAR_OF_MINUTES)
    walk = random_walk(YEAR_OF_MINUTES, options.seed)._replace(volume=volume)
    in_hours = synthetic_bars("SPY", MINUTE_MS, START_MS, START_MS + 6 * 365 * DAY_MS).time_ms[:YEAR_OF_MINUTES]
    coin, stock = Bars.from_arrays(*walk), Bars.from_arrays(*walk._replace(time_ms=in_hours))
    print("| Strategy | Median ms | × A | Trades | Open lots |\n|---|--:|--:|--:|--:|")
    for name, document in (*documents(coin), *awkward()):
        if options.only in name:
            bars = stock if document["symbol"] == "SPY" else coin
            metrics = backtest(document, bars).metrics
            # In turns, so that a busy moment slows both alike.
            pairs = [(cpu_ms(document, bars), cpu_ms(STRATEGIES["A"], coin)) for _ in range(options.repeats)]
            own, reference = np.median(pairs, axis=0)
            ended = "" if metrics.bars == YEAR_OF_MINUTES else f" (halted after {metrics.bars:,} bars)"
            print(f"| {name} | {own:.1f} | {own / reference:.2f} | {metrics.trades:,}{ended} | {metrics.open_lots:,} |")


if __name__ == "__main__":
    with jit.running(compiled=True):
        main()

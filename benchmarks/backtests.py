"""Time workloads A and B beside vectorbt's Rust engine and raptorbt, in one process, and on ten times the bars."""

import argparse
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

from engines import ours, raptor, vector
from table import HEADING, show
from workloads import STRATEGIES, YEAR_OF_HOURS, YEAR_OF_MINUTES, in_turns, random_walk

from sqengine import backtest
from sqengine.kernel import jit
from sqfeeds import Bars

ENGINES = {"sqtui": ours, f"raptorbt {version('raptorbt')}": raptor, f"vectorbt {version('vectorbt')}, Rust": vector}
RUNS_A_TURN = 7  # so that none pays for another's use of the processor's cache
TIMES_THE_FASTER_PEER = {("A", YEAR_OF_HOURS): 1, ("A", YEAR_OF_MINUTES): 5, ("B", YEAR_OF_MINUTES): 5}


def beside_peers(count: int, seed: int, rounds: int) -> None:
    arrays = random_walk(count, seed)
    engines = [prepare(arrays) for prepare in ENGINES.values()]
    for workload in STRATEGIES:
        what = f"{workload}, {count:,} bars"
        times = in_turns([partial(engine, workload) for engine in engines], rounds, RUNS_A_TURN)
        for name, engine, time_ms in zip(ENGINES, engines, times, strict=True):
            figures = engine(workload)
            show(f"{what}: {name}, {figures.trades:,} trades, {figures.return_pct:+.2f}%", time_ms)
        target = TIMES_THE_FASTER_PEER.get((workload, count))
        show(f"{what}: speed against the faster peer", min(times[1:]) / times[0], "×", least=target)


def ten_times(seed: int, rounds: int) -> None:
    """With no fee, or the longer run would have nothing left to trade with."""
    long = Bars.from_arrays(*random_walk(10 * YEAR_OF_MINUTES, seed))
    for workload, strategy in STRATEGIES.items():
        runs = [partial(backtest, strategy, bars, costs={"fee_bps": 0}) for bars in (long[:YEAR_OF_MINUTES], long)]
        for what, (one, ten) in (("time", in_turns(runs, rounds, RUNS_A_TURN)), ("memory", map(_peak_bytes, runs))):
            show(f"{workload}, {len(long):,} bars: {what} against a tenth of them", ten / one, "×", most=11)


def _peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bars", type=int, nargs="+", default=[YEAR_OF_HOURS, YEAR_OF_MINUTES])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    print(HEADING)
    with jit.running(compiled=True):
        for count in options.bars:
            beside_peers(count, options.seed, options.rounds)
        ten_times(options.seed, options.rounds)

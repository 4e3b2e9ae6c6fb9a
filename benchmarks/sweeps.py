"""Time a sweep of workload A beside raptorbt's batch call. Each uses every core, in a process of its own."""

import multiprocessing
import resource
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache

from engines import import_raptorbt, ours, raptor_config, turns
from table import HEADING, show
from workloads import FAST, SLOW, STRATEGIES, VARY, YEAR_OF_MINUTES, Arrays, median_ms, random_walk

from sqengine import sweep
from sqengine.kernel import jit
from sqfeeds import Bars

ROUNDS = 7


@cache
def arrays() -> Arrays:
    return random_walk(YEAR_OF_MINUTES, 1)


@cache
def bars() -> Bars:
    return Bars.from_arrays(*arrays())


def our_sweep() -> int:
    """Return the trades of all trials. The time includes the verdict, and the winner's report."""
    return sum(trial.metrics.trades for trial in sweep(STRATEGIES["A"], bars(), VARY).trials)


def raptor_sweep() -> int:
    """A row of the grid at a time, since every result holds its curves."""
    raptorbt, (time_ms, *columns), trades = import_raptorbt(), arrays(), 0
    averages = {period: raptorbt.ema(arrays().close, period) for period in (*FAST, *SLOW)}
    for fast in (averages[period] for period in FAST):
        items = [
            raptorbt.BatchSingleItem(str(slow), turns(fast >= averages[slow]), turns(fast < averages[slow]))
            for slow in SLOW
        ]
        results = raptorbt.batch_single_backtest(time_ms * 1_000_000, *columns, items, raptor_config())
        trades += sum(result.metrics.total_trades for _, result in results)
    return trades


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024 ** (2 if sys.platform == "darwin" else 1)


def compile_kernel() -> None:
    with jit.running(compiled=True):
        ours(arrays())("A")


def own_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def main() -> None:
    with own_process() as compiler:
        compiler.submit(compile_kernel).result()
    what = f"Sweep of {len(FAST) * len(SLOW)} trials"
    with ExitStack() as stack:
        runners = [(stack.enter_context(own_process()), work) for work in (our_sweep, raptor_sweep)]
        trades = [process.submit(work).result() for process, work in runners]
        rounds = [[process.submit(median_ms, work, 1).result() for process, work in runners] for _ in range(ROUNDS)]
        own_ms, peer_ms = map(statistics.median, zip(*rounds, strict=True))
        own_mb, peer_mb = (process.submit(peak_mb).result() for process, _ in runners)
    print(HEADING)
    show(f"{what}: sqtui, {trades[0]:,} trades", own_ms)
    show(f"{what}: raptorbt, {trades[1]:,} trades", peer_ms)
    show(f"{what}: speed against raptorbt", peer_ms / own_ms, "×", least=10)
    show(f"{what}: most memory", own_mb, "MB", most=400)
    show(f"{what}: raptorbt's most memory", peer_mb, "MB")


if __name__ == "__main__":
    main()

"""Many backtests of one strategy, ranked, with a verdict on the best."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import AbstractContextManager, nullcontext
from decimal import Decimal
from functools import partial
from itertools import islice, pairwise
from threading import Event
from typing import Any, TypeVar

from sqengine.research.backtest import must_be_bars
from sqengine.research.crews import Crew, crew_of, local_crew
from sqengine.research.grid import Grid, nothing_runs
from sqengine.research.history import History, Needs, given_history
from sqengine.research.trials import Job, Parcel, Ran, run_alone, run_batch
from sqengine.research.verdict import judge
from sqengine.research.walk_forward import joined, split_times
from sqengine.strategy.findings import checked
from sqengine.strategy.library import Library
from sqengine.wire.research import Fold, Score, Skipped, Sweep, Tried, Value, score_of
from sqengine.wire.sweep_requests import SweepRequest
from sqfeeds.bars import Bars
from sqfeeds.calendars import Calendar
from sqfeeds.errors import Invalid

T = TypeVar("T")
Progress = Callable[[Sweep], object]

# A larger batch shares more indicators, and a smaller one shows progress and is cancelled sooner.
_MOST_IN_A_BATCH = 64
_BATCHES_A_WORKER = 4
_LOOK_SECONDS = 0.1


def sweep(
    strategy: Mapping[str, Any] | str,
    bars: Bars,
    vary: Mapping[str, Sequence[Value] | str],
    *,
    params: Mapping[str, Any] | None = None,
    symbol: str | None = None,
    capital: Decimal | float | None = None,
    costs: Mapping[str, Any] | None = None,
    rank_by: Score = "sharpe",
    walk_forward: int = 0,
    executor: Executor | None = None,
    cluster: Any = None,
    progress: Progress | None = None,
    cancel: Event | None = None,
) -> Sweep:
    """Backtest a document, or a built-in template, with every combination of the values in `vary`.

    It runs on every core unless given an `executor`, or a dask `cluster` as an address or a client.
    `progress` is called with the sweep so far, and setting `cancel` returns the trials that have finished.
    """
    fields = {"params": params and dict(params), "symbol": symbol, "capital": capital, "costs": costs}
    fields |= {"strategy": strategy if isinstance(strategy, str) else dict(strategy), "vary": dict(vary)}
    request = checked(SweepRequest, fields | {"rank_by": rank_by, "walk_forward": walk_forward})
    grid = Grid(Library().basis(request), request)
    job = job_on_bars(
        request, grid, Needs.of(grid.first_strategy()), given_history(must_be_bars(bars), request, "Python")
    )
    with nullcontext(crew_of(executor)) if executor else crew_for(cluster) as crew:
        return Sweeper(request, job, crew, progress, cancel).run()


def crew_for(cluster: Any, *, processes: bool = False) -> AbstractContextManager[Crew]:
    if cluster is None:
        return local_crew(processes=processes)
    from sqengine.research.cluster import cluster_crew

    return cluster_crew(cluster)


def job_on_bars(request: SweepRequest, grid: Grid, needs: Needs, history: History) -> Job:
    return _job(request, grid, needs.calendar, [(None, history)], history.origin.name)


def job_on_source(
    request: SweepRequest, grid: Grid, needs: Sequence[Needs], fetch: Callable[[Needs], History], source: str
) -> Job:
    if len({each.period_ms for each in needs}) > 1 and request.days is None and request.from_ is None:
        raise Invalid("Each timeframe would get a window of its own length. Give the days, or a start.", "bad_window")
    return _job(request, grid, needs[0].calendar, [(each, fetch(each)) for each in needs], source)


def _job(
    request: SweepRequest,
    grid: Grid,
    calendar: Calendar,
    histories: Sequence[tuple[Needs | None, History]],
    source: str,
) -> Job:
    bars = histories[0][1].bars
    splits_ms = split_times(bars, calendar, request.walk_forward)
    return Job(grid, histories, source, calendar, splits_ms, request.trials * len(bars))


def not_begun(request: SweepRequest, note: str = "") -> Sweep:
    return Sweep(total=request.trials, note=note, vary=request.vary, rank_by=request.rank_by)


class Sweeper:
    def __init__(
        self, request: SweepRequest, job: Job, crew: Crew, progress: Progress | None, cancel: Event | None
    ) -> None:
        self._job, self._crew, self._cancel = job, crew, cancel or Event()
        self._progress = progress or (lambda _: None)
        self._sweep = not_begun(request)

    def run(self) -> Sweep:
        with self._crew.ship(self._job) as parcel:
            ran, skipped = self._try_all(parcel)
            trials = [Tried(settings=each.settings, metrics=each.metrics[-1]) for each in self._ranked(ran, -1)]
            ending = None if self._cancel.is_set() else self._conclude(parcel, ran, trials, skipped)
        return self._sweep.model_copy(
            update={"trials": trials, "skipped": skipped, **(ending or {"state": "cancelled"})}
        )

    def _try_all(self, parcel: Parcel) -> tuple[list[Ran], list[Skipped]]:
        combinations = self._job.grid.combinations()
        size = min(math.ceil(len(combinations) / (_BATCHES_A_WORKER * self._crew.size)), _MOST_IN_A_BATCH)
        outcomes: list[Ran | Skipped] = []
        for _, some in self._each_of([partial(run_batch, parcel, batch) for batch in self._job.grid.batches(size)]):
            outcomes += some
            self._sweep = self._sweep.model_copy(update={"done": len(outcomes)})
            self._progress(self._sweep)
        # Back in the grid's order, so that ties fall the same way however the work was shared out.
        places = {tuple(each.values()): place for place, each in enumerate(combinations)}
        outcomes.sort(key=lambda each: places[tuple(each.settings.values())])
        skipped = [each for each in outcomes if isinstance(each, Skipped)]
        return [each for each in outcomes if isinstance(each, Ran)], skipped

    def _conclude(
        self, parcel: Parcel, ran: list[Ran], trials: list[Tried], skipped: list[Skipped]
    ) -> dict[str, Any] | None:
        if not ran:
            raise nothing_runs(skipped[0])
        job, bars = self._job, self._job.histories[0][1].bars
        windows = list(pairwise([*job.splits_ms, int(bars.time_ms[-1]) + (bars.size_ms or 1)]))
        chosen = [self._ranked(ran, fold)[0] for fold in range(len(windows))]
        runs = [
            partial(run_alone, parcel, each.settings, *window) for each, window in zip(chosen, windows, strict=True)
        ]
        runs.insert(0, partial(run_alone, parcel, trials[0].settings))
        finished = dict(self._each_of(runs))
        if len(finished) < len(runs):
            return None
        best, *unseen = (finished[index] for index in range(len(runs)))
        folds = [
            Fold(
                from_ms=start,
                to_ms=end,
                settings=each.settings,
                in_sample=each.metrics[fold],
                out_of_sample=later.metrics,
            )
            for fold, ((start, end), each, later) in enumerate(zip(windows, chosen, unseen, strict=True))
        ]
        walk = joined(folds, unseen, bars, job.calendar) if folds else None
        verdict = judge(best, trials, walk, job.calendar.days_a_year)
        data = best.data and best.data.model_copy(update=job.span(trials[0].settings) if best.metrics.halted else {})
        return {"state": "done", "data": data, "best": best, "walk_forward": walk, "verdict": verdict}

    def _ranked(self, ran: Sequence[Ran], split: int) -> list[Ran]:
        def place(each: Ran) -> tuple[bool, bool, float]:
            metrics, rank_by = each.metrics[split], self._sweep.rank_by
            score = score_of(metrics, rank_by)
            # A ratio that ends at a halt covers fewer bars than the others', and is flattered by stopping.
            return score is None, metrics.halted and rank_by != "return", -(score or 0)

        return sorted(ran, key=place)

    def _each_of(self, tasks: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T]]:
        """Yield each task's number and result as it ends. Few wait in the queue, which others may be using too."""
        waiting, under_way = enumerate(tasks), dict[Future[T], int]()
        try:
            while not self._cancel.is_set():
                for index, task in islice(waiting, 2 * self._crew.size - len(under_way)):
                    under_way[self._crew.executor.submit(task)] = index
                if not under_way:
                    return
                for future in wait(under_way, _LOOK_SECONDS, FIRST_COMPLETED).done:
                    yield under_way.pop(future), future.result()
        finally:
            for future in under_way:
                future.cancel()

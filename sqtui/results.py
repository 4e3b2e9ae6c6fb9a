"""A result's figures and a sweep's tables as text, for the commands, the workstation and the report's page."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqengine.wire.replies import BacktestData, Metrics
from sqengine.wire.research import Score, Sweep, Tried, Value, WalkForward, described, score_of, spelt
from sqfeeds.times import iso
from sqtui.wording import money, percent, printable, ratio

SCORE_NAMES: dict[Score, str] = {"sharpe": "Sharpe", "return": "Return", "sortino": "Sortino", "calmar": "Calmar"}
FIGURES: dict[str, Callable[[Metrics], str]] = {
    "Final equity": lambda each: money(each.final_equity),
    "Return": lambda each: percent(each.return_pct, signed=True),
    "Buy-and-hold": lambda each: percent(each.buy_and_hold_pct, signed=True),
    "Max drawdown": lambda each: percent(each.max_drawdown_pct),
    "Sharpe": lambda each: ratio(each.sharpe),
    "Sortino": lambda each: ratio(each.sortino),
    "Calmar": lambda each: ratio(each.calmar),
    "Exposure": lambda each: percent(each.exposure_pct, decimals=1),
    "Trades": lambda each: f"{each.trades:,}",
    "Win rate": lambda each: percent(each.win_rate_pct, decimals=1),
    "Open P&L": lambda each: money(each.open_pnl, signed=True),
    "Profit factor": lambda each: ratio(each.profit_factor),
    "Expectancy": lambda each: money(each.expectancy, signed=True),
    "Mean R": lambda each: ratio(each.mean_r),
    "Fees": lambda each: money(each.fees),
    "Open lots": lambda each: f"{each.open_lots:,}",
}


def about_bars(data: BacktestData) -> str:
    ignored = f", leaving out {data.ignored_bars:,} outside market hours" if data.ignored_bars else ""
    window = f"{iso(data.first_ms or 0)} to {iso(data.last_ms or 0)}"
    return f"{data.bars:,} {data.bar_size} bars from {data.feed or data.source}, {window}{ignored}."


def about_skipped(sweep: Sweep) -> str:
    if not sweep.skipped:
        return ""
    first = sweep.skipped[0]
    return printable(
        f"Skipped {len(sweep.skipped):,} that cannot run, such as {described(first.settings)}: {first.reason}", 400
    )


def ranked_figures(sweep: Sweep) -> list[str]:
    """Name the figures that a ranked table shows, its score first."""
    return list(dict.fromkeys([SCORE_NAMES[sweep.rank_by], "Sharpe", "Return", "Max drawdown", "Trades", "Win rate"]))


def ranked_table(sweep: Sweep, most: int) -> list[list[str]]:
    """The first row is the headings."""
    figures = ranked_figures(sweep)
    rows = [
        [
            str(rank),
            *map(spelt, each.settings.values()),
            *(FIGURES[name](each.metrics) for name in figures),
            "halted" * each.metrics.halted,
        ]
        for rank, each in enumerate(sweep.trials[:most], 1)
    ]
    return [["#", *sweep.vary, *figures, ""], *rows]


def folds_table(sweep: Sweep, walk: WalkForward) -> list[list[str]]:
    score = SCORE_NAMES[sweep.rank_by]
    later = list(dict.fromkeys([score, "Return", "Trades"]))
    rows = [
        [
            iso(fold.from_ms)[:10],
            *map(spelt, fold.settings.values()),
            FIGURES[score](fold.in_sample),
            *(FIGURES[name](fold.out_of_sample) for name in later),
            "halted" * fold.out_of_sample.halted,
        ]
        for fold in walk.folds
    ]
    return [["From", *sweep.vary, f"{score} before", *(f"{name} after" for name in later), ""], *rows]


class Cell(NamedTuple):
    trial: Tried
    text: str
    heat: float  # the score, over the one that is furthest from 0


class HeatMap:
    """The first name that varies runs down and the second across. With more, a cell holds the best over the rest."""

    def __init__(self, sweep: Sweep) -> None:
        names = list(sweep.vary)
        self.down, self.across = names[:2] if names[1:] else ("", names[0])
        self.rows: Sequence[Value] = sweep.vary.get(self.down, [""])
        self.columns = sweep.vary[self.across]
        self.title = SCORE_NAMES[sweep.rank_by] + (f", the best over {', '.join(names[2:])}" if names[2:] else "")
        self._places = [{value: place for place, value in enumerate(each)} for each in (self.rows, self.columns)]
        best = {self.place_of(each): each for each in reversed(sweep.trials)}
        scores = {place: score_of(each.metrics, sweep.rank_by) for place, each in best.items()}
        furthest = max((abs(score) for score in scores.values() if score), default=1)
        self.cells = {
            place: Cell(best[place], _short(score), (score or 0) / furthest) for place, score in scores.items()
        }

    def place_of(self, trial: Tried) -> tuple[int, int]:
        return self._places[0][trial.settings.get(self.down, "")], self._places[1][trial.settings[self.across]]


def _short(score: float | None) -> str:
    """In five characters, unless it is huge."""
    return ratio(None) if score is None else f"{score:z.{2 if abs(score) < 9.995 else 1 if abs(score) < 99.95 else 0}f}"

"""A sweep's progress, and then its heat map, its ranking and its verdict."""

from collections.abc import Callable, Sequence
from functools import partial

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.widgets import Static

from sqengine.wire.research import Sweep, Tried, described, spelt
from sqfeeds.errors import Refusal
from sqtui.plotting.heat import HEADING_ROWS
from sqtui.results import FIGURES, HeatMap, about_skipped, ranked_figures
from sqtui.ui.actions import TAB_KEYS, Action
from sqtui.ui.chart import Chart
from sqtui.ui.errands import Errand
from sqtui.ui.heat_view import HeatView
from sqtui.ui.ink import gauge
from sqtui.ui.panes.templates.bench import Bench
from sqtui.ui.panes.templates.recipe import Document, Recipe
from sqtui.ui.screens.bench_screen import START, BenchScreen
from sqtui.ui.table import Column, Table
from sqtui.wording import evidence, printable

_POLL_SECONDS = 0.15
_GAUGE_CELLS = 40
_NEEDS_A_RESULT = ("open", "to_form", "start")


class Ranking(Table[Tried]):
    def __init__(self, sweep: Sweep) -> None:
        super().__init__()
        self.ranks = {id(trial): rank for rank, trial in enumerate(sweep.trials)}
        labels = {name: printable(name.rpartition("/")[2], 16) for name in sweep.vary}
        self._columns: list[Column[Tried]] = [
            Column("#", len(str(sweep.total)) + 3, self._rank, is_figure=True),
            *(
                Column(label, max(len(label), 5) + 2, partial(_setting, name), 0, True)
                for name, label in labels.items()
            ),
            *(
                Column(name, max(len(name), 9 if name == "Return" else 6) + 2, partial(_figure, name), need, True)
                for need, name in enumerate(ranked_figures(sweep))
            ),
        ]

    def columns(self) -> Sequence[Column[Tried]]:
        return self._columns

    def on_resize(self) -> None:
        self.reveal()

    def _rank(self, trial: Tried) -> Text:
        return Text.assemble(("✕ " * trial.metrics.halted, self.ink.loss), str(self.ranks[id(trial)] + 1))


def _setting(name: str, trial: Tried) -> str:
    return printable(spelt(trial.settings[name]))


def _figure(name: str, trial: Tried) -> str:
    return FIGURES[name](trial.metrics)


class SweepScreen(BenchScreen):
    BINDINGS = TAB_KEYS
    KEYS = (Action("enter", "open", "Backtest"), Action("f", "to_form", "To form"), START)

    def __init__(self, bench: Bench, recipe: Recipe, strategy: Document, sweep: Sweep) -> None:
        super().__init__(bench, f"Sweep · {recipe.name} · {recipe.symbol}")
        self._recipe, self._strategy, self._sweep = recipe, strategy, sweep
        self._body, self._progress = Container(id="results"), Static(id="progress")
        self._detail, self._verdict = Static(id="detail"), Static(id="verdict")
        self._polling = Errand(self)
        self._chosen: Tried | None = None

    def content(self) -> ComposeResult:
        with self._body:
            yield self._progress
        yield from (self._detail, self._verdict)

    def on_mount(self) -> None:
        self._hear(self._sweep)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in _NEEDS_A_RESULT or bool(self._chosen)

    def action_close(self) -> None:
        if self._sweep.state == "running":
            self.bench.cancel_sweep(self._sweep.sweep_id)
        super().action_close()

    def action_open(self) -> None:
        self._use(self.bench.backtest)

    def action_to_form(self) -> None:
        self._use(self.bench.return_to_form)

    def action_start(self) -> None:
        self._use(self.bench.start)

    @on(HeatView.Moved)
    def _follow_map(self) -> None:
        trial, ranking = self.query_one(HeatView).current, self.query_one(Ranking)
        self._choose(trial)
        if trial:
            with self.prevent(Ranking.Moved):
                ranking.go_to(ranking.ranks[id(trial)])

    @on(Ranking.Moved)
    def _follow_ranking(self) -> None:
        if trial := self.query_one(Ranking).current:
            self.query_one(HeatView).point_at(trial)
            self._choose(trial)

    def _use(self, use: Callable[[Recipe], object]) -> None:
        if self._chosen:
            use(self._recipe.varied(self._chosen.settings, self._strategy))

    def _choose(self, trial: Tried | None) -> None:
        self._chosen, text = trial, Text(about_skipped(self._sweep), self.ink.muted)
        if trial:
            halt = " ✕ A guard halted it." * trial.metrics.halted
            told = f" · {evidence(trial.metrics)}."
            text = Text.assemble(printable(described(trial.settings)), (told, self.ink.muted), (halt, self.ink.loss))
        self._detail.update(text)
        self.refresh_bindings()

    def _poll(self) -> None:
        self._polling.run(partial(self.bench.client.sweep, self._sweep.sweep_id), self._hear, self._fail)

    def _fail(self, refusal: Refusal) -> None:
        self._hear(self._sweep.model_copy(update={"state": "failed", "note": refusal.message}))

    def _hear(self, sweep: Sweep) -> None:
        self._sweep, ink = sweep, self.ink
        if sweep.state == "running":
            lines = [
                Text(gauge(sweep.done / sweep.total, _GAUGE_CELLS), ink.accent),
                Text(f"{sweep.done:,} of {sweep.total:,} backtests"),
                Text(printable(sweep.note or "esc cancels."), ink.muted),
            ]
            self._progress.update(Text("\n").join(lines))
            self.set_timer(_POLL_SECONDS, self._poll)
        elif sweep.trials:
            self.call_later(self._show_results)
        else:
            self._progress.update(Text(f"✕ {printable(sweep.note or 'It was cancelled.')}", ink.loss))

    async def _show_results(self) -> None:
        sweep, ink = self._sweep, self.ink
        heat, ranking = HeatView(HeatMap(sweep)), Ranking(sweep)
        heat.styles.height = len(heat.heat.rows) + HEADING_ROWS
        chart, walk = Chart(), sweep.walk_forward
        curve, title = (walk, "Out of sample") if walk else (sweep.best, "The best trial")
        chart.border_title = f"{title}, against buy-and-hold"
        chart.show(curve.equity if curve else (), "")
        await self._progress.remove()
        await self._body.mount(Vertical(heat, chart, id="map"), ranking)
        ranking.show(sweep.trials)
        heat.focus()
        self._follow_ranking()
        if verdict := sweep.verdict:
            headline, _, rest = printable(verdict.words).partition(". ")
            tone = {"luck": ink.loss, "unproven": ink.warning, "edge": ink.gain}[verdict.finding]
            self._verdict.update(Text.assemble((f"{headline}. ", tone), rest))

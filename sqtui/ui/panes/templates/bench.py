"""What can be done with a strategy, whether from the form, the JSON editor or the list of backtests."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from textual.signal import Signal

from sqengine.wire.replies import Backtest, Fetch, Knob, Run
from sqengine.wire.research import Sweep
from sqtui.client import Client
from sqtui.ui.errands import Errand
from sqtui.ui.ink import gauge
from sqtui.ui.messages import Did, ShowBook
from sqtui.ui.panes.pane import Pane
from sqtui.ui.panes.templates.recipe import Document, Recipe
from sqtui.ui.panes.templates.trials import Trial, Trials
from sqtui.wording import percent, printable

T = TypeVar("T")

_BAR_CELLS = 8


class Bench:
    """`load` puts a version in the form, and `saved` is given the id of a template that has just been stored."""

    def __init__(self, pane: Pane, load: Callable[[Recipe], object], saved: Callable[[str], object]) -> None:
        self._pane, self.load, self._saved = pane, load, saved
        self.read_only = pane.link.seat.read_only
        self.trials = Trials()
        self.changed: Signal[str] = Signal(pane, "bench")  # with what is under way, if anything
        self._under_way: list[tuple[str, Recipe]] = []
        self._fetching: Sequence[Fetch] = ()
        self._edits = 0
        self._sweep_values: dict[str, dict[str, str]] = {}  # as they were last sent, by template

    @property
    def client(self) -> Client:
        return self._pane.client

    def note_edit(self) -> None:
        self._edits += 1

    def note_fetching(self, fetching: Sequence[Fetch]) -> None:
        self._fetching = fetching
        if self._under_way:
            self.announce()

    def announce(self) -> None:
        doing = f"{self._under_way[-1][0]}…" if self._under_way else ""
        if doing and self._fetching:
            fetch = min(self._fetching, key=lambda each: each.fraction)
            doing = f"Fetching {gauge(fetch.fraction, _BAR_CELLS)} {fetch.fraction:.0%} {fetch.bars:,} bars"
        self.changed.publish(doing)

    def work(self, doing: str, recipe: Recipe, call: Callable[[Client], T], then: Callable[[T, bool], object]) -> None:
        """Make a slow call. `then` is also told whether the user is still waiting for it, or has moved on."""
        job, errand, place = (doing, recipe), Errand(self._pane), self._place()
        if job in self._under_way:
            return

        def finish(handle: Callable[[Any], object], outcome: object) -> None:
            self._under_way.remove(job)
            handle(outcome)
            self.announce()

        def succeed(result: T) -> None:
            then(result, place == self._place())

        self._under_way.append(job)
        self.announce()
        errand.run(lambda: call(self.client), partial(finish, succeed), partial(finish, errand.show))

    def backtest(self, recipe: Recipe) -> None:
        def done(result: Backtest, is_awaited: bool) -> None:
            trial = self.trials.add(recipe, result)
            if is_awaited:
                self.show(trial)
            else:
                gain = percent(result.metrics.return_pct, signed=True)
                self._pane.tell(f"Backtest #{trial.number} of {recipe.name} made {gain}. ctrl+l in Templates lists it.")
            self._pane.post_message(Did("backtest done"))

        self.work("Backtesting", recipe, recipe.backtest, done)

    def sweep(self, recipe: Recipe) -> None:
        from sqtui.ui.screens.sweep import SweepScreen
        from sqtui.ui.screens.sweep_form import SweepForm, variables

        def ask(prepared: tuple[Document, list[Knob]], is_awaited: bool) -> None:
            strategy, knobs = prepared
            form = SweepForm(self.client, recipe, knobs, self._sweep_values.setdefault(recipe.template.id, {}))
            if is_awaited:
                self._pane.app.push_screen(form, partial(show, strategy))

        def show(strategy: Document, started: Sweep | None) -> None:
            if started:
                self._pane.app.push_screen(SweepScreen(self, recipe, strategy, started))

        self.work("Checking", recipe, partial(variables, recipe), ask)

    def cancel_sweep(self, sweep_id: str) -> None:
        Errand(self._pane).run(
            partial(self.client.cancel_sweep, sweep_id), lambda _: self._pane.tell("Sweep cancelled.")
        )

    def start(self, recipe: Recipe) -> None:
        def started(book: Run, is_awaited: bool) -> None:
            self._pane.tell(f"Started {printable(book.name, 60)} on {printable(book.symbol, 30)}.")
            if is_awaited:
                self._pane.screen.pop_until_active()
                self._pane.post_message(ShowBook(book.run_id))
            self._pane.post_message(Did("book started"))

        self.work("Starting", recipe, recipe.start, started)

    def show(self, trial: Trial) -> None:
        from sqtui.ui.screens.backtest import BacktestScreen

        self._pane.app.push_screen(BacktestScreen(self, trial))

    def compare(self) -> None:
        from sqtui.ui.screens.backtest import BacktestScreen
        from sqtui.ui.screens.comparison import Comparison

        app = self._pane.app
        # It may be open already, under a result that was opened from it.
        if under := next((screen for screen in app.screen_stack if isinstance(screen, Comparison)), None):
            under.pop_until_active()
        elif isinstance(app.screen, BacktestScreen):
            app.switch_screen(Comparison(self))
        else:
            app.push_screen(Comparison(self))

    def return_to_form(self, recipe: Recipe) -> None:
        self.load(recipe)
        self._pane.screen.pop_until_active()

    def save(self, recipe: Recipe) -> None:
        from sqtui.ui.screens.keeping import save_dialog

        def saved(template_id: str | None) -> None:
            if template_id:
                self._pane.tell(f"Saved as {template_id}. It is now among the templates.")
                self._saved(template_id)

        self._pane.app.push_screen(save_dialog(self.client, recipe), saved)

    def export(self, recipe: Recipe) -> None:
        from sqtui.ui.screens.keeping import export_dialog

        self._pane.app.push_screen(
            export_dialog(self.client, recipe),
            lambda path: self._pane.tell(f"Wrote {printable(path)}.") if path else None,
        )

    def copy_command(self, recipe: Recipe) -> None:
        def copy(*_: object) -> None:
            self._pane.app.copy_to_clipboard(recipe.command())
            self._pane.tell(f"Copied: {printable(recipe.command(), 300)}")

        self.work("Checking", recipe, recipe.strategy, copy)

    def _place(self) -> object:
        return self._pane.app.screen, self._pane.screen.focused in self._pane.walk_children(), self._edits

"""The pane, which shows the form or a running book's strategy, and hands either to the bench."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container

from sqengine.strategy.findings import Finding
from sqengine.wire.replies import Rendered
from sqfeeds.errors import Refusal, Unavailable
from sqtui.client import Client
from sqtui.ui.actions import Action, key_name
from sqtui.ui.errands import Errand
from sqtui.ui.link import Link, News
from sqtui.ui.messages import Did, Do, ShowPane
from sqtui.ui.panes.pane import Pane
from sqtui.ui.panes.templates import actions, ladder
from sqtui.ui.panes.templates.bench import Bench
from sqtui.ui.panes.templates.form import Form
from sqtui.ui.panes.templates.inspection import Inspection
from sqtui.ui.panes.templates.preview import Preview
from sqtui.ui.panes.templates.recipe import Document, Recipe
from sqtui.ui.panes.templates.shelf import Shelf
from sqtui.ui.panes.templates.toolbar import Toolbar
from sqtui.wording import printable

# From these widths there are buttons, then the English stands beside the form, and then each field's help beside it.
_ROOMY_WIDTH, _BESIDE_WIDTH, _WIDE_WIDTH = 58, 70, 140
_LINES_AROUND_FIELDS = 4


class TemplatesPane(Pane):
    number = 4
    heading = "Templates"
    ACTIONS = actions.ACTIONS
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "turn_page(-1)", show=False),
        Binding("pagedown", "turn_page(1)", show=False),
    ]

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._form, self._inspection, self._toolbar = Form(), Inspection(link), Toolbar(link.seat.read_only)
        self._shelf = Shelf(self, self._form)
        self._bench = Bench(self, self._form.load, self._shelf.open)
        self._preview = Preview(self._bench.trials)
        self._rendering = Errand(self)
        self._is_rendered = True

    def compose(self) -> ComposeResult:
        yield self._toolbar
        yield Container(self._form, self._preview, id="sheet")
        yield self._inspection

    def on_mount(self) -> None:
        self._bench.changed.subscribe(self, self._show_progress)

    def on_resize(self) -> None:
        width, height = self.size
        has_list = width >= _BESIDE_WIDTH and height >= len(self._form.fields) + _LINES_AROUND_FIELDS
        widths = {"-roomy": _ROOMY_WIDTH, "-beside": _BESIDE_WIDTH, "-wide": _WIDE_WIDTH}
        self.update_classes({name: width >= least for name, least in widths.items()} | {"-list": has_list})

    def take_focus(self) -> None:
        self.screen.set_focus(self._inspection if self._inspection.recipe else self._toolbar.chooser)

    def hear(self, news: News) -> None:
        self._form.offer_sources(news.status)
        self._bench.note_fetching(news.status.fetching)
        self._inspection.hear(news)
        self.call_after_refresh(self._shelf.stock)  # so that the books are drawn first
        if not self._is_rendered:
            self._render_form()

    def restyle(self) -> None:
        self._render_form()
        self._inspection.redraw()

    def can(self, action: Action) -> bool:
        recipe, is_form = self._recipe, self._inspection.recipe is None
        return recipe is not None and {
            "fit_ladder": ladder.is_ladder(recipe),
            "delete": recipe.template.saved,
            "compare": bool(self._bench.trials),
            "clone": not is_form,
            "show_form": not is_form,
        }.get(action.name, True)

    def action_backtest(self) -> None:
        if not self.has_focus_within:
            self.post_message(ShowPane("templates"))
            self.display = True  # or, as a hidden tab, it could not take the focus that the bench is about to note
            self.take_focus()
        self._use(self._bench.backtest)

    def action_sweep(self) -> None:
        self._use(self._bench.sweep)

    def action_start(self) -> None:
        self._use(self._bench.start)

    def action_save(self) -> None:
        self._use(self._bench.save)

    def action_export(self) -> None:
        self._use(self._bench.export)

    def action_copy_command(self) -> None:
        self._use(self._bench.copy_command)

    def action_clone(self) -> None:
        self._use(self._form.load)

    def action_compare(self) -> None:
        self._bench.compare()

    def action_choose(self) -> None:
        self._shelf.choose()

    def action_delete(self) -> None:
        self._shelf.delete()

    def action_turn_page(self, step: int) -> None:
        self._preview.prose.scroll_relative(y=step * max(self._preview.prose.size.height - 1, 1), animate=False)

    def action_more(self) -> None:
        from sqtui.ui.screens.picker import Pick, Picker

        picks = [
            Pick(each.name, each.label, each.help, key_name(self.app, each))
            for each in self.ACTIONS
            if each.key and self.offers(each) and self.can(each) and not (each.acts and self._bench.read_only)
        ]
        self.app.push_screen(Picker("Templates", picks), self._picked)

    def action_edit(self) -> None:
        from sqtui.ui.screens.json_editor import JsonEditor

        def edit(recipe: Recipe) -> None:
            def document(client: Client) -> Document:
                return recipe.render(client).strategy or recipe.strategy(client)

            self._bench.work(
                "Opening",
                recipe,
                document,
                lambda whole, _: self.app.push_screen(JsonEditor(self._bench, recipe, whole)),
            )

        self._use(edit)

    def action_fit_ladder(self) -> None:
        def fit(recipe: Recipe) -> None:
            def done(fitted: Recipe, _: bool) -> None:
                if recipe == self._form.recipe:
                    self._form.load(fitted)
                    self.notify("The ladder now spans the prices just past, so a backtest on them will flatter it.")

            self._bench.work("Fitting", recipe, partial(ladder.fitted, recipe), done)

        self._use(fit)

    def action_inspect(self) -> None:
        book, form = self.book, self._form.recipe
        if not book or not form or book.mode != "rules":
            self.notify("Select a rules book first. Other books take orders, and have no strategy.")
            return

        def read(client: Client) -> tuple[Recipe, str]:
            document = client.strategy(book.run_id)
            return form.with_document(document), client.validate(document).english

        def show(opened: tuple[Recipe, str], _: bool) -> None:
            self._inspection.open(book, self._form.on_source_of(book, opened[0]), opened[1])
            self._show_subject(printable(book.name, 60))
            self.post_message(ShowPane("templates"))

        self._bench.work("Opening", replace(form, source=book.run_id), read, show)

    def action_show_form(self) -> None:
        self._inspection.close()
        self._show_subject(self._form.recipe.name if self._form.recipe else "Loading…")

    @property
    def _recipe(self) -> Recipe | None:
        return self._inspection.recipe or self._form.recipe

    def _use(self, use: Callable[[Recipe], object]) -> None:
        if recipe := self._recipe:
            use(recipe)

    def _show_subject(self, subject: str) -> None:
        self._toolbar.chooser.show(subject)
        had_focus, is_book = self.screen.focused in self.walk_children(), self._inspection.recipe is not None
        if is_book != self.has_class("-book"):
            self.set_class(is_book, "-book")
            if had_focus:
                self.take_focus()
        self.refresh_bindings()

    def _show_progress(self, doing: str) -> None:
        self.border_subtitle = doing
        self._preview.redraw()
        self.refresh_bindings()

    def _picked(self, name: str | None) -> None:
        if name:
            self.post_message(Do(name))

    @on(Form.Changed)
    def _form_changed(self, change: Form.Changed) -> None:
        if change.by_user:
            self._bench.note_edit()
            self.post_message(Did("knob changed"))
        if change.is_new:
            self._shelf.keep_draft()
            self.action_show_form()
            self.on_resize()
        self._render_form()

    def _render_form(self) -> None:
        if recipe := self._form.recipe:
            self._is_rendered = True
            show, refuse = partial(self._show_rendered, recipe), partial(self._show_refusal, recipe)
            self._rendering.run(lambda: recipe.render(self.client), show, refuse)

    def _show_rendered(self, recipe: Recipe, rendered: Rendered) -> None:
        errors = [finding for finding in rendered.findings if finding.severity == "error"]
        self._form.show_ranges(rendered.knobs)
        self._preview.show(recipe, rendered, self._form.show_problems(errors))

    def _show_refusal(self, recipe: Recipe, refusal: Refusal) -> None:
        if isinstance(refusal, Unavailable):
            self._is_rendered = False  # the banner tells of it, and the next news brings another try
        else:
            finding = Finding(severity="error", message=refusal.message)
            self._show_rendered(recipe, Rendered(runnable=False, findings=[finding]))

"""Reading books and their journals."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqengine.analysis.curves import Curve
from sqengine.analysis.metrics import measure
from sqengine.analysis.reports import report_of
from sqengine.books.approval import pending_orders
from sqengine.books.book import Book
from sqengine.books.shelf import Shelf
from sqengine.books.summary import summarise
from sqengine.journal.reading import Page
from sqengine.kernel.codes import State
from sqengine.kernel.continuity import open_time
from sqengine.sandbox.access import Caller, visible_book
from sqengine.sandbox.peeking import may_know
from sqengine.strategy.document import Strategy
from sqengine.strategy.findings import checked
from sqengine.trading.views import bar_fields, positions, readings
from sqengine.wire import replies
from sqengine.wire.research import Report
from sqengine.wire.words import LAST, in_dollars, pool_of
from sqfeeds.bars import Bars
from sqfeeds.clock import Clock
from sqfeeds.errors import NotFound
from sqfeeds.fixed import ONE, to_decimal
from sqfeeds.times import DAY_MS, MINUTE_MS, size_name

SPARK_POINTS = 12

_RESULT_POINTS = 500
_CANDLE_SIZES = [
    *(minutes * MINUTE_MS for minutes in (2, 5, 10, 15, 30, 60, 120, 240, 480)),
    *(days * DAY_MS for days in (1, 2, 7, 14, 28, 91, 364)),
]


class Records:
    def __init__(self, shelf: Shelf, clock: Clock) -> None:
        self._clock = clock
        self._shelf = shelf
        self._reader = shelf.reader
        self._finished: dict[str, tuple[int, replies.Run]] = {}

    def runs(self, caller: Caller, *, stopped: bool = False, day_start_ms: int | None = None) -> replies.Runs:
        with self._shelf.lock:
            manifests = self._shelf.manifests if stopped else self._shelf.unfinished
            books = [self._shelf.book(run_id) for run_id, manifest in manifests.items() if caller.sees(manifest)]
            listed = [
                (book, summarise(book, self._clock.now_ms(), may_know(self._shelf, caller, book)))
                for book in books
                if stopped or book.intended_state != State.STOPPED
            ]
            cursor = self._reader.newest_id()
            retired = {} if day_start_ms is None else self._retired(caller, day_start_ms)
        runs = [self._with_past(book, run, day_start_ms) for book, run in listed]
        return replies.Runs(runs=runs, retired=retired, cursor=cursor)

    def run(self, caller: Caller, run_id: str, *, day_start_ms: int | None = None) -> replies.Run:
        with self._shelf.lock:
            book = self._book(caller, run_id)
            run = summarise(book, self._clock.now_ms(), may_know(self._shelf, caller, book))
        return self._with_past(book, run, day_start_ms)

    def strategy(self, caller: Caller, run_id: str) -> dict[str, Any]:
        strategy = visible_book(self._shelf, caller, run_id).strategy
        if strategy is None:
            raise NotFound("This is a direct book, so it has no strategy document.", "no_strategy")
        return strategy

    def positions(self, caller: Caller, run_id: str) -> replies.Positions:
        with self._shelf.lock:
            book = self._book(caller, run_id)
            return positions(book.trader, book.last_bar).model_copy(update={"pending": pending_orders(book)})

    def metrics(self, caller: Caller, run_id: str) -> replies.Metrics:
        with self._shelf.lock:
            book = self._book(caller, run_id)
            return measure(book.trader, self._reader.rollup(book.number))

    def equity(self, caller: Caller, run_id: str, start_ms: int, end_ms: int, points: int) -> replies.Equity:
        with self._shelf.lock:
            book = self._book(caller, run_id)
            first_open = book.trader.desk.tally.first_open
        curve = self.curve_of(book, start_ms, end_ms)
        return replies.Equity(equity=curve.points(points, book.trader.capital, first_open) if first_open else [])

    def curve_of(self, book: Book, start_ms: int, end_ms: int, most_bars: int = LAST) -> Curve:
        """Return a book's curve over a window, with closes in today's shares."""
        with self._shelf.lock:
            last_ms, final, splits = book.trader.desk.tally.last_ms, book.trader.account.equity, [*book.intake.splits]
        # The curve ends where the metrics do: at a halt, and with the cost of a close made after the last bar.
        curve = self._reader.curve(book.number, start_ms, min(end_ms, last_ms + 1), most_bars)
        curve.equity[curve.time_ms == last_ms] = final
        for time_ms, ratio in splits:
            earlier = curve.time_ms < time_ms
            curve.close[earlier] = curve.close[earlier] / float(ratio)
        return curve

    def candles(self, caller: Caller, run_id: str, start_ms: int, count: int) -> replies.Candles:
        """Return the bars that a book was fed from a time on, in the finest usual size that gives at most `count`."""
        with self._shelf.lock:
            book = self._book(caller, run_id)
            bar_ms, calendar = book.manifest.bar_ms, book.trader.calendar
            start_ms, end_ms = max(start_ms, book.trader.desk.tally.first_ms), book.fed_until_ms
        if not book.last_bar or start_ms >= end_ms:
            return replies.Candles(bar_size=size_name(bar_ms), bars=[])
        days = calendar.sessions(calendar.day_of(start_ms), calendar.day_of(end_ms))
        open_ms, span_ms = open_time(days, start_ms, end_ms), end_ms - start_ms
        sizes = (size for size in (bar_ms, *_CANDLE_SIZES) if size % bar_ms == 0)
        size = next((size for size in sizes if (open_ms if size < DAY_MS else span_ms) <= size * count), span_ms)
        # A stock's hours are counted from half past.
        shift_ms = calendar.day_shift_ms if size >= DAY_MS or calendar.always_open else 30 * MINUTE_MS
        bars = self._reader.candles(book.number, start_ms, size, shift_ms)[-count:]
        return replies.Candles.model_validate({"bar_size": size_name(size), "bars": list(map(bar_fields, bars))})

    def readings(self, caller: Caller, run_id: str) -> replies.Readings:
        with self._shelf.lock:
            return replies.Readings(triggers=readings(self._book(caller, run_id).trader))

    def events(self, caller: Caller, run_id: str, page: Page) -> list[dict[str, Any]]:
        visible_book(self._shelf, caller, run_id)
        return self._reader.events_of(self._shelf.numbers[run_id], page)

    def all_events(self, caller: Caller, run_ids: Collection[str], page: Page) -> list[dict[str, Any]]:
        """Return events of the named books, or of all that the caller sees."""
        if caller.sees_all and not run_ids:
            return self._reader.events_of_all(None, page)
        with self._shelf.lock:
            named = [visible_book(self._shelf, caller, run_id) for run_id in run_ids]
            manifests = named or filter(caller.sees, self._shelf.manifests.values())
            numbers = [self._shelf.numbers[manifest.run_id] for manifest in manifests]
            newest = self._reader.newest_id()
        # A book made since then is not among these, and the cursor must not pass its first events.
        return [event for event in self._reader.events_of_all(numbers, page) if event["id"] <= newest]

    def order(self, caller: Caller, run_id: str, order_id: str) -> replies.OrderStatus:
        with self._shelf.lock:
            is_resting = any(each.id == order_id for each in self.positions(caller, run_id).resting)
            events = self.events(caller, run_id, Page(order_id=order_id)) if order_id else []
        approvals = [event for event in events if event["kind"] == "approval"]
        placed = next((event for event in events if event["kind"] == "order"), next(iter(approvals), None))
        if placed is None:
            raise NotFound(f"This book has had no order {order_id[:40]!r}. Its events list them.", "unknown_order")
        # A lot's stop and target fill under the id of the order that opened it.
        fills = [
            each for each in events if each["kind"] == "fill" and each.get("exit_reason") not in ("stop", "target")
        ]
        # A cancel that came too late is refused under the order's id too, which says nothing of the order.
        ends = (each for each in events if each["kind"] in ("rejection", "cancel") and "command" not in each)
        end: dict[str, Any] = next(ends, {"kind": "cancel"})
        ended = "rejected" if end["kind"] == "rejection" else "expired" if end.get("code") == "expired" else "cancelled"
        status = "resting" if is_resting else "filled" if fills else ended
        if approvals and approvals[-1]["status"] != "approved":
            status, end = (
                approvals[-1]["status"],
                {"message": approvals[-1].get("reason") or approvals[-1].get("message")},
            )
        fields = {
            "order_id": order_id,
            "status": status,
            "message": end.get("message"),
            "order": placed,
            "fills": fills,
        }
        return replies.OrderStatus.model_validate(fields)

    def fills(self, caller: Caller, run_id: str, after_seq: int = 0) -> replies.Fills:
        fills = self.events(caller, run_id, Page(after=after_seq, limit=LAST, kinds=["fill"]))
        return replies.Fills.model_validate({"fills": fills})

    def trades(self, caller: Caller, run_id: str) -> replies.Trades:
        fills = self.events(caller, run_id, Page(limit=LAST, kinds=["fill"]))
        return replies.Trades(trades=[trade for fill in fills for trade in fill.get("trades", ())])

    def result(self, caller: Caller, run_id: str) -> replies.Backtest:
        """Return how a book has done, in a backtest's shape."""
        run, metrics = self.run(caller, run_id), self.metrics(caller, run_id)
        equity = self.equity(caller, run_id, 0, LAST, _RESULT_POINTS).equity
        manifest = visible_book(self._shelf, caller, run_id)
        data = replies.BacktestData(
            source=manifest.source,
            symbol=run.symbol,
            bar_size=size_name(manifest.bar_ms),
            bars=run.bars_seen,
            first_ms=equity[0].time_ms if equity else None,
            last_ms=run.last_bar_ms,
            notes=[f"It was {run.replay.truth}."] if run.replay and run.replay.blind and run.replay.truth else [],
        )
        return replies.Backtest(metrics=metrics, trades=self.trades(caller, run_id).trades, equity=equity, data=data)

    def report(self, caller: Caller, run_id: str) -> Report:
        with self._shelf.lock:
            book = self._book(caller, run_id)
        manifest, result = book.manifest, self.result(caller, run_id)
        strategy = checked(Strategy, manifest.strategy) if manifest.strategy else None
        fed = Bars.from_rows(self._reader.bars_between(book.number, 0, LAST), size_ms=manifest.bar_ms)
        curve, data = self.curve_of(book, 0, LAST, most_bars=0), [*self._reader.warmup(book.number), fed]
        return report_of(result, f"{manifest.name}, by {manifest.agent}", strategy, book.trader, curve, data)

    def _retired(self, caller: Caller, day_start_ms: int) -> dict[str, replies.Retired]:
        sums: defaultdict[str, replies.Retired] = defaultdict(replies.Retired)
        for run_id, manifest in self._shelf.manifests.items():
            is_trading = run_id in self._shelf.unfinished and self._shelf.book(run_id).intended_state != State.STOPPED
            if is_trading or not (caller.sees(manifest) and in_dollars(manifest.setup.symbol)):
                continue
            known_for, run = self._finished.get(run_id, (None, None))
            if run is None or known_for != day_start_ms:
                book = self._shelf.book(run_id)
                run = self._with_past(book, summarise(book, 0, False), day_start_ms)
                if book.is_finished:  # it is out of memory by now, and never changes
                    self._finished[run_id] = day_start_ms, run
            total, equity = sums[pool_of(manifest.source)], run.equity or 0
            total.capital += run.starting_capital or 0
            total.pnl += equity - (run.starting_capital or 0)
            total.today += equity - (run.day_start_equity or equity) if (run.last_bar_ms or 0) >= day_start_ms else 0
        return dict(sums)

    def _book(self, caller: Caller, run_id: str) -> Book:
        return self._shelf.book(visible_book(self._shelf, caller, run_id).run_id)

    def _with_past(self, book: Book, run: replies.Run, day_start_ms: int | None) -> replies.Run:
        run.spark = [equity / ONE for equity in self._reader.equity_samples(book.number, run.last_seq, SPARK_POINTS)]
        if day_start_ms is not None and book.manifest.is_live:
            before = self._reader.equity_before(book.number, day_start_ms)
            run.day_start_equity = run.starting_capital if before is None else to_decimal(before)
        return run

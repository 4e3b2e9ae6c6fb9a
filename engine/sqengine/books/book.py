"""One live book: it gives bars and commands to its trader in the right order, and drafts the journal."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from sqengine.books.commands import Command
from sqengine.books.intake import Close, Intake, Warmup
from sqengine.books.manifest import Manifest
from sqengine.books.pending import WAIT_MS, Pending
from sqengine.journal.checksums import tape_checksum
from sqengine.journal.writing import Draft, TapeRole, rollup_start
from sqengine.kernel.codes import Intent, State
from sqengine.strategy.document import Strategy
from sqengine.trading.controls import cancel_order, find_lot, withdraw_excess_entries
from sqengine.trading.direct import Moment, Rejected, place_lot_close, place_order
from sqengine.trading.encoding import order_name
from sqengine.trading.events import Event
from sqengine.trading.trader import Trader
from sqengine.wire.requests import CloseRequest, OrderRequest
from sqfeeds.bars import Bar, Bars
from sqfeeds.calendars import Calendar
from sqfeeds.errors import Refusal
from sqfeeds.feed import Origin
from sqfeeds.times import MINUTE_MS, iso

# A restart goes over the bars since the last checkpoint, so this bounds its work.
CHECKPOINT_BARS = 100
# How long after its close the slowest vendor may still give a bar.
LATEST_BAR_MS = 4 * MINUTE_MS

REASON_FIELDS = ("rationale", "confidence", "setup_tag")

# Live books all ask this about the same bar, several times each.
_bar_close = lru_cache(maxsize=64)(Calendar.bar_close)


class Book:
    def __init__(self, manifest: Manifest, number: int = 0) -> None:
        self.manifest = manifest
        self.number = number
        self.trader = self._new_trader()
        self.intake = Intake()
        self.origin = None if manifest.is_live else Origin(manifest.source, whole_volume=True)
        self.draft = Draft(seq=0)
        self.checkpoint_seq = 0
        self.waiting: deque[Command] = deque()
        self.pending: dict[str, Pending] = {}
        self.alarms: dict[str, int] = {}  # when each was last raised
        self.tape_checksums: dict[TapeRole, int] = {}
        self.last_bar: Bar | None = None
        self.last_arrival_ms = 0
        self.paused_by_operator = False
        self.warmed = False
        self.played_out = False
        self.concluded = False  # a replay that has been given its `finish`

    @property
    def state(self) -> State:
        return State(self.trader.account.state)

    @property
    def intended_state(self) -> State:
        """The state once every waiting command has taken effect."""
        state = self.state
        for command in self.waiting:
            state = command.state_after(state)
        return state

    @property
    def is_finished(self) -> bool:
        return self.state == State.STOPPED and self.trader.account.settled

    @property
    def needs_checkpoint(self) -> bool:
        return self.draft.needs_checkpoint or self.draft.seq - self.checkpoint_seq >= CHECKPOINT_BARS

    @property
    def fed_until_ms(self) -> int:
        """The last bar's close. Before the first, it is where a live book's bars begin, and otherwise 0."""
        if self.last_bar:
            return _bar_close(self.trader.calendar, self.last_bar.time_ms, self.manifest.bar_ms)
        return self.manifest.created_ms // MINUTE_MS * MINUTE_MS if self.manifest.is_live else 0

    @property
    def next_bar_ms(self) -> int:
        return self.bar_at_or_after(self.fed_until_ms)

    @property
    def received_until_ms(self) -> int:
        return max(self.fed_until_ms, self.intake.held_until_ms)

    @property
    def next_wanted_ms(self) -> int:
        """The open of the first bar that the book has neither traded nor holds."""
        return self.bar_at_or_after(self.received_until_ms)

    @property
    def lacks_from_ms(self) -> int:
        """As `next_wanted_ms`, but back to the end of a warm-up that a late source left just short."""
        if self.last_bar or self.intake.held or not self.intake.last:
            return self.next_wanted_ms
        owed_ms = self.bar_at_or_after(self.intake.last.end_ms)
        return (
            owed_ms if 0 < self.fed_until_ms - owed_ms <= self.trader.period_ms + LATEST_BAR_MS else self.next_wanted_ms
        )

    @property
    def is_cold(self) -> bool:
        """Say whether a live book is still owed its warm-up."""
        return not (self.warmed or self.last_bar or self.is_finished)

    @property
    def cancelling(self) -> set[str]:
        return {command.order_id for command in self.waiting if command.verb == "cancel"}

    def bar_at_or_after(self, time_ms: int) -> int:
        return self.trader.calendar.next_bar_open(time_ms, self.manifest.bar_ms)

    def arrival(self, now_ms: int) -> int:
        """Return when a command sent now counts as having arrived."""
        return max(now_ms, self.received_until_ms, self.last_arrival_ms) if self.manifest.is_live else self.fed_until_ms

    def note(self, kind: str, time_ms: int, **fields: object) -> None:
        """Journal an event that the kernel did not make."""
        self._note_at(time_ms, {"kind": kind, **fields})

    def keep_tape(self, role: TapeRole, bars: Bars) -> None:
        self.draft.tapes.append((role, bars))
        self.tape_checksums[role] = self.tape_checksums.get(role, 0) + tape_checksum(bars)
        self.draft.needs_checkpoint = True

    def warm(self, warmup: Warmup | Refusal) -> None:
        """Show the indicators their history, or journal why there is none."""
        self.warmed, trader, made_ms = True, self.trader, self.manifest.created_ms
        if isinstance(warmup, Refusal):
            self.note("feed", made_ms, code="no_warmup", message=f"Indicators will warm up on live bars. {warmup}")
            return
        for bars in warmup.segments:
            self.keep_tape("warmup", bars)
            end_ms = trader.calendar.bar_close(int(bars.time_ms[-1]), bars.size_ms or MINUTE_MS)
            self.origin, self.intake.last = warmup.origin, Close(end_ms, int(bars.close[-1]))
        count = sum(map(trader.warm, warmup.segments))
        readiness = {"decision_bars": trader.account.decisions, "needed": trader.rulebook.bars_needed}
        self.note("warmup", made_ms, bars=count, source=warmup.origin.name, **readiness)

    def bind(self, source: str, connection: str, by: str, arrival_ms: int, former: str | None) -> None:
        """Take another source. A `former` one keeps the bar under way, so that a switch cannot dodge a fill in it."""
        switch_ms = self.bar_at_or_after(arrival_ms)
        former = former if self.next_wanted_ms < switch_ms else None
        changes = {"source": source, "connection": connection, "former": former, "switch_ms": switch_ms}
        self.manifest = self.manifest.model_copy(update=changes)
        self.note("source", arrival_ms, by=by, source=source, data_source=connection)

    def take_from(self, origin: Origin, time_ms: int) -> None:
        """Say whose trades made the bars from this time on."""
        if origin != self.origin:
            if self.origin and origin.tape != self.origin.tape:
                self.trader.signals.forget_volume()
                message = f"Bars now come from {origin.name}, not {self.origin.name}, so volume is measured afresh."
                self.note("feed", time_ms, code="new_tape", message=message)
            self.origin, self.draft.needs_checkpoint = origin, True
        self.trader.desk.terms.whole_volume = origin.whole_volume

    def cancel_for_split(self, order_ids: Sequence[int], time_ms: int, message: str) -> None:
        for number in order_ids:
            if any(order.id == number for order in self.trader.orders()):  # one may end with another
                for event in cancel_order(self.trader, order_name(number)):
                    self._note_at(time_ms, event | {"code": "split", "message": message})

    def rebuild(self, history: Sequence[Bars]) -> None:
        """Go on under a manifest whose prices have been restated, with indicators warmed on this history."""
        old, self.trader = self.trader, self._new_trader()
        self.trader.take_over(old, history)

    def restate(self, manifest: Manifest) -> None:
        """Go on under other guards."""
        old, self.manifest = self.trader, manifest
        self.trader = self._new_trader()
        self.trader.load(old.saved())
        self.trader.desk.terms.whole_volume = old.desk.terms.whole_volume
        self.trader.finish_command()

    def settle_pending(self, order_id: str, status: str, time_ms: int, **fields: object) -> Pending:
        self.note("approval", time_ms, order_id=order_id, status=status, **fields)
        return self.pending.pop(order_id)

    def withdraw_pending(self, time_ms: int, message: str) -> None:
        for order_id in list(self.pending):
            self.settle_pending(order_id, "cancelled", time_ms, message=message)

    def expire_pending(self, now_ms: int) -> None:
        for order_id, pending in list(self.pending.items()) if now_ms else ():
            if not pending.expires_ms:
                self.pending[order_id] = pending.model_copy(update={"expires_ms": now_ms + WAIT_MS})
            elif pending.expires_ms <= now_ms:
                self.settle_pending(order_id, "expired", now_ms, message="Nobody approved it in time.")

    def play_out(self) -> None:
        self.played_out = True
        self.withdraw_pending(self.fed_until_ms, "No bar is left for it to fill on.")

    def feed(self, bars: Bars) -> int:
        """Trade those of these admitted bars that are new to the book, and return how many that was."""
        start_ms = self.last_bar.time_ms + 1 if self.last_bar else self.fed_until_ms
        if len(bars) and bars.time_ms[0] < start_ms:
            bars = bars[bars.index_at(start_ms) :]
        done = 0
        while done < len(bars) and not self.is_finished:
            self._apply_commands(int(bars.time_ms[done]))
            if self.is_finished:
                break
            end = bars.index_at(self.waiting[0].arrival_ms) if self.waiting else len(bars)
            # A stopped book needs only the bar that closes its position.
            end = done + 1 if self.state == State.STOPPED else end
            self._trade(bars if end - done == len(bars) else bars[done:end])
            done = end
        self._apply_commands_now_due()
        if self.pending:
            self.expire_pending(self.fed_until_ms)
        return done

    def place(self, request: OrderRequest, by: str, arrival_ms: int, record: Mapping[str, Any]) -> str:
        if flatten := next((command for command in self.waiting if command.verb == "flatten"), None):
            when = iso(self.bar_at_or_after(flatten.arrival_ms))
            raise Rejected(
                f"A flatten is waiting for the bar at {when}. Send this once it has taken effect.", "flattening"
            )
        self.last_arrival_ms = arrival_ms
        placed, *refusals = place_order(self.trader, request, self.moment(arrival_ms))
        why = request.model_dump(include=set(REASON_FIELDS), exclude_none=True)
        for event in ({**placed, "by": by, **why, **record}, *refusals):
            self._note_at(arrival_ms, event)
        return str(placed["order_id"])

    def close_lot(self, lot_id: str, request: CloseRequest, by: str, arrival_ms: int) -> str:
        placed = place_lot_close(self.trader, find_lot(self.trader, lot_id), request, self.moment(arrival_ms))
        self.last_arrival_ms = arrival_ms
        self._note_at(arrival_ms, placed | {"by": by} | request.model_dump(include={"rationale"}, exclude_none=True))
        return str(placed["order_id"])

    def moment(self, arrival_ms: int) -> Moment:
        entries = (order_name(order.id) for order in self.trader.orders() if order.intent != Intent.REDUCE)
        leaving = len(self.cancelling.intersection(entries)) if self.waiting else 0
        day = self.trader.calendar.session_at(arrival_ms).day if self.manifest.is_live else self.trader.account.day
        return Moment(arrival_ms, day, self.intended_state, leaving)

    def send(self, command: Command, *, at_once: bool = False) -> bool:
        """Journal a command, and say whether it has taken effect already.

        `at_once` is for a command that no bar still to come before its arrival could be affected by.
        """
        self.last_arrival_ms = command.arrival_ms
        self.note("command", command.arrival_ms, **command.subject())
        if command.verb in ("flatten", "stop"):
            self.withdraw_pending(command.arrival_ms, f"{command.by} asked to {command.verb} the book.")
        if at_once:
            self._apply(command)
        else:
            self.waiting.append(command)
            self._apply_commands_now_due()
        return at_once or not self.waiting

    def saved(self) -> dict[str, Any]:
        return {
            "trader": self.trader.saved(),
            "waiting": [command.model_dump(mode="json", exclude_unset=True) for command in self.waiting],
            "pending": {name: each.model_dump(mode="json") for name, each in self.pending.items()},
            "last_bar": self.last_bar and self.last_bar._asdict(),
            "origin": self.origin and asdict(self.origin),
            "intake": self.intake.model_dump(mode="json"),
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
        }

    def load(self, seq: int, saved: Mapping[str, Any], bars_since: Sequence[Bar]) -> None:
        self.trader.load(saved["trader"])
        self.waiting = deque(map(Command.model_validate, saved["waiting"]))
        self.pending = {name: Pending.model_validate(each) for name, each in saved["pending"].items()}
        self.last_bar = bars_since[-1] if bars_since else saved["last_bar"] and Bar(**saved["last_bar"])
        self.origin = saved["origin"] and Origin(**saved["origin"])
        self.intake = Intake.model_validate(saved["intake"])
        if bars_since and self.manifest.is_live:
            self.intake.last = Close(bars_since[-1].time_ms + MINUTE_MS, bars_since[-1].close)
        for name in _PLAIN_FIELDS:
            setattr(self, name, saved[name])
        if bars_since:
            self.trader.catch_up(Bars.from_rows(bars_since, size_ms=self.manifest.bar_ms))
        self.checkpoint_seq = seq
        self.draft = Draft(seq + len(bars_since))

    def adopt(self, copy: "Book") -> bool:
        """Take on a copy's unwritten changes, unless this book has moved on since the copy was made."""
        is_current = copy.manifest is self.manifest and copy.draft.seq - len(copy.draft.rows) == self.draft.seq
        if is_current:
            vars(self).update(vars(copy))
        return is_current

    def _new_trader(self) -> Trader:
        manifest = self.manifest
        strategy = None if manifest.strategy is None else Strategy.model_validate(manifest.strategy)
        return Trader(
            manifest.setup, strategy, manifest.bar_ms, starts_ms=manifest.created_ms if manifest.is_live else 0
        )

    def _trade(self, bars: Bars) -> None:
        outcome = self.trader.advance(bars)
        events = deque(event for recorded in outcome.recorded for event in self.trader.decoder.events(recorded))
        bar_ms, calendar = self.manifest.bar_ms, self.trader.calendar
        origin = self.origin.name if self.origin else self.manifest.source
        for bar, equity in zip(bars, outcome.equity.tolist(), strict=True):
            while events and events[0]["time_ms"] < bar.time_ms:
                self.draft.add_event(events.popleft())
            self.draft.add_bar(bar, equity, origin, rollup_start(bar.time_ms, bar_ms, calendar))
            self.last_bar = bar
        for event in events:
            self.draft.add_event(event)

    def _apply_commands_now_due(self) -> None:
        if self.waiting:
            self._apply_commands(self.next_bar_ms if self.manifest.is_live else self.fed_until_ms)

    def _apply_commands(self, next_open_ms: int) -> None:
        while self.waiting and self.waiting[0].arrival_ms <= next_open_ms:
            self._apply(self.waiting.popleft())

    def _apply(self, command: Command) -> None:
        self.draft.needs_checkpoint = True
        events: list[Event]
        try:
            events = command.apply(self.trader)
        except Refusal as refusal:
            events = [{"kind": "rejection", "code": refusal.code, "message": refusal.message, **command.subject()}]
            events += withdraw_excess_entries(self.trader) if command.verb == "cancel" else []
        for event in events:
            # A fill always has its bar's time.
            self._note_at(event["time_ms"] if event["kind"] == "fill" else command.arrival_ms, event)

    def _note_at(self, time_ms: int, event: Event) -> None:
        # A book with no clock yet dates its events by its creation.
        self.draft.add_event(event | {"time_ms": time_ms or self.manifest.created_ms})


_PLAIN_FIELDS = (
    "last_arrival_ms",
    "paused_by_operator",
    "warmed",
    "played_out",
    "concluded",
    "alarms",
    "tape_checksums",
)

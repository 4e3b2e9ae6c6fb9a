"""One account on the kernel. A live book and a backtest differ only in who hands it bars."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, cast

import numpy as np

from sqengine.kernel import jit
from sqengine.kernel.codes import NEVER, Kind
from sqengine.kernel.gate import reset_gate
from sqengine.kernel.ledger import Ledger, sum_up
from sqengine.kernel.loop import run_bars
from sqengine.kernel.recording import room_needed
from sqengine.kernel.records import copied, grown
from sqengine.kernel.state import Account, Desk, Gate, Lot, Order, Output, Row, Rung, Tally, Tape, Terms, Trade
from sqengine.strategy.document import Strategy
from sqengine.strategy.setup import Setup
from sqengine.trading.events import Decoder, Event, Recorded
from sqengine.trading.ladder_layout import ladder_of, lay_rungs
from sqengine.trading.rulebook import compile_rules
from sqengine.trading.signals import Lookout, Readings, SignalReader
from sqfeeds.bars import Bars, Floats, Ints
from sqfeeds.calendars import Calendar, Sessions
from sqfeeds.errors import Invalid
from sqfeeds.fixed import DECIMALS, ONE, plain, to_decimal, to_fixed
from sqfeeds.symbols import is_crypto
from sqfeeds.times import DAY_MS, size_ms, size_name

# Small enough that a block's columns stay in the processor's cache.
BLOCK_BARS = 65_536
_ROWS_AT_ONCE = 4_096  # past which a full table of events is emptied rather than grown, for the same reason
_ROWS_A_SIGNAL = 3  # itself, an order and a fill
UNKNOWN_DAY = -1
FIRST_SESSION = NEVER - 1  # the expiry of a day order placed before a book knows what day it is

# A coin's step is the finest at which the whole capital is at most this many steps, leaving room to grow.
_MOST_STEPS = 10**15


class Outcome(NamedTuple):
    """The bars that were traded, the equity at each one's close, and what happened."""

    bars: Bars
    equity: Ints
    recorded: list[Recorded]


class Trader:
    def __init__(
        self,
        setup: Setup,
        strategy: Strategy | None,
        bar_ms: int,
        *,
        whole_volume: bool = True,
        ends_on_halt: bool = False,
        starts_ms: int = 0,
    ) -> None:
        """`starts_ms` is when the book was made: its ladder meets no bar that had opened by then."""
        self.setup = setup
        self.grid = strategy.grid if strategy else None
        self.tick = setup.tick
        self.bar_ms = bar_ms
        # A ladder alone decides nothing, so it runs on whatever it is fed.
        self.period_ms = min(bar_ms, DAY_MS) if strategy and not strategy.rules else size_ms(setup.timeframe)
        if bar_ms > self.period_ms:
            raise Invalid(
                f"The bars are {size_name(bar_ms)} long, so they cannot make {setup.timeframe} decision bars. "
                "Use finer bars, or a longer timeframe.",
                "bar_straddles_period",
            )
        self.calendar = Calendar.of(setup.symbol, setup.extended_hours)
        self.capital = to_fixed(setup.capital)
        self.rulebook = compile_rules(strategy)
        self.decoder = Decoder(setup.symbol, self.rulebook)
        self.ledger = Ledger.new()
        self.signals = SignalReader(self.rulebook, Lookout(self.calendar, self.period_ms))
        self.desk = self._open_desk(whole_volume, ends_on_halt, starts_ms)
        self.account = self.desk.account
        self._set_step(self.qty_step or to_decimal(1))

    @property
    def qty_step(self) -> Decimal | None:
        """The quantity step, or None for a coin before its first bar."""
        if self.account.bars_seen:
            return to_decimal(self.account.qty_step, self.account.qty_scale)
        return self.setup.qty_step or (None if is_crypto(self.setup.symbol) else Decimal(1))

    def lots(self) -> list[Lot]:
        return [self.desk.lots[index] for index in range(self.account.lot_count)]

    def orders(self) -> list[Order]:
        return [self.desk.orders[index] for index in range(self.account.order_count)]

    def rungs(self) -> list[Rung]:
        """Return a ladder's rungs while it is placed. Each rests one order, and one whose `qty` is not 0 is a lot."""
        return [self.desk.rungs[index] for index in range(self.rung_count)]

    @property
    def rung_count(self) -> int:
        return len(self.desk.rungs) if self.desk.ladder.armed else 0

    def warm(self, history: Bars) -> int:
        """Show bars to the indicators alone, which sets cross state and places nothing. Return how many counted."""
        bar_ms = history.size_ms or self.bar_ms
        bars = self.calendar.admit(history, bar_ms)
        jit.expect_bars(len(bars))
        for start in range(0, len(bars), BLOCK_BARS):
            block = bars[start : start + BLOCK_BARS]
            decisions = self.signals.read(block, bar_ms, self._sessions(block)).decisions
            self.account.decisions += len(decisions.close)
            self.account.atr = decisions.atr[-1] if len(decisions.atr) else self.account.atr
            self.account.now_ms = block.time_ms[-1]
        return len(bars)

    def advance(self, bars: Bars) -> Outcome:
        """Trade bars that the calendar has admitted, and that are later than any seen before."""
        jit.expect_bars(len(bars))
        equity = np.empty(len(bars), np.int64)
        recorded: list[Recorded] = []
        done = 0
        while done < len(bars) and not self._has_ended():
            block = bars if len(bars) <= BLOCK_BARS else bars[done : done + BLOCK_BARS]
            done += self._run_block(block, equity[done : done + len(block)], recorded)
        return Outcome(bars if done == len(bars) else bars[:done], equity[:done], recorded)

    def skim(self, block: Bars, before: "Trader") -> Ints:
        """Trade one block of any length, keeping no events. Of its equities, only each day's last is sure to be set.

        It takes the emptied tables of the trader `before` it, so that traders who take turns need only one set.
        """
        jit.expect_bars(len(block))
        self.desk = self.desk._replace(rows=before.desk.rows, trades=before.desk.trades)
        self.desk.output.skimming = True
        equity = np.empty(len(block), np.int64)
        return equity[: 0 if self._has_ended() else self._run_block(block, equity, None)]

    def catch_up(self, bars: Bars) -> None:
        """Go over bars that the journal says changed nothing, without deciding them again."""
        self.desk.output.muted = True
        self.advance(bars)
        self.desk.output.muted = False

    def make_room(self, signals: int = 0) -> Desk:
        """Make room for one more bar or command, and for the events of about this many signals besides."""
        desk = self.desk
        lots, orders, rows, trades = room_needed(desk, len(self.rulebook.rules))
        self.desk = desk._replace(
            lots=grown(desk.lots, lots),
            orders=grown(desk.orders, orders),
            rows=grown(desk.rows, max(rows, min(_ROWS_A_SIGNAL * signals, _ROWS_AT_ONCE))),
            trades=grown(desk.trades, max(trades, min(signals, _ROWS_AT_ONCE) // 2)),
        )
        return self.desk

    def finish_command(self) -> list[Event]:
        """Put the tables in order after a command, and return its events."""
        reset_gate(self.desk)
        return list(self.decoder.events(self._take_rows(None)))

    def saved(self) -> dict[str, Any]:
        return {
            "account": self.account.saved(),
            "tally": self.desk.tally.saved(),
            "ledger": {name: total.saved() for name, total in self.ledger._asdict().items()},
            "lots": [lot.saved() for lot in self.lots()],
            "orders": [order.saved() for order in self.orders()],
            "tick": self.tick and plain(self.tick),
            "ladder": self._saved_ladder() if self.grid else None,
            "rulebook": self.rulebook.saved(),
            "signals": self.signals.saved(),
        }

    def load(self, saved: Mapping[str, Any]) -> None:
        self.account.load(saved["account"])
        desk = self.make_room()
        desk.tally.load(saved["tally"])
        for name, total in self.ledger._asdict().items():
            total.load(saved["ledger"][name])
        for index, fields in enumerate(saved["lots"]):
            desk.lots[index].load(fields)
        for index, fields in enumerate(saved["orders"]):
            desk.orders[index].load(fields)
        self.tick = saved["tick"] and Decimal(saved["tick"])
        if ladder := saved["ladder"]:
            desk.ladder.load(ladder["state"])
            desk.rung_entry.load(ladder["entry"])
            for index, fields in enumerate(ladder["rungs"]):
                desk.rungs[index].load(fields)
        self.rulebook.load(saved["rulebook"])
        self.signals.load(saved["signals"])

    def take_over(self, old: "Trader", history: Sequence[Bars]) -> None:
        """Carry on another trader's account under this one's prices, with indicators that have seen only `history`."""
        for bars in history:
            self.warm(bars)
        atr = self.account.atr
        self.load(old.saved() | {"signals": self.signals.saved()})
        self.account.atr = atr
        self.desk.terms.whole_volume = old.desk.terms.whole_volume
        if self.grid and self.tick and self.account.bars_seen:
            lay_rungs(self.desk, self.grid, self.tick)

    def _saved_ladder(self) -> dict[str, Any]:
        desk = self.desk
        rungs = [desk.rungs[index].saved() for index in range(len(desk.rungs))]
        return {"state": desk.ladder.saved(), "entry": desk.rung_entry.saved(), "rungs": rungs}

    def _open_desk(self, whole_volume: bool, ends_on_halt: bool, starts_ms: int) -> Desk:
        costs, guards, capital = self.setup.full_costs(), self.setup.guards, self.capital
        terms = Terms.new(
            fee_pct=math.ceil(costs.fee_bps * ONE / 100),
            slippage_pct=math.ceil(costs.slippage_bps * ONE / 100),
            max_drawdown_pct=to_fixed(guards.max_drawdown_pct or 0),
            daily_loss_limit_pct=to_fixed(guards.daily_loss_limit_pct or 0),
            max_trades_per_day=guards.max_trades_per_day or 0,
            max_open_positions=guards.max_open_positions or 0,
            bar_size_ms=self.bar_ms,
            day_shift_ms=self.calendar.day_shift_ms,
            is_stock=not self.calendar.always_open,
            whole_volume=whole_volume,
            ends_on_halt=ends_on_halt,
        )
        account = Account.new(cash=capital, equity=capital, peak=capital, day_start_equity=capital, atr=math.nan)
        account.day = UNKNOWN_DAY
        account.now_ms = -1  # before any bar
        account.blocked_day = account.entries_day = NEVER
        tally = Tally.new(high_water=capital, trough=capital)
        ladder, rung_entry = ladder_of(self.grid, starts_ms)
        rungs = Rung.table(self.grid.tranches if self.grid else 0)
        tables = rungs, Lot.table(0), Order.table(0), Row.table(0), Trade.table(0)
        return Desk(terms, account, tally, Gate.new(), Output.new(), ladder, rung_entry, *tables)

    def fix_step(self, first_close: int) -> None:
        if self.qty_step is None:
            units = self.capital // first_close
            decimals = next((n for n in range(DECIMALS, 0, -1) if units * 10**n <= _MOST_STEPS), 0)
            self._set_step(Decimal(1).scaleb(-decimals))

    def _begin(self, bars: Bars) -> None:
        """Fix what the first bar decides."""
        first_ms, account = int(bars.time_ms[0]), self.account
        self.fix_step(int(bars.close[0]))
        self.tick = self.setup.tick_at(to_decimal(int(bars.close[0])))
        if self.grid:
            lay_rungs(self.desk, self.grid, self.tick)
        self.desk.tally.first_ms = first_ms
        self.desk.tally.first_open = bars.open[0]
        if account.entries_day == UNKNOWN_DAY:
            account.entries_day = self.calendar.day_of(first_ms)
        for order in self.orders():
            if order.expires_ms == FIRST_SESSION:
                order.expires_ms = self.calendar.session_at(first_ms).close_ms

    def _set_step(self, step: Decimal) -> None:
        self.account.qty_scale = 10 ** max(-int(step.normalize().as_tuple().exponent), 0)
        self.account.qty_step = int(step * self.account.qty_scale)

    def _has_ended(self) -> bool:
        return self.desk.terms.ends_on_halt and self.account.settled

    def _sessions(self, block: Bars) -> Sessions:
        since_ms = self.account.now_ms if self.account.bars_seen else block.time_ms[0]
        return self.calendar.sessions(self.calendar.day_of(since_ms), self.calendar.day_of(block.time_ms[-1]))

    def _run_block(self, block: Bars, equity: Ints, recorded: list[Recorded] | None) -> int:
        sessions = self._sessions(block)
        readings = self.signals.read(block, self.bar_ms, sessions)
        if not self.account.bars_seen:
            self._begin(block)
        tape = Tape(block.time_ms, block.open, block.high, block.low, block.close, block.volume, equity)
        done = at = 0
        while done < len(block) and not self._has_ended():
            desk = self.make_room(len(readings.decisions.changes))
            done, at = run_bars(desk, self.rulebook.program, tape, readings.decisions, sessions, done, at)
            is_last = done == len(block) or self._has_ended()
            if self.desk.output.rows >= (1 if is_last else _ROWS_AT_ONCE):
                if recorded is None:
                    self._empty_tables()
                else:
                    recorded.append(self._take_rows(readings))
        return done

    def _empty_tables(self) -> tuple[Any, Any]:
        """Return the events and trades since last time, which the next bar will write over."""
        desk = self.desk
        rows, trades = cast(Any, desk.rows)[: desk.output.rows], cast(Any, desk.trades)[: desk.output.trades]
        desk.output.rows = desk.output.trades = 0
        sum_up(self.ledger, rows, trades)
        return rows, trades

    def _take_rows(self, readings: Readings | None) -> Recorded:
        rows, trades = map(copied, self._empty_tables())
        values: list[Mapping[str, Floats]] = []
        if readings:
            signalled = rows["figure"].compress(rows["kind"] == Kind.SIGNAL.value)
            values = [{name: column.take(signalled) for name, column in shown.items()} for shown in readings.shown]
        return Recorded(rows, trades, values, self.account.qty_scale)

"""Everything that the account loop reads and writes.

Money and prices are whole numbers of 0.00000001, percentages are scaled the same way, and a quantity counts
`1 / Account.qty_scale`. A price level of 0 means none. A side is `LONG` (buy) or `SHORT` (sell).
"""

from typing import NamedTuple

from sqengine.kernel.codes import Action, Arrival, Cause, ExitType, Intent, Kind, OrderType, SizeType, State
from sqengine.kernel.records import Record, Table
from sqfeeds.bars import Floats, Ints


class Terms(Record):
    """What a book was set up with. A guard of 0 is off."""

    fee_pct: int
    slippage_pct: int
    max_drawdown_pct: int
    daily_loss_limit_pct: int
    max_trades_per_day: int
    max_open_positions: int
    bar_size_ms: int
    day_shift_ms: int
    is_stock: bool
    whole_volume: bool
    ends_on_halt: bool


class Account(Record):
    state: State
    halt_cause: Cause
    halted_ms: int
    halted_equity: int
    halted_bound: int  # the peak or the level that was passed
    settled: bool  # halted or stopped, and flat at a close: the figures have ended
    cash: int
    position: int  # signed
    ladder_position: int  # the part of it that rungs hold
    equity: int
    peak: int
    qty_scale: int
    qty_step: int
    lot_count: int
    order_count: int
    last_lot_id: int
    last_order_id: int
    positions_opened: int
    now_ms: int  # the open of the bar in hand, and between bars of the last one
    last_close: int
    bars_seen: int
    decisions: int
    atr: float
    day: int
    day_start_equity: int
    blocked_day: int
    entries_day: int
    entries_placed: int


class Tally(Record):
    """Running figures for the metrics, which end at a halt."""

    bars: int
    bars_exposed: int
    first_ms: int
    first_open: int
    last_ms: int
    last_close: int
    high_water: int
    trough: int
    max_drawdown: float


class Gate(Record):
    """What lets the loop pass over a quiet bar. All of it can be worked out again from the account."""

    low: int
    high: int
    due_ms: int
    day_end_ms: int
    longest_step_ms: int
    previous_ms: int  # the open of the bar before the one being traded
    trailing: bool
    trails_by_atr: bool
    mean_entry: float
    review_rules: bool


class Output(Record):
    rows: int
    trades: int
    muted: bool  # replaying journalled bars: keep up with them, and decide nothing anew
    skimming: bool  # only the equity at the last close of each day and block will be read


class Lot(Record):
    id: int
    order_id: int
    rung: int  # the number of the rung that opened it, or 0
    side: int
    qty: int  # 0 once closed
    entry_price: int
    entry_ms: int
    entry_cash: int  # the cash that opening what is left of it moved, fee included
    arrival: Arrival
    decisions_before: int
    stop: int
    target: int
    stop_type: ExitType
    stop_value: int
    risk_distance: int


class Order(Record):
    id: int  # 0 once it has ended
    rule: int
    rung: int
    lot_id: int  # the one lot that it closes, or 0 for the oldest first
    side: int
    type: OrderType
    intent: Intent
    exit_reason: Cause
    size_type: SizeType
    size_value: int
    size_scale: int  # of a QTY size, which can be sent before the book's step is fixed
    limit: int
    trigger: int
    stop_type: ExitType
    stop_value: int
    target_type: ExitType
    target_value: int
    atr: float
    active_ms: int
    expires_ms: int


class Rung(Lot):
    """One level of a ladder, and the lot that it holds while its `qty` is not 0."""

    entry_level: int
    exit_level: int
    resting_id: int
    active_ms: int
    refused_for: Cause


class Ladder(Record):
    side: int
    stop: int
    starts_ms: int
    armed: bool
    first_empty: int  # these two are indexes of rungs, and pass the table's end where there is none
    last_held: int


class Rule(Record):
    """A rule's settings. Its order is the one at the same index of `Program.orders`."""

    action: Action
    root: int
    only_when_flat: bool
    needs_atr: bool
    cooldown_bars: int
    max_fires: int


class RuleMemory(Record):
    fires: int
    silent_until: int
    blocked_by: Cause


class Row(Record):
    """One event. What `flags`, `figure` and `bound` hold depends on its kind, and `trading.events` names them."""

    kind: Kind
    cause: Cause
    time_ms: int
    rule: int
    rung: int
    order_id: int
    lot_id: int
    side: int
    qty: int
    price: int
    fee: int
    flags: int
    figure: int
    bound: int


class Trade(Record):
    """A lot, or part of one, that the fill in `row` closed."""

    row: int
    lot_id: int
    qty: int
    entry_ms: int
    entry_price: int
    pnl: int
    risk: int


class Desk(NamedTuple):
    terms: Terms
    account: Account
    tally: Tally
    gate: Gate
    output: Output
    ladder: Ladder
    rung_entry: Order  # what every rung's entry is, but for its id and level
    rungs: Table[Rung]
    lots: Table[Lot]
    orders: Table[Order]
    rows: Table[Row]
    trades: Table[Trade]


class Candle(NamedTuple):
    """The bar in hand."""

    open: int
    high: int
    low: int
    close: int
    volume: float


class Tape(NamedTuple):
    """A block of fed bars, with the column that takes each one's closing equity."""

    time_ms: Ints
    open: Ints
    high: Ints
    low: Ints
    close: Ints
    volume: Floats
    equity: Ints

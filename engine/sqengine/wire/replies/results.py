"""What trading came to: trades, metrics, equity and backtests."""

from pydantic import Field

from sqengine.strategy.forms import Number
from sqengine.wire.replies.base import ZERO, Reply


class Trade(Reply):
    side: str = Field(description="long or short")
    qty: Number
    entry_time_ms: int
    entry_price: Number
    exit_time_ms: int
    exit_price: Number
    pnl: Number = Field(description="Net of both fees.")
    exit_reason: str
    lot_id: str = ""
    return_pct: float | None = None
    risk: Number | None = Field(None, description="What the lot's first stop put at risk.")
    flags: list[str] = Field([])


class Trades(Reply):
    trades: list[Trade]


class Halt(Reply):
    time_ms: int
    code: str
    message: str


class Metrics(Reply):
    """A figure that is undefined is null."""

    halted: bool = False
    halt: Halt | None = None
    starting_capital: Number | None = None
    final_equity: Number | None = None
    return_pct: float | None = None
    buy_and_hold_pct: float | None = None
    max_drawdown_pct: float | None = None
    sharpe: float | None = None
    sortino: float | None = None
    calmar: float | None = None
    trades: int = 0
    open_lots: int = 0
    win_rate_pct: float | None = None
    realized_pnl: Number | None = None
    open_pnl: Number | None = None
    profit_factor: float | None = None
    expectancy: Number | None = None
    mean_r: float | None = None
    exposure_pct: float | None = None
    fees: Number | None = None
    bars: int = 0
    days: int = 0
    flags: list[str] = Field([])
    flag_counts: dict[str, int] = Field({})
    confidence: str = "insufficient_history"


class EquityPoint(Reply):
    time_ms: int
    equity: Number
    buy_and_hold: Number | None = None


class Equity(Reply):
    equity: list[EquityPoint]


class Portfolio(Equity):
    """Books summed, with each one's capital counted from the start, so that only trading moves the curve."""

    books: int = 0
    practice: bool = Field(False, description="No book is on a vendor's prices, so the others are summed.")
    pnl: Number = Field(ZERO, description="Over the window, stopped books included.")


class BacktestData(Reply):
    source: str = ""
    feed: str = Field("", description="Whose trades made the bars, such as alpaca/iex.")
    symbol: str = ""
    bar_size: str = ""
    bars: int = 0
    first_ms: int | None = None
    last_ms: int | None = None
    warmup_bars: int = 0
    ignored_bars: int = Field(0, description="Bars outside market hours.")
    notes: list[str] = Field([])


class Backtest(Reply):
    metrics: Metrics
    trades: list[Trade] = Field([])
    equity: list[EquityPoint] = Field([])
    english: str = ""
    data: BacktestData | None = None

"""A book's metrics: one function for live books and backtests."""

import math

import numpy as np

from sqengine.analysis.curves import Curve
from sqengine.kernel.ledger import R_SCALE
from sqengine.trading.trader import Trader
from sqengine.trading.views import halt
from sqengine.wire.replies import Metrics
from sqfeeds.bars import Floats, Ints
from sqfeeds.fixed import to_decimal
from sqfeeds.times import DAY_MS

_LEAST_TRADES = 30
_LEAST_DAYS = 30
_AMPLE_TRADES = 100


def measure(trader: Trader, curve: Curve) -> Metrics:
    """Return the metrics of a trader, given a curve that holds at least each day's last equity."""
    account, tally, ledger, capital = trader.account, trader.desk.tally, trader.ledger, trader.capital
    # A halted book is still fed bars, but its figures have ended.
    daily = curve.daily(trader.calendar, until_ms=tally.last_ms).equity
    daily[-1:] = account.equity  # which a close made after the last bar may have changed
    returns = daily_returns(capital, daily)
    days_a_year = trader.calendar.days_a_year
    days = math.ceil((tally.last_ms + trader.bar_ms - tally.first_ms) / DAY_MS) if tally.bars else 0
    yearly_growth = _yearly_growth(account.equity / capital, len(daily) / days_a_year)
    halted = halt(trader)
    flag_counts = {name: count for name, count in ledger.flags.saved().items() if count}
    return Metrics(
        halted=halted is not None,
        halt=halted,
        starting_capital=to_decimal(capital),
        final_equity=to_decimal(account.equity),
        return_pct=100 * (account.equity - capital) / capital,
        buy_and_hold_pct=_ratio(100 * (tally.last_close - tally.first_open), tally.first_open),
        max_drawdown_pct=100 * tally.max_drawdown,
        sharpe=sharpe(returns, days_a_year),
        sortino=_per_risk(returns, np.minimum(returns, 0), 0, days_a_year) if len(returns) > 1 else None,
        calmar=None if yearly_growth is None else _ratio(yearly_growth, tally.max_drawdown),
        trades=ledger.trades,
        open_lots=account.lot_count + sum(rung.qty != 0 for rung in trader.rungs()),
        win_rate_pct=_ratio(100 * ledger.profits.count, ledger.trades),
        realized_pnl=to_decimal(ledger.realized_pnl),
        open_pnl=to_decimal(account.equity - capital - ledger.realized_pnl),
        profit_factor=_ratio(ledger.profits.amount, ledger.losses.amount),
        expectancy=to_decimal(ledger.realized_pnl // ledger.trades) if ledger.trades else None,
        mean_r=_ratio(ledger.multiples.amount, ledger.multiples.count * R_SCALE),
        exposure_pct=_ratio(100 * tally.bars_exposed, tally.bars),
        fees=to_decimal(ledger.fees.amount),
        bars=tally.bars,
        days=days,
        flags=list(flag_counts),
        flag_counts=flag_counts,
        confidence=_confidence(ledger.trades, days),
    )


def daily_returns(capital: int, daily: Ints) -> Floats:
    before = np.concatenate(([capital], daily))[:-1]
    solvent = before > 0
    returns: Floats = (daily - before)[solvent] / before[solvent]
    return returns


def sharpe(returns: Floats, days_a_year: int) -> float | None:
    return _per_risk(returns, returns - returns.sum() / len(returns), 1, days_a_year) if len(returns) > 1 else None


def _per_risk(returns: Floats, deviations: Floats, lost_degrees: int, days_a_year: int) -> float | None:
    """Return the mean return over the root mean square of these deviations, annualised."""
    spread = math.sqrt(float(np.square(deviations).sum()) / (len(returns) - lost_degrees))
    # Equal returns leave a spread of float noise, which is no risk at all.
    return float(returns.sum()) / len(returns) / spread * math.sqrt(days_a_year) if spread > 1e-15 else None


def _yearly_growth(growth: float, years: float) -> float | None:
    if growth <= 0 or years == 0 or math.log(growth) / years > 100:
        return None
    return math.pow(growth, 1 / years) - 1


def _ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


def _confidence(trades: int, days: int) -> str:
    if trades < _LEAST_TRADES or days < _LEAST_DAYS:
        return "insufficient_history"
    return "moderate" if trades < _AMPLE_TRADES else "high"

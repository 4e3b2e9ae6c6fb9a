"""The same figures twice, under the same names: as a recount gives them, and as the sandbox would report them."""

import math
import statistics
from itertools import pairwise
from typing import Any

from sqengine.analysis.curves import Curve
from sqengine.analysis.metrics import measure
from sqengine.books.book import Book
from sqengine.keeping.recount import Recount
from sqengine.trading.encoding import lot_name
from sqfeeds.fixed import ONE, fixed_text, to_decimal
from sqfeeds.times import DAY_MS

Figures = dict[str, Any]


def reported(book: Book, rollup: Curve) -> Figures:
    trader, account = book.trader, book.trader.account
    lots = [*trader.lots(), *(rung for rung in trader.rungs() if rung.qty)]
    return dict(measure(trader, rollup)) | {
        "state": book.state.name.lower(),
        "finished": book.is_finished,
        "cash": to_decimal(account.cash),
        "position": to_decimal(account.position, account.qty_scale),
        "peak_equity": to_decimal(account.peak),
        "day_start_equity": to_decimal(account.day_start_equity),
        "bars_seen": account.bars_seen,
        **{
            lot_name(lot.id): _lot(lot.side * lot.qty * ONE // account.qty_scale, lot.entry_price, lot.entry_cash)
            for lot in lots
        },
    }


def recounted(recount: Recount) -> Figures:
    tallies, capital, equity = recount.tallies, recount.capital, recount.equity
    realized = tallies.gains - tallies.losses
    return {
        "state": recount.state,
        "finished": recount.state == "stopped" and recount.has_ended,
        "halted": recount.is_halted,
        "starting_capital": to_decimal(capital),
        "cash": to_decimal(recount.cash),
        "position": to_decimal(recount.position),
        "open_lots": len(recount.lots),
        **{name: _lot(lot.side * lot.qty, lot.price, lot.cash) for name, lot in recount.lots.items()},
        "final_equity": to_decimal(equity),
        "peak_equity": to_decimal(recount.peak),
        "day_start_equity": to_decimal(recount.day_start_equity),
        "fees": to_decimal(tallies.fees),
        "realized_pnl": to_decimal(realized),
        "open_pnl": to_decimal(equity - recount.cash + sum(lot.cash for lot in recount.lots.values())),
        "trades": tallies.trades,
        "bars_seen": recount.bars_seen,
        "bars": tallies.bars,
        "days": tallies.bars and -((tallies.first_ms - tallies.last_ms - recount.bar_ms) // DAY_MS),
        "flag_counts": dict(+tallies.flags),
        "expectancy": to_decimal(realized // tallies.trades) if tallies.trades else None,
        "return_pct": 100 * (equity - capital) / capital,
        "max_drawdown_pct": 100 * tallies.max_drawdown,
        **{
            name: over / under if under else None
            for name, over, under in (
                ("buy_and_hold_pct", 100 * (tallies.last_close - tallies.first_open), tallies.first_open),
                ("win_rate_pct", 100 * tallies.wins, tallies.trades),
                ("profit_factor", tallies.gains, tallies.losses),
                ("mean_r", tallies.total_r, tallies.trades_with_risk),
                ("exposure_pct", 100 * tallies.bars_exposed, tallies.bars),
            )
        },
        **_risk_ratios(recount),
    }


def agree(one: object, other: object) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        # The kernel keeps each trade's R to a millionth.
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=2e-6)
    return one == other


def _lot(qty: int, price: int, cash: int) -> str:
    return f"{fixed_text(qty)} at {fixed_text(price)} for {fixed_text(-cash)}"


def _risk_ratios(recount: Recount) -> Figures:
    tallies, days_a_year = recount.tallies, recount.calendar.days_a_year
    last_day = recount.calendar.day_of(tallies.last_ms)
    closes = [recount.equity if day == last_day else end for day, end in tallies.day_ends.items() if day <= last_day]
    returns = [(after - before) / before for before, after in pairwise([recount.capital, *closes]) if before > 0]
    ratios: Figures = dict.fromkeys(("sharpe", "sortino", "calmar"))
    if len(returns) > 1:
        downside = math.sqrt(statistics.fmean(min(each, 0) ** 2 for each in returns))
        for name, risk in (("sharpe", statistics.stdev(returns)), ("sortino", downside)):
            ratios[name] = statistics.fmean(returns) / risk * math.sqrt(days_a_year) if risk > 1e-15 else None
    if closes and recount.equity > 0 and tallies.max_drawdown:
        yearly = math.log(recount.equity / recount.capital) * days_a_year / len(closes)
        ratios["calmar"] = math.expm1(yearly) / tallies.max_drawdown if yearly <= 100 else None
    return ratios

"""The demo's books. The agents are scripts that read prices and give reasons, as a model would."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from sqfeeds.bars import Floats
from sqtui.wording import price

Order = dict[str, Any]

RULE_BOOKS = [
    ("ema_cross", "BTC trend", "BTC-USD", {"timeframe": "5m", "fast": 9, "slow": 30, "size_pct": 80}),
    ("rsi_reversion", "ETH dips", "ETH-USD", {"timeframe": "5m", "period": 7, "size_pct": 60}),
    ("donchian", "SOL breakout", "SOL-USD", {"timeframe": "15m", "entry_bars": 12, "exit_bars": 6, "size_pct": 70}),
    ("donchian", "ETH channel", "ETH-USD", {"timeframe": "1h", "entry_bars": 8, "exit_bars": 5}),
]


class Agent(NamedTuple):
    """`decide` sees the last few hours of one-minute closes and the signed position, and may return an order."""

    name: str
    book: str
    symbol: str
    guards: dict[str, int]
    decide: Callable[[Floats, Decimal], Order | None]


def _swing(closes: Floats, position: Decimal) -> Order | None:
    last, earlier = closes[-1], closes[-120:-15]
    if not position and not earlier.min() <= last <= earlier.max():
        up = last > earlier.max()
        edge = (
            f"above the two-hour high of {price(earlier.max())}"
            if up
            else f"below the two-hour low of {price(earlier.min())}"
        )
        return {
            "side": "buy" if up else "sell",
            "size": {"type": "equity_pct", "value": 75},
            "stop_loss": {"type": "pct", "value": 1},
            "take_profit": {"type": "rr", "multiple": 2},
            "rationale": f"Price broke {edge}, and I expect it to follow through.",
            "confidence": 0.6,
            "setup_tag": "breakout",
        }
    if position and (last - closes[-60:].mean()) * float(position) < 0:
        return _close(
            position, f"Price is back through its hourly mean of {price(closes[-60:].mean())}: the move has stalled."
        )
    return None


def _fade(closes: Floats, position: Decimal) -> Order | None:
    mean = closes[-90:].mean()
    stretch = (closes[-1] - mean) / closes[-90:].std()
    if not position and abs(stretch) > 1.5:
        return {
            "side": "sell" if stretch > 0 else "buy",
            "size": {"type": "risk_pct", "value": 0.5},
            "stop_loss": {"type": "trail_pct", "value": 1.2},
            "rationale": f"{abs(stretch):.1f} deviations from the 90-minute mean; fading it back to {price(mean)}.",
            "confidence": 0.55,
            "setup_tag": "stretch",
        }
    return _close(position, "Back at the mean, so the edge is gone.") if stretch * float(position) > 0 else None


def _close(position: Decimal, rationale: str) -> Order:
    return {"side": "sell" if position > 0 else "buy", "qty": abs(position), "rationale": rationale}


AGENTS = [
    Agent("swing-bot", "Range breaks", "BTC-USD", {"max_drawdown_pct": 25}, _swing),
    Agent("fade-bot", "Mean fades", "ETH-USD", {"max_drawdown_pct": 25, "daily_loss_limit_pct": 3}, _fade),
    Agent("swing-bot", "SOL swings", "SOL-USD", {"max_drawdown_pct": 25}, _swing),
]

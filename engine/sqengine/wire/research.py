"""Reports and sweeps."""

from collections.abc import Mapping
from datetime import date
from typing import Any, Literal

from pydantic import Field

from sqengine.strategy.forms import Number
from sqengine.wire.replies import Backtest, BacktestData, EquityPoint, Metrics, Reply

Value = bool | int | float | str
Settings = dict[str, Value]
Score = Literal["sharpe", "return", "sortino", "calmar"]


def score_of(metrics: Metrics, score: Score) -> float | None:
    figure: float | None = getattr(metrics, "return_pct" if score == "return" else score)
    return figure


def spelt(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def described(settings: Mapping[str, Value]) -> str:
    return ", ".join(f"{name}={spelt(value)}" for name, value in settings.items())


class Stamp(Reply):
    """Two runs with the same stamp have the same result."""

    version: str
    strategy_sha256: str | None = Field(description="Null where an agent placed the orders.")
    data_sha256: str
    costs_sha256: str
    fee_bps: Number
    slippage_bps: Number


class Day(Reply):
    day: date
    equity: Number
    buy_and_hold: Number


class Report(Backtest):
    name: str
    strategy: dict[str, Any] | None
    daily: list[Day] = Field(description="Equity at the end of each trading day.")
    stamp: Stamp


class Tried(Reply):
    settings: Settings
    metrics: Metrics


class Skipped(Reply):
    settings: Settings
    reason: str


class Fold(Reply):
    """The settings that were best before a stretch, and how they then did in it."""

    from_ms: int
    to_ms: int
    settings: Settings
    in_sample: Metrics
    out_of_sample: Metrics


class WalkForward(Reply):
    """The folds, and their out-of-sample results compounded."""

    folds: list[Fold]
    return_pct: float
    buy_and_hold_pct: float
    sharpe: float | None
    equity: list[EquityPoint]


class Verdict(Reply):
    finding: Literal["luck", "unproven", "edge"]
    words: str
    deflated_sharpe: float | None = Field(None, description="The probability, from 0 to 1, that the best beats luck.")
    lucky_sharpe: float | None = Field(
        None, description="What the best of so many trials is expected to reach by luck."
    )


class Sweep(Reply):
    """`trials` is ranked, best first. A cancelled sweep has those that finished, and no verdict."""

    sweep_id: str = ""
    state: Literal["running", "done", "cancelled", "failed"] = "running"
    done: int = 0
    total: int
    note: str = Field("", description="What a running sweep is waiting for, or why one failed.")
    vary: dict[str, list[Value]]
    rank_by: Score
    trials: list[Tried] = Field([])
    skipped: list[Skipped] = Field([], description="Combinations that make no sound strategy.")
    data: BacktestData | None = Field(None, description="The bars, including any after the best trial halted.")
    best: Report | None = None
    walk_forward: WalkForward | None = None
    verdict: Verdict | None = None

"""Running totals of a book's fills and trades, in unbounded integers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sqengine.kernel.codes import INTRABAR_AMBIGUOUS, LOW_LIQUIDITY, Kind
from sqfeeds.bars import Ints

R_SCALE = 1_000_000
_GREATEST_R = 1e12


@dataclass
class Ledger:
    trades: int = 0
    wins: int = 0
    gross_profit: int = 0
    gross_loss: int = 0
    fees: int = 0
    trades_with_risk: int = 0
    total_r: int = 0  # in millionths, so that the total does not depend on how trades were batched
    flag_counts: dict[str, int] = field(default_factory=dict)

    @property
    def realized_pnl(self) -> int:
        return self.gross_profit - self.gross_loss

    def add(self, rows: np.ndarray[Any, Any], trades: np.ndarray[Any, Any]) -> None:
        kinds = rows["kind"].copy()
        fills = np.flatnonzero(kinds == Kind.FILL.value)
        flags = rows["flags"][fills]
        self.fees += _total(rows["fee"][fills])
        flagged = {
            "intrabar_ambiguous": flags & INTRABAR_AMBIGUOUS,
            "data_gaps": kinds == Kind.GAP.value,
            "low_liquidity": flags & LOW_LIQUIDITY,
            "possible_split": kinds == Kind.POSSIBLE_SPLIT.value,
        }
        for name, marks in flagged.items():
            if count := int(np.count_nonzero(marks)):
                self.flag_counts[name] = self.flag_counts.get(name, 0) + count
        if len(trades):
            self._add_trades(trades["pnl"], trades["risk"])

    def _add_trades(self, pnl: Ints, risk: Ints) -> None:
        won, risked = pnl > 0, risk > 0
        self.trades += len(pnl)
        self.wins += int(np.count_nonzero(won))
        self.gross_profit += _total(pnl[won])
        self.gross_loss -= _total(pnl[~won])
        self.trades_with_risk += int(np.count_nonzero(risked))
        multiples = np.maximum(np.minimum(pnl[risked] / risk[risked], _GREATEST_R), -_GREATEST_R)
        self.total_r += _total(np.rint(multiples * R_SCALE).astype(np.int64))


def _total(values: Ints) -> int:
    return sum(values.tolist())

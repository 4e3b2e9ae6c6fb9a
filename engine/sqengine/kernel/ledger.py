"""Running totals of a book's fills and trades."""

from typing import NamedTuple

from sqengine.kernel.codes import INTRABAR_AMBIGUOUS, LOW_LIQUIDITY, Kind
from sqengine.kernel.jit import Pass, compilable
from sqengine.kernel.records import Record, Table
from sqengine.kernel.state import Row, Trade

R_SCALE = 1_000_000
_GREATEST_R = 1e12


class Total(Record):
    """A count, and a sum kept in two halves so that it cannot wrap."""

    count: int
    high: int
    low: int

    @property
    def amount(self) -> int:
        return (self.high << 32) + self.low


class FlagCounts(Record):
    intrabar_ambiguous: int
    data_gaps: int
    low_liquidity: int
    possible_split: int


class Ledger(NamedTuple):
    fees: Total
    profits: Total
    losses: Total
    multiples: Total  # of R, in millionths, so that the sum does not depend on how trades were batched
    flags: FlagCounts

    @classmethod
    def new(cls) -> "Ledger":
        return cls(Total.new(), Total.new(), Total.new(), Total.new(), FlagCounts.new())

    @property
    def trades(self) -> int:
        return self.profits.count + self.losses.count

    @property
    def realized_pnl(self) -> int:
        return self.profits.amount - self.losses.amount


@Pass
def sum_up(ledger: Ledger, rows: Table[Row], trades: Table[Trade]) -> None:
    flags = ledger.flags
    for index in range(len(rows)):
        row = rows[index]
        if row.kind == Kind.FILL:
            _add(ledger.fees, row.fee)
            flags.intrabar_ambiguous += row.flags & INTRABAR_AMBIGUOUS != 0
            flags.low_liquidity += row.flags & LOW_LIQUIDITY != 0
        elif row.kind == Kind.GAP:
            flags.data_gaps += 1
        elif row.kind == Kind.POSSIBLE_SPLIT:
            flags.possible_split += 1
    for index in range(len(trades)):
        trade = trades[index]
        _add(ledger.profits if trade.pnl > 0 else ledger.losses, abs(trade.pnl))
        if trade.risk > 0:
            multiple = max(min(float(trade.pnl) / float(trade.risk), _GREATEST_R), -_GREATEST_R)
            _add(ledger.multiples, int(multiple * R_SCALE))


@compilable
def _add(total: Total, value: int) -> None:
    total.count += 1
    total.high += value >> 32
    total.low += value & 0xFFFFFFFF

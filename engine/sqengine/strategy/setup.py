"""What a book trades and on what terms, whether rules or an agent make its decisions."""

from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from pydantic import Field

from sqengine.strategy.forms import Capital, Costs, Form, Guards, Step, Symbol, Timeframe
from sqfeeds.symbols import is_crypto

if TYPE_CHECKING:
    from sqengine.strategy.document import Strategy


class FullCosts(NamedTuple):
    fee_bps: Decimal
    slippage_bps: Decimal


class Setup(Form):
    symbol: Symbol
    timeframe: Timeframe = "1m"
    capital: Capital
    guards: Guards = Field(default_factory=Guards)
    costs: Costs = Field(default_factory=Costs)
    qty_step: Step | None = None
    extended_hours: bool = False

    @classmethod
    def of(cls, strategy: "Strategy") -> "Setup":
        return cls.model_construct(**{name: getattr(strategy, name) for name in cls.model_fields})

    def full_costs(self) -> FullCosts:
        fee, slippage = self.costs.fee_bps, self.costs.slippage_bps
        default_fee = Decimal(10 if is_crypto(self.symbol) else 0)
        return FullCosts(default_fee if fee is None else fee, Decimal(2) if slippage is None else slippage)

"""A book's lots and resting orders, or its ladder."""

from collections.abc import Hashable
from decimal import Decimal

from rich.text import Text

from sqengine.wire.replies import Lot, Positions, RestingOrder
from sqtui.sentences import levels, order_terms
from sqtui.ui.rows import Rows
from sqtui.wording import money, price, printable, quantity

# The last is the latest price, which stands between a ladder's rungs.
Holding = Lot | RestingOrder | Decimal


class Holdings(Rows[Holding]):
    def __init__(self) -> None:
        super().__init__()
        self.note = "No lots or resting orders."

    def show_book(self, held: Positions, *, afresh: bool) -> None:
        """A rung is one row, whether it holds a lot or waits for one. They are set out by price, highest first."""
        everything: list[Lot | RestingOrder] = [*held.positions, *held.resting]
        own = [each for each in everything if not each.rung]
        rungs: list[Holding] = [
            *(lot for lot in held.positions if lot.rung),
            *(order for order in held.resting if order.rung and not order.reduce_only),
        ]
        last = [held.last_bar.close] if rungs and held.last_bar else []
        self.show([*own, *sorted([*rungs, *last], key=_level, reverse=True)])
        if afresh:
            self.go_to(self.items.index(last[0]) if last and not own else 0)
            self.call_after_refresh(self._centre)

    def on_resize(self) -> None:
        if isinstance(self.current, Decimal):
            self._centre()

    def key(self, item: Holding) -> Hashable:
        return None if isinstance(item, Decimal) else item.rung or (item.lot_id if isinstance(item, Lot) else item.id)

    def line(self, item: Holding, index: int) -> Text:
        ink = self.ink
        if isinstance(item, Decimal):
            return Text.assemble((f"───────▶ {price(item)} now", ink.accent))
        label = f"rung {item.rung}" if item.rung else "lot" if isinstance(item, Lot) else "resting"
        if isinstance(item, Lot):
            text = Text.assemble((label.ljust(9), ink.muted), self._lot(item))
        else:
            text = Text.assemble((label.ljust(9), ink.muted), printable(order_terms(item.model_dump(mode="json"))))
        text.truncate(self.width, overflow="ellipsis")
        return text

    def _lot(self, lot: Lot) -> Text:
        exits = levels(lot.stop, lot.target).replace("stop", "trail" if lot.trailing else "stop")
        is_guarded = lot.stop or lot.rung
        return Text.assemble(
            f"{printable(lot.side, 10)} {quantity(lot.qty)} at {price(lot.entry_price)}  ",
            self.ink.change(lot.unrealized_pnl, money(lot.unrealized_pnl, signed=True)),
            (f"  {exits}", self.ink.muted) if is_guarded else (f"  no stop{exits and ', '}{exits}", self.ink.warning),
        )

    def _centre(self) -> None:
        self._scroll(self.cursor - self.size.height // 2)


def _level(item: Holding) -> Decimal:
    return (
        item if isinstance(item, Decimal) else (item.entry_price if isinstance(item, Lot) else item.limit) or Decimal(0)
    )

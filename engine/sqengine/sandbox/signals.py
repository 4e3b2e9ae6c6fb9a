"""A signal: an entry, a stop and targets, which the sandbox sizes and sends to the agent's book on that symbol."""

import threading
from decimal import Decimal

from sqengine.books.shelf import Shelf
from sqengine.books.summary import summarise
from sqengine.journal.answers import unanswered
from sqengine.sandbox.access import Caller, visible_book
from sqengine.sandbox.agents import Agents
from sqengine.sandbox.opening import Opening
from sqengine.sandbox.trading import Trading
from sqengine.strategy.findings import checked
from sqengine.wire.addressing import book_meant
from sqengine.wire.memory import SignalAck
from sqengine.wire.memory_requests import SignalRequest
from sqengine.wire.replies import OrderAck, Preview
from sqengine.wire.requests import FirstOrderRequest, OrderRequest, RunRequest
from sqfeeds.errors import Invalid

RISK_PCT = Decimal(2)


class Signals:
    def __init__(self, shelf: Shelf, opening: Opening, trading: Trading, agents: Agents) -> None:
        self._shelf, self._opening, self._trading, self._agents = shelf, opening, trading, agents
        self._making = threading.Lock()

    def send(self, caller: Caller, signal: SignalRequest) -> SignalAck:
        caller.must_trade()
        orders = _orders(signal)
        run_id = self._book_for(caller, signal, orders[0])
        _check_levels(signal, self._trading.preview_order(caller, run_id, orders[0]))

        def reply(acks: list[OrderAck]) -> SignalAck:
            status, earliest_ms = acks[0].status, acks[0].earliest_fill_ms
            return SignalAck(
                run_id=run_id, order_ids=[ack.order_id for ack in acks], status=status, earliest_fill_ms=earliest_ms
            )

        return self._trading.place_orders(caller, run_id, orders, reply)

    def _book_for(self, caller: Caller, signal: SignalRequest, first: OrderRequest) -> str:
        if signal.run_id:
            if (symbol := visible_book(self._shelf, caller, signal.run_id).setup.symbol) != signal.symbol:
                raise Invalid(f"That book trades {symbol}, not {signal.symbol}. Check both.", "wrong_symbol")
            return signal.run_id
        with self._making:
            with self._shelf.lock:
                books = self._shelf.books(
                    run_id
                    for run_id, each in self._shelf.unfinished.items()
                    if (each.agent, each.setup.symbol, each.mode) == (caller.name, signal.symbol, "direct")
                )
                runs = [summarise(book, now_ms=0, is_told=False) for book in books]
            if meant := book_meant(runs, "run_id"):
                return meant.run_id
            book = RunRequest(
                mode="direct", symbol=signal.symbol, capital=self._agents.account(caller.name).book_capital
            )
            _check_levels(signal, self._opening.preview_first_order(caller, FirstOrderRequest(run=book, order=first)))
            with unanswered():
                return self._opening.create(caller, book).run_id


def _orders(signal: SignalRequest) -> list[OrderRequest]:
    """Each target gets a lot of its own. Shares that add up to less than one leave the rest with no target."""
    whole = max(sum(target.quantity for target in signal.take_profit), 1)
    parts: list[tuple[Decimal, Decimal | None]] = [
        (target.quantity / whole, target.price) for target in signal.take_profit
    ]
    if (rest := 1 - sum(share for share, _ in parts)) > Decimal("0.011"):  # three thirds may be written as 0.33 each
        parts.append((Decimal(rest), None))
    terms = {
        "side": "buy" if signal.side == "long" else "sell",
        "type": "limit" if signal.entry_price else "market",
        "limit": signal.entry_price,
        "stop_loss": {"type": "price", "value": signal.stop_loss},
        "rationale": signal.reasoning,
        "confidence": signal.confidence,
        "setup_tag": signal.setup_tag,
    }
    return [
        checked(
            OrderRequest,
            terms
            | {"size": {"type": "risk_pct", "value": round(RISK_PCT * share, 6)}}
            | {"take_profit": target and {"type": "price", "value": target}},
        )
        for share, target in parts
    ]


def _check_levels(signal: SignalRequest, preview: Preview) -> None:
    """With no price to go by, the targets must at least lie beyond the stop."""
    entry = signal.entry_price or preview.last
    sign, beyond, short_of = (1, "above", "below") if signal.side == "long" else (-1, "below", "above")
    if entry and sign * (entry - signal.stop_loss) <= 0:
        raise Invalid(f"A {signal.side}'s stop lies {short_of} its entry, here about {entry:.6g}. Move it.", "bad_stop")
    if any(sign * (target.price - (entry or signal.stop_loss)) <= 0 for target in signal.take_profit):
        raise Invalid(f"A {signal.side}'s targets lie {beyond} its entry. Move them.", "bad_target")

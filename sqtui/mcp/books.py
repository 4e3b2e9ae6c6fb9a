"""Tools for making books and reading them."""

from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from sqengine.strategy.forms import Capital, Costs, Guards, Name, Symbol
from sqengine.wire.replies import Event, Run
from sqengine.wire.requests import Approval, IndicatorQuery, MarketQuery, StrategyOrName
from sqengine.wire.requests.books import ReplayOptions
from sqengine.wire.words import LAST
from sqfeeds.times import iso
from sqtui.client import Client
from sqtui.mcp.tool import OnRun, Result, Retriable, compact, tool
from sqtui.sentences import sentence

_BOOK_FIELDS = {
    "run_id",
    "name",
    "mode",
    "state",
    "pending_state",
    "symbol",
    "timeframe",
    "source",
    "guards",
    "warming",
}
_BOOK_FIELDS |= {"starting_capital", "cash", "equity", "position", "resting", "last_bar_ms", "last_close", "findings"}
_BOOK_FIELDS |= {"pending", "replay", "ended"}
_MOST_LISTED = 50
_MOST_BARS = 500
_LONGEST_REASON = 300


class PastWindow(ReplayOptions):
    from_: int | str | None = Field(None, alias="from", description="Epoch milliseconds, or ISO.")
    to: int | str | None = None


class NewRun(Retriable):
    mode: Literal["rules", "direct"] = Field(description="Rules trade by themselves. A direct book takes your orders.")
    strategy: StrategyOrName | None = Field(None, description="For rules: a document, or a template's id.")
    symbol: Symbol | None = Field(None, description="Such as SPY or BTC-USD. A strategy document has its own.")
    capital: Capital | None = None
    guards: Guards | None = None
    timeframe: str | None = Field(None, description="Of a replay's steps, and of ATR exits. It is 1m unless given.")
    name: Name | None = None
    costs: Costs | None = None
    extended_hours: bool | None = None
    replay: PastWindow | None = Field(None, description="Make it a replay of past bars, which next_bar steps through.")
    approval: Approval = None
    data_source: Name | None = Field(None, description='Left out, the best connected. "synthetic" is made-up prices.')


class Command(OnRun, Retriable):
    pass


class EventsQuery(OnRun):
    after_seq: int | None = Field(None, ge=0, le=LAST, description="Left out, the newest are given.")
    kinds: list[str] | None = Field(None, description="Such as fill or rejection. Bars come only if asked for here.")
    limit: int = Field(30, ge=1, le=200)


class BarsQuery(MarketQuery):
    count: int | None = Field(None, ge=1, le=_MOST_BARS)


@tool(NewRun, "writes")
def create_run(client: Client, idempotency_key: str | None = None, **request: Any) -> Result:
    """Make a book of paper money and start it. It trades on after you disconnect.

    A direct book needs symbol and capital; a rules book needs strategy.
    """
    return _book(client.once(idempotency_key).create_run(request))


@tool(Command, "writes")
def start_run(client: Client, run_id: str, idempotency_key: str | None = None) -> Result:
    """Resume a paused book. A new book is running already, and this leaves it so."""
    run = client.run(run_id)
    if (run.pending_state or run.state) != "running":
        client.once(idempotency_key).control(run_id, "resume")
        run = client.run(run_id)
    return _book(run)


@tool(Command, "ends")
def stop_run(client: Client, run_id: str, idempotency_key: str | None = None) -> Result:
    """Stop a book for good. Its position is closed at the next open, and its journal is kept."""
    return client.once(idempotency_key).control(run_id, "stop")


@tool()
def get_portfolio(client: Client) -> Result:
    """List your books, with your account's totals, your rank, and the policy that the operator has set you."""
    runs = client.runs().runs
    account = {"account": client.account(), "standing": client.leaderboard().standings[:1]} if client.is_sqtui else {}
    return {**account, **_listed("runs", list(map(_book, runs)))}


@tool(Retriable, is_hosted=False)
def get_briefing(client: Client, idempotency_key: str | None = None) -> Result:
    """Call this first whenever you wake: your books, what has happened since your last briefing, and warnings."""
    briefing = client.once(idempotency_key).briefing()
    return {
        "now": iso(briefing.now_ms),
        "warnings": briefing.warnings,
        "account": briefing.account,
        **_listed("runs", list(map(_book, briefing.runs))),
        "events": [{"run_id": event.run_id, **told(event)} for event in briefing.events],
        "untold_events": briefing.untold,
    }


@tool(OnRun)
def get_positions(client: Client, run_id: str) -> Result:
    """Return a book's cash, equity, open lots, resting orders, last bar, and how much of each guard is used."""
    held = client.positions(run_id)
    return {**compact(held), **_listed("positions", held.positions), **_listed("resting", held.resting)}


@tool(OnRun)
def get_metrics(client: Client, run_id: str) -> Result:
    """Return a book's performance. `confidence` says whether it is evidence, and `flags` what may distort it."""
    return client.metrics(run_id)


@tool(EventsQuery)
def get_events(
    client: Client, run_id: str, after_seq: int | None = None, kinds: list[str] | None = None, limit: int | None = None
) -> Result:
    """Read a book's journal as sentences, oldest first."""
    before = LAST if after_seq is None else None
    events = client.events(
        run_id, after=after_seq, before=before, limit=limit or 30, bars=bool(kinds), kinds=kinds or ()
    )
    return {"events": list(map(told, events)), "next_after_seq": events[-1].seq if events else after_seq or 0}


@tool(BarsQuery, is_hosted=False)
def get_market_bars(client: Client, **query: Any) -> Result:
    """Return the last closed bars of a symbol, or of a book's own feed, oldest first. It is 100 unless told."""
    series = client.market_bars(**query)
    rows = [
        [iso(bar.time_ms), *map(_short, (bar.open, bar.high, bar.low, bar.close, bar.volume))] for bar in series.bars
    ]
    columns = ["open time", "open", "high", "low", "close", "volume"]
    return {
        "symbol": series.symbol,
        "timeframe": series.timeframe,
        "source": series.source,
        "columns": columns,
        "bars": rows,
    }


@tool(IndicatorQuery, is_hosted=False)
def evaluate_indicator(client: Client, **query: Any) -> Result:
    """Return an indicator at the last closed bar, as a rule would see it.

    There are sma, ema, wma, rsi, atr, adx, stoch, stddev, highest and lowest with a period, and macd, macd_signal and
    vwap without.
    """
    value = client.indicator(**query)
    return {**compact(value), "value": value.value}


def _book(run: Run) -> dict[str, Any]:
    return {name: value for name, value in compact(run).items() if name in _BOOK_FIELDS and value not in ("", [], {})}


def told(event: Event) -> dict[str, Any]:
    said = sentence(event, _LONGEST_REASON)
    named = {"order_id": event.get("order_id"), "lot_id": event.get("lot_id"), "reason": said.why}
    told = {"seq": event.seq, "time": iso(event.time_ms), "kind": event.kind, "text": said.text}
    return told | {name: value for name, value in named.items() if value}


def _listed(name: str, items: list[Any]) -> dict[str, Any]:
    return {name: items[:_MOST_LISTED]} | (
        {f"more_{name}": len(items) - _MOST_LISTED} if len(items) > _MOST_LISTED else {}
    )


def _short(number: Decimal) -> float:
    return float(f"{number:.9g}")

"""The one HTTP client, used by the workstation, the commands and agents' own programs."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import BaseModel

from sqengine.wire import memory, replies, research
from sqengine.wire.words import Control
from sqtui.transport import Call, Transport

if TYPE_CHECKING:
    from sqtui.hosted import Host

R = TypeVar("R", bound=BaseModel)
Body = Mapping[str, Any]

# History comes at the pace that its vendor allows.
_FETCHING_SECONDS = 3_600


class Client:
    """Talks to one sandbox, ours or a hosted one. Every failure is a `Refusal` whose message says what to do."""

    def __init__(
        self, url: str, key: str | None = None, *, allow_plain_http: bool = False, is_sqtui: bool = False
    ) -> None:
        """Unless `is_sqtui` says so, the first call asks the sandbox what it is."""
        self._transport = Transport(url, key, allow_plain_http=allow_plain_http)
        self._token: str | None = None
        self.url = self._transport.url
        if is_sqtui:
            self._host = None

    @classmethod
    def local(cls, key: str | None = None, *, start: bool = True, agent: str | None = None) -> Self:
        """Join the home folder's sandbox, starting it if need be: with this key, as this agent, or as the operator."""
        from sqtui.joining import join_local

        return join_local(cls, key=key, agent=agent, start=start)

    @property
    def is_sqtui(self) -> bool:
        return self._host is None

    def once(self, idempotency_key: str | None) -> Self:
        """Return this client with your own key for its next write, so that a later process can retry that safely."""
        twin = copy(self)
        twin._token = idempotency_key
        return twin

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def status(self) -> replies.Status:
        return self._call(replies.Status, "GET", "status")

    def create_run(self, request: Body) -> replies.Run:
        return self._call(replies.Run, "POST", "runs", body=request, seconds=_FETCHING_SECONDS)

    def runs(self, *, stopped: bool = False, day_start_ms: int | None = None) -> replies.Runs:
        return self._call(replies.Runs, "GET", "runs", state="all" if stopped else None, day_start_ms=day_start_ms)

    def run(self, run_id: str, *, day_start_ms: int | None = None) -> replies.Run:
        return self._call(replies.Run, "GET", "runs", run_id, day_start_ms=day_start_ms)

    def push_bars(self, run_id: str, bars: Sequence[Body]) -> replies.Pushed:
        return self._call(replies.Pushed, "POST", "runs", run_id, "bars", body={"bars": bars})

    def place_order(self, run_id: str, order: Body) -> replies.OrderAck:
        return self._call(replies.OrderAck, "POST", "runs", run_id, "orders", body=order)

    def order(self, run_id: str, order_id: str) -> replies.OrderStatus:
        return self._call(replies.OrderStatus, "GET", "runs", run_id, "orders", order_id)

    def preview_first_order(self, run: Body, order: Body) -> replies.Preview:
        """Preview an order on a book that is not made."""
        return self._call(replies.Preview, "POST", "preview", body={"run": run, "order": order}, writes=False)

    def cancel_order(self, run_id: str, order_id: str) -> replies.Ack:
        return self._call(replies.Ack, "DELETE", "runs", run_id, "orders", order_id)

    def change_exits(self, run_id: str, lot_id: str, exits: Body) -> replies.Ack:
        return self._call(replies.Ack, "PATCH", "runs", run_id, "lots", lot_id, body=exits)

    def control(self, run_id: str, verb: Control) -> replies.Ack:
        return self._call(replies.Ack, "POST", "runs", run_id, verb)

    def preview_order(self, run_id: str, order: Body) -> replies.Preview:
        return self._call(replies.Preview, "POST", "runs", run_id, "orders", "preview", body=order, writes=False)

    def close_lot(self, run_id: str, lot_id: str, part: Body | None = None) -> replies.OrderAck:
        """Close a lot at the next open: all of it, or the `qty` or `pct` given."""
        return self._call(replies.OrderAck, "POST", "runs", run_id, "lots", lot_id, "close", body=part or {})

    def close_position(self, run_id: str, request: Body) -> list[replies.ClosingOrder]:
        return self._call(replies.Closing, "POST", "runs", run_id, "close", body=request).orders

    def rename(self, run_id: str, name: str) -> replies.Run:
        return self._call(replies.Run, "PATCH", "runs", run_id, body={"name": name})

    def erase(self, run_id: str) -> replies.Ack:
        return self._call(replies.Ack, "DELETE", "runs", run_id)

    def strategy(self, run_id: str) -> dict[str, Any]:
        return self._call(replies.Reply, "GET", "runs", run_id, "strategy").model_dump()

    def readings(self, run_id: str) -> list[replies.TriggerReading]:
        return self._call(replies.Readings, "GET", "runs", run_id, "triggers").triggers

    def candles(self, run_id: str, *, from_ms: int | None = None, count: int | None = None) -> replies.Candles:
        """Return a book's bars, merged into at most `count` candles."""
        return self._call(replies.Candles, "GET", "runs", run_id, "bars", from_ms=from_ms, count=count)

    def portfolio(self, *, from_ms: int | None = None, points: int | None = None) -> replies.Portfolio:
        return self._call(replies.Portfolio, "GET", "equity", from_ms=from_ms, points=points)

    def digest(self, after: int) -> replies.Digest:
        return self._call(replies.Digest, "GET", "digest", after=after)

    def demo_clock(self, action: str | None = None) -> replies.DemoClock:
        """Read the demo's clock, or `pause`, `resume`, `step`, go `faster` or go `slower`."""
        if action is None:
            return self._call(replies.DemoClock, "GET", "demo", "clock")
        return self._call(replies.DemoClock, "POST", "demo", "clock", body={"action": action})

    def positions(self, run_id: str) -> replies.Positions:
        return self._call(replies.Positions, "GET", "runs", run_id, "positions")

    def fills(self, run_id: str) -> list[replies.Fill]:
        return self._call(replies.Fills, "GET", "runs", run_id, "fills").fills

    def trades(self, run_id: str) -> list[replies.Trade]:
        return self._call(replies.Trades, "GET", "runs", run_id, "trades").trades

    def metrics(self, run_id: str) -> replies.Metrics:
        return self._call(replies.Metrics, "GET", "runs", run_id, "metrics")

    def equity(
        self, run_id: str, *, from_ms: int | None = None, points: int | None = None
    ) -> list[replies.EquityPoint]:
        return self._call(replies.Equity, "GET", "runs", run_id, "equity", from_ms=from_ms, points=points).equity

    def events(
        self,
        run_id: str | None = None,
        *,
        after: int | None = None,
        before: int | None = None,
        limit: int | None = None,
        bars: bool = True,
        kinds: Sequence[str] = (),
        search: str | None = None,
        until_ms: int | None = None,
        order_id: str | None = None,
    ) -> list[replies.Event]:
        """Return a page of one book's events by `seq`, or of every book's by `id`. With `before`, the newest page."""
        options: dict[str, Any] = {"limit": limit, "bars": None if bars else "false", "kinds": ",".join(kinds) or None}
        options |= {"search": search or None, "until_ms": until_ms, "order_id": order_id}
        if run_id is None:
            return self._call(replies.Events, "GET", "events", after=after, before=before, **options).events
        options |= {"after_seq": after, "before_seq": before}
        return self._call(replies.Events, "GET", "runs", run_id, "events", **options).events

    def stream(self, run_id: str | None = None, *, after: int | None = None) -> Iterator[replies.Event]:
        """Yield one book's events after a `seq`, or every book's after an `id`, for as long as the link holds."""
        if self._host:
            yield from self._host.stream(run_id, after)
            return
        path, cursor = (("runs", run_id, "stream"), "after_seq") if run_id else (("alerts", "stream"), "after")
        with self._transport.explained():
            yield from map(
                replies.Event.model_validate_json,
                self._transport.frames(path, {} if after is None else {cursor: after}),
            )

    def templates(self) -> list[replies.TemplateInfo]:
        return self._call(replies.Templates, "GET", "templates").templates

    def render_template(self, template_id: str, request: Body) -> replies.Rendered:
        return self._call(replies.Rendered, "POST", "templates", template_id, body=request, writes=False)

    def save_template(self, template_id: str, preset: Body) -> replies.TemplateInfo:
        return self._call(replies.TemplateInfo, "PUT", "templates", template_id, body=preset)

    def delete_template(self, template_id: str) -> None:
        self._call(replies.Templates, "DELETE", "templates", template_id)

    def catalogue(self) -> replies.Catalogue:
        return self._call(replies.Catalogue, "GET", "triggers")

    def schema(self) -> dict[str, Any]:
        return self._call(replies.Reply, "GET", "schema").model_dump()

    def validate(self, strategy: Body) -> replies.Validation:
        return self._call(replies.Validation, "POST", "validate", body=strategy, writes=False)

    def backtest(self, request: Body) -> replies.Backtest:
        return self._call(replies.Backtest, "POST", "backtest", body=request, writes=False, seconds=_FETCHING_SECONDS)

    def backtest_history(self, request: Body) -> replies.Backtest:
        return self._call(
            replies.Backtest, "POST", "backtest", "history", body=request, writes=False, seconds=_FETCHING_SECONDS
        )

    def start_sweep(self, request: Body) -> research.Sweep:
        return self._call(research.Sweep, "POST", "sweeps", body=request)

    def sweep(self, sweep_id: str) -> research.Sweep:
        return self._call(research.Sweep, "GET", "sweeps", sweep_id)

    def cancel_sweep(self, sweep_id: str) -> research.Sweep:
        return self._call(research.Sweep, "DELETE", "sweeps", sweep_id)

    def report(self, run_id: str) -> research.Report:
        return self._call(research.Report, "GET", "runs", run_id, "report")

    def connect(
        self,
        provider: str,
        key: str | None = None,
        secret: str | None = None,
        *,
        label: str | None = None,
        replace: str | None = None,
    ) -> replies.Connected:
        given = {"provider": provider, "key": key, "secret": secret, "label": label, "replace": replace}
        body = {name: value for name, value in given.items() if value is not None}
        return self._call(replies.Connected, "POST", "auth", "datasource", body=body)

    def sources(self) -> replies.Sources:
        return self._call(replies.Sources, "GET", "auth", "datasource")

    def disconnect(self, connection: str) -> replies.Connected:
        return self._call(replies.Connected, "DELETE", "auth", "datasource", id=connection)

    def rebind(self, run_id: str, source: str) -> replies.Ack:
        return self._call(replies.Ack, "POST", "runs", run_id, "source", body={"data_source": source})

    def answer_split(self, run_id: str, ratio: str) -> replies.Ack:
        return self._call(replies.Ack, "POST", "runs", run_id, "split", body={"ratio": ratio})

    def markets(self) -> replies.Markets:
        return self._call(replies.Markets, "GET", "markets")

    def create_key(self, name: str, scope: str) -> replies.NewKey:
        return self._call(replies.NewKey, "POST", "keys", body={"name": name, "scope": scope})

    def keys(self) -> replies.Keys:
        return self._call(replies.Keys, "GET", "keys")

    def revoke_key(self, id_or_name: str) -> replies.Keys:
        # A whole key is cut to its id, so that its secret never travels in a URL.
        return self._call(replies.Keys, "DELETE", "keys", id_or_name.partition(".sq_s_")[0])

    def market_bars(
        self,
        symbol: str | None = None,
        *,
        run_id: str | None = None,
        timeframe: str | None = None,
        count: int | None = None,
    ) -> replies.MarketBars:
        """Return a symbol's last closed bars, or those of a book's own feed."""
        query: dict[str, Any] = {"symbol": symbol, "run_id": run_id, "timeframe": timeframe, "count": count}
        return self._call(replies.MarketBars, "GET", "market", "bars", seconds=_FETCHING_SECONDS, **query)

    def indicator(
        self,
        expression: str,
        symbol: str | None = None,
        *,
        run_id: str | None = None,
        timeframe: str | None = None,
        count: int | None = None,
    ) -> replies.IndicatorValue:
        query: dict[str, Any] = {
            "expression": expression,
            "symbol": symbol,
            "run_id": run_id,
            "timeframe": timeframe,
            "count": count,
        }
        return self._call(replies.IndicatorValue, "GET", "market", "indicator", seconds=_FETCHING_SECONDS, **query)

    def account(self) -> replies.Account:
        return self._call(replies.Account, "GET", "account")

    def briefing(self) -> replies.Briefing:
        return self._call(replies.Briefing, "POST", "briefing")

    def agents(self) -> replies.Accounts:
        return self._call(replies.Accounts, "GET", "agents")

    def set_policy(self, agent: str | None, policy: Body) -> replies.Account:
        """Replace an agent's policy or, with None, the one that new agents get."""
        return self._call(replies.Account, "PUT", *(("agents", agent) if agent else ()), "policy", body=policy)

    def pause_agent(self, agent: str, *, paused: bool = True) -> replies.Account:
        return self._call(replies.Account, "POST", "agents", agent, "pause" if paused else "resume")

    def next(self, run_id: str, **options: Any) -> replies.Step:
        """Step a replay by a bar or by `count`, or wait for a live book's next bar."""
        return self._call(replies.Step, "POST", "runs", run_id, "next", body=options or None)

    def finish(self, run_id: str) -> replies.Backtest:
        return self._call(replies.Backtest, "POST", "runs", run_id, "finish")

    def approvals(self) -> list[replies.PendingOrder]:
        return self._call(replies.Approvals, "GET", "approvals").approvals

    def approve(self, run_id: str, order_id: str, sha256: str | None = None) -> replies.OrderAck:
        return self._call(
            replies.OrderAck, "POST", "runs", run_id, "orders", order_id, "approve", body={"sha256": sha256}
        )

    def veto(self, run_id: str, order_id: str, reason: str) -> replies.Ack:
        return self._call(replies.Ack, "POST", "runs", run_id, "orders", order_id, "veto", body={"reason": reason})

    def receipt(self, run_id: str, order_id: str) -> replies.Receipt:
        return self._call(replies.Receipt, "GET", "runs", run_id, "orders", order_id, "receipt")

    def change_guards(self, run_id: str, guards: Body) -> replies.Ack:
        return self._call(replies.Ack, "PATCH", "runs", run_id, "guards", body=guards)

    def leaderboard(self, window: str | None = None) -> memory.Leaderboard:
        return self._call(memory.Leaderboard, "GET", "leaderboard", window=window)

    def send_signal(self, signal: Body) -> memory.SignalAck:
        return self._call(memory.SignalAck, "POST", "signals", body=signal, seconds=_FETCHING_SECONDS)

    def summary(self, **filters: Any) -> memory.Summary:
        return self._call(memory.Summary, "GET", "journal", "agent", "summary", **filters)

    def insights(self, **whose: Any) -> memory.Insights:
        return self._call(memory.Insights, "GET", "journal", "agent", "insights", **whose)

    def compare(self, request: Body) -> memory.Comparison:
        return self._call(memory.Comparison, "POST", "journal", "agent", "compare", body=request, writes=False)

    def round_trips(self, **filters: Any) -> list[memory.RoundTrip]:
        return self._call(memory.RoundTrips, "GET", "journal", "trades", **filters).trades

    def tag(self, trade_id: str, tags: Sequence[str]) -> memory.Tagged:
        return self._call(memory.Tagged, "POST", "journal", "trades", trade_id, "tags", body={"tags": tags})

    def write_note(self, note: Body) -> memory.Note:
        return self._call(memory.Note, "POST", "journal", "entries", body=note)

    def notes(self, **filters: Any) -> list[memory.Note]:
        return self._call(memory.Notes, "GET", "journal", "entries", **filters).entries

    @cached_property
    def _host(self) -> "Host | None":
        from sqtui.hosted import host_behind

        return host_behind(self._transport)

    def _call(
        self,
        shape: type[R],
        method: str,
        *path: str,
        body: Body | None = None,
        writes: bool = True,
        seconds: float = 120,
        **query: Any,
    ) -> R:
        token = self._token or secrets.token_hex(16) if writes and method != "GET" else None
        call = Call(method, path, query, body, token, seconds)
        with self._transport.explained():
            if self._host:
                return shape.model_validate(self._host.answer(call))
            return shape.model_validate_json(self._transport.send(call))

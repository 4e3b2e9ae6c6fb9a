"""Books on pushed bars, over HTTP."""

import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from sqengine import backtest
from sqengine.trading.views import bar_fields
from sqfeeds.errors import Conflict, Invalid, NotFound, Unavailable
from sqfeeds.synthetic import synthetic_bars
from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS
from tests.app.desk import FREE, START, bar, crossing, kinds
from tests.feeds.listening import until


def test_an_order_rests_until_the_next_bar_and_fills_at_its_open(pushed):
    client, run = pushed.client, pushed.direct(costs={"fee_bps": 10, "slippage_bps": 2})
    client.push_bars(run, [bar(0, 100)])
    ack = client.place_order(run, {"side": "buy", "qty": "0.5", "rationale": "range high", "confidence": 0.7})
    assert (ack.status, ack.earliest_fill_ms, client.fills(run)) == ("resting", START + MINUTE_MS, [])
    assert [(order.id, order.qty) for order in client.positions(run).resting] == [(ack.order_id, Decimal("0.5"))]

    client.push_bars(run, [bar(1, "110/112/109/111")])
    (fill,) = pushed.http.get(f"/v1/runs/{run}/fills").json()["fills"]
    assert {name: fill[name] for name in ("time_ms", "order_id", "side", "qty", "price", "fee", "flags")} == {
        "time_ms": START + MINUTE_MS,
        "order_id": ack.order_id,
        "side": "buy",
        "qty": "0.5",
        "price": "110.022",
        "fee": "0.055011",
        "flags": [],
    }
    held = pushed.http.get(f"/v1/runs/{run}/positions").json()
    assert (held["cash"], held["equity"], held["fees"]) == ("9944.933989", "10000.433989", "0.055011")
    assert (held["positions"][0]["side"], held["positions"][0]["unrealized_pnl"]) == ("long", "0.433989")
    events = client.events(run)
    assert kinds(events) == ["created", "bar", "order", "bar", "fill"]
    assert [event.seq for event in events] == [1, 2, 3, 4, 5]
    assert (events[2]["rationale"], events[2]["confidence"], events[2]["by"]) == ("range high", 0.7, "operator")


def test_an_order_may_come_before_the_first_bar(pushed):
    run = pushed.direct()
    pushed.client.place_order(run, {"side": "sell", "qty": 3, "tif": "day"})
    pushed.client.push_bars(run, [bar(0, 50)])
    assert pushed.client.run(run).position == -3


@pytest.mark.parametrize(("side", "stop", "gapped"), [("buy", 95, "93/94/92/93"), ("sell", 105, "107/108/106/107")])
def test_case_21_a_bar_delivered_three_times_fills_a_new_stop_once(pushed, side, stop, gapped):
    client, run = pushed.client, pushed.direct()
    client.place_order(run, {"side": side, "qty": 10})
    client.push_bars(run, [bar(0, 100)])
    client.change_exits(run, "lot_1", {"stop_loss": {"type": "price", "value": stop}})
    assert [client.push_bars(run, [bar(1, gapped)]).accepted for _ in range(3)] == [1, 0, 0]
    (trade,) = client.trades(run)
    assert (trade.qty, trade.exit_price, trade.pnl) == (10, Decimal(gapped.partition("/")[0]), -70)
    assert client.run(run).position == 0


@pytest.mark.parametrize("restarts", [False, True])
def test_case_20_a_restart_keeps_a_trailed_stop(pushed, restarts):
    run = pushed.direct()
    pushed.client.place_order(run, {"side": "buy", "qty": 1, "stop_loss": {"type": "trail_pct", "value": 5}})
    pushed.client.push_bars(run, [bar(0, 100)])
    # This bar moves the stop and makes no event, so it lies after the last checkpoint.
    pushed.client.push_bars(run, [bar(1, "100/110/100/109")])
    if restarts:
        pushed.restart()
    assert pushed.client.positions(run).positions[0].stop == Decimal("104.5")
    pushed.client.push_bars(run, [bar(2, "109/109/106/107")])
    assert pushed.client.trades(run) == []
    pushed.client.push_bars(run, [bar(3, "107/107/103/104")])
    assert [trade.exit_price for trade in pushed.client.trades(run)] == [Decimal("104.5")]


def test_a_push_is_all_or_nothing_and_may_be_retried(pushed):
    client, run = pushed.client, pushed.direct()
    batch = [bar(0, 100), bar(2, 101), bar(3, 102)]
    assert [(each.accepted, each.ignored) for each in (client.push_bars(run, batch) for _ in range(2))] == [
        (3, 0),
        (0, 3),
    ]
    assert client.push_bars(run, [bar(3, 999)]).accepted == 0
    before = client.events(run)
    for older in (bar(1, 100), bar(2, 555)):
        with pytest.raises(Conflict, match="older than this book's last"):
            client.push_bars(run, [older, bar(4, 100)])
    with pytest.raises(Invalid, match=r"Bar 2 .* outside its low and high"):
        client.push_bars(run, [bar(4, 100), bar(5, "100/99/98/99")])
    with pytest.raises(Invalid, match=r"straddles.*takes 1m bars"):
        client.push_bars(run, [bar(4, 100), bar(5.5, 100) | {"time_ms": START + 330_000}])
    assert (client.events(run), client.run(run).last_close) == (before, 102)
    assert (
        pushed.http.post(f"/v1/runs/{run}/bars", json=bar(4, 100) | {"time_ms": "2024-03-08T15:04:00Z"}).json()[
            "accepted"
        ]
        == 1
    )


def test_changing_one_exit_keeps_the_other_and_null_removes_it(pushed):
    client, run = pushed.client, pushed.direct()
    exits = {"stop_loss": {"type": "by", "value": 5}, "take_profit": {"type": "rr", "multiple": 2}}
    client.place_order(run, {"side": "buy", "qty": 1, **exits})
    client.push_bars(run, [bar(0, 100)])

    def after(change):
        assert client.change_exits(run, "lot_1", change).status == "changed"
        (lot,) = client.positions(run).positions
        return lot.stop, lot.target

    assert after({"stop_loss": {"type": "pct", "value": 2}}) == (98, 110)
    assert after({"take_profit": None}) == (98, None)
    with pytest.raises(NotFound, match="No lot 'lot_9'"):
        client.change_exits(run, "lot_9", {"stop_loss": None})


def test_a_cancelled_order_never_fills(pushed):
    client, run = pushed.client, pushed.direct()
    order = client.place_order(run, {"side": "buy", "qty": 1, "type": "limit", "limit": 90}).order_id
    assert client.cancel_order(run, order).status == "cancelled"
    client.push_bars(run, [bar(0, 80)])
    assert client.fills(run) == []
    with pytest.raises(NotFound, match="is resting"):
        client.cancel_order(run, order)


def test_a_refused_order_is_journalled_with_its_rationale(pushed):
    client, run = pushed.client, pushed.direct()
    client.place_order(run, {"side": "buy", "qty": 10})
    client.push_bars(run, [bar(0, 100)])
    client.place_order(run, {"side": "sell", "qty": 10})
    with pytest.raises(Invalid, match="pass through zero") as refusal:
        client.place_order(run, {"side": "sell", "qty": 10, "rationale": "again"})
    last = client.events(run)[-1]
    assert (refusal.value.code, last.kind, last["code"], last["rationale"]) == (
        "would_reverse",
        "rejection",
        "would_reverse",
        "again",
    )


def test_pausing_blocks_entries_while_exits_go_on(pushed):
    client, run = pushed.client, pushed.direct()
    client.place_order(run, {"side": "buy", "qty": 1, "stop_loss": {"type": "price", "value": 95}})
    client.push_bars(run, [bar(0, 100)])
    assert client.control(run, "pause").state == "paused"
    with pytest.raises(Invalid, match="paused"):
        client.place_order(run, {"side": "buy", "qty": 1})
    client.push_bars(run, [bar(1, 90)])
    assert [trade.exit_reason for trade in client.trades(run)] == ["stop"]
    client.control(run, "resume")
    assert client.place_order(run, {"side": "buy", "qty": 1}).resting


def test_a_halted_book_leads_with_why_and_resumes_from_a_new_peak(pushed):
    client, run = pushed.client, pushed.direct(guards={"max_drawdown_pct": 10})
    client.place_order(run, {"side": "buy", "qty": 100})
    client.push_bars(run, [bar(0, 100), bar(1, 89), bar(2, 88), bar(3, 50)])
    metrics = client.metrics(run)
    assert (metrics.halt.time_ms, metrics.halt.code, metrics.bars) == (START + MINUTE_MS, "max_drawdown_pct", 3)
    assert (client.run(run).state, client.trades(run)[0].exit_reason) == ("halted", "guard")
    assert client.equity(run)[-1].time_ms == START + 2 * MINUTE_MS
    client.control(run, "resume")
    assert client.events(run)[-1]["peak_equity"] == "8800"
    client.push_bars(run, [bar(4, 50)])
    assert (client.run(run).state, client.metrics(run).halted) == ("running", False)


def test_a_stopped_book_closes_at_the_last_close_and_keeps_its_journal(pushed):
    client, run = pushed.client, pushed.direct()
    client.place_order(run, {"side": "buy", "qty": 10})
    client.push_bars(run, [bar(0, "100/106/100/105")])
    client.control(run, "stop")
    pushed.restart()
    client = pushed.client
    assert (client.runs().runs, [book.state for book in client.runs(stopped=True).runs]) == ([], ["stopped"])
    assert [(trade.exit_reason, trade.pnl) for trade in client.trades(run)] == [("stopped", 50)]
    with pytest.raises(Conflict, match="stopped for good"):
        client.control(run, "resume")


def test_names_are_unique_for_each_agent(pushed):
    client = pushed.client
    assert [client.run(pushed.direct()).name for _ in range(2)] == ["BTC-USD direct", "BTC-USD direct 2"]
    with pytest.raises(Conflict, match="already has a book named"):
        pushed.direct(name="BTC-USD direct")
    assert pushed.direct(pushed.agent("claude"), name="BTC-USD direct")


def test_a_rules_book_records_what_fired_it_and_takes_no_orders(pushed):
    client = pushed.client
    strategy = crossing()
    strategy["rules"][0]["when"] = {"trigger": "ma.price_vs_ma", "period": 2, "ma_type": "sma", "edge": "crosses_above"}
    book = client.create_run({"mode": "rules", "strategy": strategy, "costs": FREE})
    assert book.warming == "0/2"
    client.push_bars(book.run_id, [bar(0, 104), bar(1, 102), bar(2, 106), bar(3, 107)])
    signal, order, fill = client.events(book.run_id, bars=False)[1:]
    assert (signal["values"], signal["reason"], order["rule"], fill["price"]) == (
        {"SMA(2)": 104},
        "broke out",
        "in",
        "107",
    )
    assert pushed.http.get(f"/v1/runs/{book.run_id}/strategy").json() == strategy
    with pytest.raises(Conflict, match="direct"):
        client.place_order(book.run_id, {"side": "buy", "qty": 1})


def test_a_book_and_a_backtest_of_the_same_bars_agree_in_every_figure(pushed):
    client = pushed.client
    bars = synthetic_bars("SPY", 5 * MINUTE_MS, START - 30 * DAY_MS, START)
    strategy = client.render_template("rsi_reversion", {"symbol": "SPY", "params": {"timeframe": "15m"}}).strategy
    run = client.create_run({"mode": "rules", "strategy": strategy, "bar_size": "5m"}).run_id
    sent = [bar_fields(each) for each in bars]
    for start in range(0, len(sent), 450):
        pushed.client.push_bars(run, sent[start : start + 450])
        pushed.restart()
    expected = backtest(strategy, bars)
    assert expected.metrics.trades > 5
    assert pushed.client.metrics(run) == expected.metrics
    assert pushed.client.trades(run) == expected.trades
    over_http = pushed.client.backtest({"strategy": strategy, "bars": sent})
    assert (over_http.metrics, over_http.trades, over_http.data.bar_size) == (expected.metrics, expected.trades, "5m")


def test_equity_is_windowed_and_thinned_without_losing_its_extremes(pushed):
    client, run = pushed.client, pushed.direct()
    client.place_order(run, {"side": "buy", "qty": 10})
    client.push_bars(run, [bar(minute, {77: 140, 201: 60}.get(minute, 100)) for minute in range(300)])
    thinned = client.equity(run, points=10)
    assert len(thinned) <= 10
    assert (min(each.equity for each in thinned), max(each.buy_and_hold for each in thinned)) == (9_600, 14_000)
    assert [each.time_ms for each in client.equity(run, from_ms=START + 298 * MINUTE_MS)] == [
        START + 298 * MINUTE_MS,
        START + 299 * MINUTE_MS,
    ]


def test_a_long_books_equity_comes_from_the_rollup(pushed):
    run = pushed.direct()
    pushed.client.push_bars(run, [bar(minute, 100 + minute) for minute in range(10_020)])
    points = pushed.client.equity(run, points=1_000)
    assert [each.time_ms for each in points] == list(range(START + 59 * MINUTE_MS, START + 10_020 * MINUTE_MS, HOUR_MS))
    assert points[-1].buy_and_hold == 100 * (100 + 10_019)


def test_a_played_book_carries_on_after_a_restart_and_says_when_it_ends(pushed):
    tape = [bar(minute, 99 + minute % 3) for minute in range(60)]
    run = pushed.client.create_run(
        {"mode": "rules", "strategy": crossing(), "play": {"bars": tape, "speed": 40}}
    ).run_id
    until(lambda: pushed.client.run(run).bars_seen)
    pushed.restart()
    until(lambda: pushed.client.events(run)[-1].kind == "feed")
    events = pushed.client.events(run)
    assert [event.time_ms for event in events if event.kind == "bar"] == [each["time_ms"] for each in tape]
    assert pushed.client.metrics(run).trades == 19
    with pytest.raises(Conflict, match="fed by play"):
        pushed.client.push_bars(run, [bar(61, 100)])


def test_a_failed_write_is_refused_and_leaves_the_book_as_it_was(pushed):
    client, run = pushed.client, pushed.direct()
    client.place_order(run, {"side": "buy", "qty": 10})
    with closing(sqlite3.connect(pushed.home / "journal.db", isolation_level=None)) as saboteur:
        saboteur.execute("CREATE TRIGGER full BEFORE INSERT ON checkpoints BEGIN SELECT RAISE(ABORT, 'disk full'); END")
        with pytest.raises(Unavailable, match=r"disk full.*Nothing was changed"):
            client.push_bars(run, [bar(0, 100)])
        assert (client.run(run).position, client.run(run).resting, client.run(run).last_seq) == (0, 1, 2)
        saboteur.execute("DROP TRIGGER full")
    client.push_bars(run, [bar(0, 100)])
    assert [(event.seq, event.kind) for event in client.events(run)][2:] == [(3, "bar"), (4, "fill")]


def test_a_newer_journal_is_refused_untouched(pushed):
    pushed.stop()
    path = pushed.home / "journal.db"
    with closing(sqlite3.connect(path)) as journal:
        journal.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(Conflict, match="newer sqtui"):
        pushed.start()
    assert path.read_bytes() == before


def test_a_book_that_has_played_out_is_flattened_at_its_last_close(pushed):
    tape = [bar(minute, price) for minute, price in enumerate([99, 101, 102, 105])]
    request = {"mode": "rules", "strategy": crossing(costs={"fee_bps": 100, "slippage_bps": 0})}
    run = pushed.client.create_run(request | {"play": {"bars": tape, "speed": 1_000}}).run_id
    until(lambda: pushed.client.run(run).ended)
    assert pushed.client.control(run, "flatten").status == "done"
    final = pushed.client.metrics(run).final_equity
    assert (pushed.client.run(run).position, final, pushed.client.equity(run)[-1].equity) == (
        0,
        Decimal("10009.3"),
        final,
    )


def test_a_flatten_is_pending_until_the_position_is_closed(pushed):
    run = pushed.direct()
    pushed.client.place_order(run, {"side": "buy", "qty": 1})
    pushed.client.push_bars(run, [bar(0, 100)])
    assert pushed.client.control(run, "flatten").status == "pending"


def test_bars_may_count_from_time_zero(pushed):
    run = pushed.direct()
    pushed.client.place_order(run, {"side": "buy", "qty": 1})
    pushed.client.push_bars(run, [bar(0, 100 + minute) | {"time_ms": minute * MINUTE_MS} for minute in range(3)])
    assert [(fill.time_ms, fill.price) for fill in pushed.client.fills(run)] == [(0, 100)]
    assert len(pushed.client.equity(run)) == 3

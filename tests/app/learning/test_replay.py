"""Replays: the agent drives the clock, and sees nothing ahead of it."""

import json
import re

import pytest

from sqengine import backtest
from sqengine.trading.views import bar_fields
from sqfeeds import read_bars
from sqfeeds.errors import Conflict, Invalid
from sqfeeds.synthetic import synthetic_bars
from sqfeeds.times import DAY_MS, HOUR_MS, MINUTE_MS, iso
from sqtui import Client
from sqtui.mcp import server  # noqa: F401, as it registers the tools
from sqtui.mcp.tool import TOOLS
from tests.app import breakout
from tests.app.desk import START, at, bar, crossing
from tests.app.markets import set_time, step

LONG_AGO = at("2021-11-22T00:00:00Z")  # a week with a holiday and a half day


def replay(client, symbol="BTC-USD", timeframe="1h", **terms):
    terms = terms if "bars" in terms else {"from": LONG_AGO, "to": LONG_AGO + 14 * DAY_MS} | terms
    request = {"mode": "direct", "symbol": symbol, "capital": 100_000, "timeframe": timeframe, "replay": terms}
    return client.create_run(request).run_id


@pytest.fixture(params=["synthetic", "real"])
def hours(request):
    if request.param == "real":
        return read_bars(request.getfixturevalue("shared") / "data" / "btcusdt_1h_2020_2023.csv")[1_500:2_000]
    return synthetic_bars("BTC-USD", HOUR_MS, LONG_AGO, LONG_AGO + 300 * HOUR_MS)


def test_the_same_decisions_get_the_fills_and_the_result_of_a_backtest(pushed, hours):
    agent = pushed.agent("claude")
    run = replay(agent, bars=[bar_fields(each) for each in hours])
    breakout.trade_to_the_end(agent, run)
    expected = backtest({"name": "Rules", **breakout.BOOK, "rules": breakout.RULES}, hours)
    fills = breakout.terms(event for event in expected.events if event.kind == "fill")
    assert breakout.terms(agent.events(run, kinds=["fill"])) == fills
    result = agent.finish(run)
    assert (len(fills) > 8, result.metrics, result.data.bars) == (True, expected.metrics, len(hours))
    assert [trade.pnl for trade in result.trades] == [trade.pnl for trade in expected.trades]


def test_a_count_stops_at_a_fill_and_a_restart_keeps_the_place(pushed):
    run = replay(pushed.client, timeframe="1m", bars=[bar(minute, 100 + minute) for minute in range(12)], warmup=2)
    assert [each.close for each in pushed.client.market_bars(run_id=run).bars] == [100, 101]
    pushed.client.place_order(run, {"side": "buy", "qty": 1, "type": "stop", "stop": 105})
    first = pushed.client.next(run, count=9)
    assert (first.stepped, first.bar.close, [event.kind for event in first.events]) == (4, 105, ["fill"])
    pushed.restart()
    retried = [pushed.client.once("mine").next(run, count=100) for _ in range(2)]
    assert (retried[0], retried[0].stepped, retried[0].bar.close) == (retried[1], 6, 111)
    assert [pushed.client.next(run).type for _ in range(2)] == ["end", "end"]


def test_a_stocks_step_is_a_whole_period_and_a_session_shares_one_cursor(pushed):
    agent = pushed.agent("claude")
    spy, coin = (replay(agent, symbol, session="both") for symbol in ("SPY", "ETH-USD"))
    stepped = agent.next(spy)
    minutes = synthetic_bars("SPY", MINUTE_MS, at("2021-11-22T14:30:00Z"), at("2021-11-22T15:30:00Z"))
    assert (iso(stepped.bar.time_ms), int(stepped.bar.high * 10**8)) == ("2021-11-22T14:30:00Z", minutes.high.max())
    # The coin's hour from 15:00 is still forming at 15:30.
    assert iso(stepped.others[coin].time_ms) == "2021-11-22T14:00:00Z"
    with pytest.raises(Conflict, match="has begun"):
        replay(agent, "QQQ", session="both")
    agent.finish(coin)
    assert [book.ended for book in agent.runs().runs] == [True, True]


def everything_told(served, key, run):
    """Return every read that an agent can make about a book, by every route and tool."""
    told, queries = {}, {"run_id": run, "timeframe": "1h", "expression": "ema(3)"}
    for template, methods in served.http.get("/openapi.json").json()["paths"].items():
        if "get" in methods and not re.search(
            "stream|status|demo|templates|llms|guide|schema|v1/triggers|sweeps", template
        ):
            names = {each["name"] for each in methods["get"].get("parameters", ()) if each["in"] == "query"}
            params = {name: value for name, value in (queries | {"after": 0}).items() if name in names}
            params |= {"timeframe": "all"} if "/journal/" in template and "timeframe" in params else {}
            path = template.format(run_id=run, order_id="ord_1")
            told[template] = served.http.get(path, params=params, headers={"authorization": f"Bearer {key}"}).text
    client = served.client_with(key)
    told["preview"] = client.preview_order(run, {"side": "buy", "qty": 1}).model_dump_json()
    for name, tool in TOOLS.items():
        fields = tool.arguments.model_fields
        if tool.effect == "reads" and (
            "run_id" in fields or name in ("get_portfolio", "get_journal_summary", "get_insights")
        ):
            arguments = {each: value for each, value in (queries | {"order_id": "ord_1"}).items() if each in fields}
            told[name] = json.dumps(tool.run(client, arguments if "run_id" in fields else {}))
    return told


def traded_a_while(agent, run):
    said = [agent.next(run, count=5)]
    agent.place_order(
        run, {"side": "buy", "size": {"type": "equity_pct", "value": 50}, "stop_loss": {"type": "atr", "multiple": 50}}
    )
    said += [agent.next(run, count=20) for _ in range(2)]
    agent.close_position(run, {"pct": 50})
    return [*said, agent.next(run), agent.briefing()]


def test_changing_every_bar_after_the_cursor_changes_no_reply(pushed):
    key = pushed.client.create_key("claude", "trade").key
    agent = pushed.client_with(key)
    run = replay(agent, warmup=30)
    traded_a_while(agent, run)
    before, cursor_ms = everything_told(pushed, key, run), agent.run(run).last_bar_ms
    with pushed.sandbox.database.transaction() as writer:
        changes = "open = open * 2, high = high * 3, low = low / 2, close = close * 2, volume = 1"
        assert writer.execute(f"UPDATE tapes SET {changes} WHERE time_ms > ?", (cursor_ms,)).rowcount > 300
    pushed.restart()
    assert (len(before) > 30, everything_told(pushed, key, run)) == (True, before)


def test_other_history_is_refused_until_the_replay_is_finished(pushed):
    agent = pushed.agent("claude")
    run = replay(agent)
    live = pushed.direct(agent, data_source="synthetic")
    peeks = [
        lambda: agent.market_bars("BTC-USD"),
        lambda: agent.market_bars(run_id=live),
        lambda: agent.indicator("ema(5)", "BTC-USD"),
        lambda: agent.backtest({"strategy": crossing(timeframe="1h"), "days": 2}),
        lambda: agent.backtest_history({"strategy": crossing(timeframe="1h"), "days": 2, "data_source": "synthetic"}),
        lambda: agent.start_sweep({"strategy": "ema_cross", "symbol": "BTC-USD", "days": 2, "vary": {"fast": "5,6"}}),
        lambda: replay(agent),
    ]
    for peek in peeks:
        with pytest.raises(Conflict, match=f"replay {run} is open"):
            peek()
    assert agent.market_bars("ETH-USD").bars and pushed.agent("other").market_bars("BTC-USD").bars
    agent.finish(run)
    assert peeks[0]().bars


@pytest.mark.parametrize("symbol", ["ETH-USD", "NVDA"])
def test_a_blind_replay_tells_its_agent_no_real_symbol_date_or_price(pushed, symbol):
    key = pushed.client.create_key("claude", "trade").key
    agent, window = pushed.client_with(key), {"from": LONG_AGO, "to": LONG_AGO + 14 * DAY_MS, "warmup": 30}
    request = {"mode": "direct", "symbol": symbol, "capital": 100_000, "timeframe": "1h", "agent": "claude"}
    blind, plain = (
        pushed.client.create_run(request | terms).run_id
        for terms in ({"replay": window | {"blind": True}}, {"replay": window, "agent": "other"})
    )
    said = [each.model_dump_json() for each in traded_a_while(agent, blind)]
    text = " ".join([*said, *everything_told(pushed, key, blind).values()])
    traded_a_while(pushed.agent("other"), plain)
    real = pushed.client.market_bars(run_id=plain, timeframe="1h").bars
    numbers = {float(each) for each in re.findall(r"\d+(?:\.\d+)?", text)}
    assert (symbol[:3] in text, "2021-" in text) == (False, False)
    assert not [each for each in numbers if LONG_AGO - 60 * DAY_MS < each < LONG_AGO + 60 * DAY_MS]
    prices = {float(price) for each in real for price in (each.open, each.close, each.volume) if price % 1}
    assert len(numbers & prices) <= 3 < len(prices) / 10  # the disguise is random, so a few may coincide
    with pytest.raises(Conflict, match="any symbol"):
        agent.market_bars("SPY")
    shown = agent.market_bars(run_id=blind, timeframe="1h").bars
    moves = [[float(each.close / bars[0].close) for each in bars] for bars in (shown, real)]
    assert moves[0] == pytest.approx(moves[1], rel=1e-6)
    assert (agent.run(blind).replay.truth, pushed.client.run(blind).replay.truth[: len(symbol)]) == (None, symbol)
    assert f"It was {symbol} from 2021-11-22" in agent.finish(blind).data.notes[0]


def test_on_a_live_book_next_waits_and_misses_no_bar(live):
    run = live.direct(symbol="SPY")
    waiting = live.client.next(run, wait_seconds=0)
    assert (waiting.type, waiting.next_open_ms) == ("waiting", START)
    live.client.place_order(run, {"side": "buy", "qty": 1})
    step(live, run, 2)
    late = live.client.next(run, after_seq=waiting.last_seq)
    assert (late.bar.open, [event.kind for event in late.events]) == (101, ["order", "fill"])
    set_time(live, 3)
    assert live.client.next(run, after_seq=late.last_seq).bar.open == 102


def test_a_session_is_run_from_the_shell(pushed, command, tmp_path):
    file = tmp_path / "bars.csv"
    file.write_text(
        "time,open,high,low,close\n"
        + "".join(f"2024-01-01 0{hour}:00,{hour + 5},20,1,{hour + 6}\n" for hour in range(6))
    )
    keys = {name: pushed.client.create_key(name, "trade").key for name in ("one", "two")}

    def bot(key, *words):
        return json.loads(command("bot", *words, "--json", "--url", pushed.url, "--key", key))

    started = bot(
        pushed.key,
        "session",
        "start",
        "--symbols",
        "BTC-USD",
        "--bars",
        file,
        "--warmup",
        2,
        "--identities",
        "one,two",
        "--run",
        "jan",
    )
    assert [book["as"] for book in started["books"]] == ["one", "two"]
    assert [each["c"] for each in bot(keys["one"], "bars", "BTC-USD")] == [6, 7]
    assert bot(keys["one"], "next", "BTC-USD", "--run", "jan")["c"] == 8
    bot(keys["one"], "buy", "10", "BTC-USD")
    assert "bought 10 at 8.00" in bot(keys["one"], "next", "BTC-USD", "--count", 9)["events"][0]["text"]
    assert [bot(key, "session", "status")[0]["barsSeen"] for key in keys.values()] == [2, 0]
    assert bot(keys["one"], "session", "finish")[0]["metrics"]["open_lots"] == 1
    assert bot(keys["one"], "next", "BTC-USD", "--run", "jan")["type"] == "end"
    assert "too early" in command("leaderboard", "--window", "jan", "--url", pushed.url, "--key", pushed.key)


def test_a_blind_book_is_not_named_while_another_of_its_session_is_open(pushed):
    agent = pushed.agent("claude")
    one, other = (replay(agent, symbol, blind=True, session="both") for symbol in ("BTC-USD", "ETH-USD"))
    agent.control(one, "stop")
    assert [agent.run(one).replay.truth, agent.runs(stopped=True).runs[0].replay.truth] == [None, None]
    agent.finish(other)
    assert "BTC-USD from 2021-11-22" in agent.finish(one).data.notes[0]


@pytest.mark.parametrize("warmups", [(0, 3), (3, 0)])
def test_no_warm_up_reaches_past_its_sessions_cursor(pushed, warmups):
    agent, bars = pushed.agent("claude"), [bar(60 * hour, 100) for hour in range(9)]
    run = replay(agent, bars=bars, session="both", warmup=warmups[0])
    with pytest.raises(Invalid, match="same `from`"):
        replay(agent, "ETH-USD", bars=bars, session="both", warmup=warmups[1])
    assert (agent.market_bars(run_id=run).timeframe, len(agent.market_bars(run_id=run).bars)) == ("1h", warmups[0])


def test_a_loop_that_runs_past_the_end_trades_nothing_else_and_can_still_finish(pushed, command):
    key = pushed.client.create_key("claude", "trade").key
    agent = Client(pushed.url, key)

    def bot(*words, **expected):
        return json.loads(command("bot", *words, "--json", "--url", pushed.url, "--key", key, **expected))

    replay(agent, bars=[bar(0, 100), bar(60, 101)])
    assert bot("account")["equity"] == 100_000
    bot("buy", 1, "BTC-USD")
    assert re.search(r"^fill +bought 1 at", command("bot", "next", "BTC-USD", "--url", pushed.url, "--key", key), re.M)
    assert [bot("next", "BTC-USD")["type"] for _ in range(3)] == ["bar", "end", "end"]
    assert "replay is over" in bot("buy", 1, "BTC-USD", expect=1)["error"]
    with pytest.raises(Conflict, match="replay is over"):
        agent.send_signal({"symbol": "BTC-USD", "side": "long", "stop_loss": 90})
    assert bot("session", "finish")[0]["data"]["bars"] == 2
    pushed.restart()
    assert [run.replay.finished for run in pushed.client.runs().runs] == [True]


def test_an_order_that_waits_expires_in_the_replays_time_or_ends_with_it(pushed):
    agent = pushed.agent("claude")
    run = pushed.direct(agent, approval=True, replay={"bars": [bar(60 * hour, 100) for hour in range(9)]})
    early = agent.place_order(run, {"side": "buy", "qty": 1})
    agent.next(run, count=2)
    late = agent.place_order(run, {"side": "buy", "qty": 1})
    agent.finish(run)
    assert [agent.order(run, each.order_id).status for each in (early, late)] == ["expired", "cancelled"]

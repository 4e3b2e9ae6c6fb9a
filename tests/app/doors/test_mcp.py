"""The MCP tools, through the official SDK's own client."""

import json
from contextlib import asynccontextmanager

import httpx2
import jsonschema
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from sqfeeds.clock import FileClock
from sqfeeds.times import MINUTE_MS
from sqtui import Client
from sqtui.mcp import server as _server  # noqa: F401, as it registers the tools
from sqtui.mcp.tool import TOOLS
from tests.app.desk import START, bar, crossing
from tests.app.screen import workstation
from tests.feeds.listening import until

pytestmark = pytest.mark.anyio

PUBLISHED = {
    *("list_triggers", "get_schema", "validate_strategy", "render_strategy_english", "backtest_strategy"),
    *("create_run", "start_run", "stop_run", "get_portfolio", "get_positions", "get_metrics", "place_order"),
    *("cancel_order", "get_market_bars"),
}


class Agent:
    def __init__(self, session, tools):
        self.session, self.schemas, self.called = session, {tool.name: tool.input_schema for tool in tools}, set()

    async def __call__(self, tool, /, **arguments):
        jsonschema.validate(arguments, self.schemas[tool])
        result = await self.session.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        assert len(result.content[0].text) < 30_000
        self.called.add(tool)
        return result.structured_content

    async def refusal(self, tool, /, **arguments):
        result = await self.session.call_tool(tool, arguments)
        assert result.is_error, (tool, result.content)
        return result.structured_content


@asynccontextmanager
async def agent_on(server):
    async with mcp.Client(server) as session:
        yield Agent(session, (await session.list_tools()).tools)


def from_settings(sqtui, *options):
    """`env -i` takes away even the few variables that the SDK passes on."""
    (server,) = json.loads(sqtui("mcp", "config", *options).stdout)["mcpServers"].values()
    settings = [f"{name}={value}" for name, value in server["env"].items()]
    return mcp.StdioServerParameters(command="env", args=["-i", *settings, server["command"], *server["args"]])


@asynccontextmanager
async def over_http(served, key):
    async with (
        httpx2.AsyncClient(headers={"authorization": f"Bearer {key}"}, trust_env=False, verify=False) as http,
        agent_on(streamable_http_client(f"{served.url}/mcp", http_client=http)) as agent,
    ):
        yield agent


async def test_every_tool_works_from_the_printed_settings_and_the_book_trades_on(sqtui, tmp_path, monkeypatch):
    clock = FileClock(tmp_path / "clock")
    clock.set(START)
    monkeypatch.setenv("SQTUI_CLOCK_FILE", str(tmp_path / "clock"))
    made_up = {"data_source": "synthetic"}
    async with agent_on(from_settings(sqtui, "claude")) as agent:
        assert "never fills at once" in agent.session.instructions
        assert (await agent("get_briefing"))["account"]["name"] == "claude"
        assert len((await agent("list_triggers"))["triggers"]) == 23
        assert len((await agent("list_templates"))["templates"]) == 20
        described = await agent("get_schema")
        for example in described["examples"]:
            assert (await agent("validate_strategy", strategy=example))["runnable"]
        strategy = (await agent("render_template", template_id="ema_cross", params={"fast": 9}))["strategy"]
        assert "EMA(9)" in (await agent("render_strategy_english", strategy=strategy))["english"]
        assert (await agent("backtest_strategy", strategy=strategy, days=10, **made_up))["data"]["bars"] == 240
        rules = (await agent("create_run", mode="rules", strategy=strategy, **made_up))["run_id"]
        assert (await agent("start_run", run_id=rules))["state"] == "running"
        await agent("stop_run", run_id=rules)

        book = {
            "run_id": (await agent("create_run", mode="direct", symbol="BTC-USD", capital=1e6, **made_up))["run_id"]
        }
        assert len((await agent("get_market_bars", **book, timeframe="1h", count=5))["bars"]) == 5
        assert 0 < (await agent("evaluate_indicator", **book, expression="rsi(14)"))["value"] < 100
        order = {**book, "side": "buy", "qty": 1, "stop_loss": {"type": "pct", "value": 20}, "rationale": "a new high"}
        assert (await agent("place_order", **order, dry_run=True))["opens"] == "1"
        placed, again = [await agent("place_order", **order, idempotency_key="first") for _ in range(2)]
        bid = await agent("place_order", **book, side="buy", qty=1, type="limit", limit=1)
        await agent("cancel_order", **book, order_id=bid["order_id"])
        clock.set(START + MINUTE_MS)
        assert (await agent("get_order", **book, order_id=placed["order_id"], wait_seconds=30))["status"] == "filled"
        await agent("modify_position", **book, take_profit={"type": "rr", "multiple": 2})
        (lot,) = (await agent("get_positions", **book))["positions"]
        assert (placed, lot["qty"], {"stop", "target"} <= lot.keys()) == (again, "1", True)
        assert (await agent("get_metrics", **book))["open_lots"] == 1
        assert "bought 1 at" in (await agent("get_events", **book, kinds=["fill"]))["events"][0]["text"]
        assert (await agent("get_portfolio"))["account"]["practice"]["books"] == 1
        await agent("close_position", **book, pct=25)
        await agent("write_note", text="Wait for the retest.", kind="thesis")
        assert "Wait for the retest." in (await agent("get_journal_summary"))["summary"]
        assert (await agent("get_insights"))["insights"] == []
        window = {"days": 1, "warmup": 5, "blind": True}
        past = await agent(
            "create_run", mode="direct", symbol="SPY", capital=1, timeframe="1h", replay=window, **made_up
        )
        assert (await agent("next_bar", run_id=past["run_id"], count=99))["stepped"] < 9
        assert "SPY" in (await agent("next_bar", run_id=past["run_id"]))["replay"]["truth"]
        result = await agent("finish_replay", run_id=past["run_id"])
        assert (result["metrics"]["final_equity"], "It was SPY" in result["data"]["notes"][0]) == ("1", True)
        assert agent.called == agent.schemas.keys() > PUBLISHED
    with Client.local() as client:
        clock.set(START + 3 * MINUTE_MS)
        until(lambda: client.run(book["run_id"]).bars_seen == 3)
        async with workstation(client) as screen:
            await screen.shows("claude", "long 0.75", "“a new high”")


async def test_over_http_a_key_can_do_no_more_than_on_the_routes(pushed):
    theirs = pushed.direct(pushed.agent("rival"))
    pushed.client.place_order(theirs, {"side": "buy", "qty": 1})
    pushed.client.push_bars(theirs, [bar(0, 100)])
    pushed.client.control(theirs, "pause")
    pushed.client.set_policy("claude", {"symbols": ["SPY"]})
    before = pushed.client.events()
    needs = {
        "place_order": {"side": "buy", "qty": 1},
        "cancel_order": {"order_id": "ord_1"},
        "get_order": {"order_id": "ord_1"},
        "modify_position": {"stop_loss": None},
        "evaluate_indicator": {"expression": "sma(2)"},
        "write_note": {"text": "mine"},
    }
    on_a_book = {
        name: {"run_id": theirs, **needs.get(name, {})}
        for name, tool in TOOLS.items()
        if "run_id" in tool.arguments.model_fields
    }
    async with over_http(pushed, pushed.client.create_key("claude", "trade").key) as agent:
        assert {(await agent.refusal(name, **arguments))["code"] for name, arguments in on_a_book.items()} == {
            "unknown_run"
        }
        assert theirs not in json.dumps([await agent("get_portfolio"), await agent("get_briefing")])
        assert (await agent.refusal("create_run", mode="rules", strategy=crossing()))["code"] == "policy"
        misspelt = await agent.refusal(
            "place_order", run_id=theirs, side="buy", qty=1, stop_los={"type": "pct", "value": 1}
        )
        assert "stop_loss" in misspelt["error"]
    async with over_http(pushed, pushed.client.create_key("watcher", "read").key) as agent:
        writes = {name: arguments for name, arguments in on_a_book.items() if TOOLS[name].effect != "reads"}
        writes["create_run"] = {"mode": "rules", "strategy": crossing()}
        assert {(await agent.refusal(name, **arguments))["code"] for name, arguments in writes.items()} == {
            "read_only_key"
        }
    assert (len(on_a_book), pushed.client.events()) == (15, before)
    assert pushed.http.post("/mcp", json={}, headers={"authorization": ""}).status_code == 401


async def test_a_private_sandbox_leaves_the_home_folder_alone(sqtui, tmp_path):
    async with agent_on(from_settings(sqtui, "claude", "--private")) as agent:
        assert (await agent("create_run", mode="direct", symbol="SPY", capital=1_000))["source"] == "synthetic"
        assert (await agent.refusal("create_run", mode="direct", symbol="SPY", capital=1, data_source="alpaca"))[
            "code"
        ] == "no_feeds"
    assert not list((tmp_path / "home").glob("*"))

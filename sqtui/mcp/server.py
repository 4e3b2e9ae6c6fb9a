"""The tools on the official SDK. Its lower layer is used, as the upper would drop an unknown argument unseen."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from sqengine.version import __version__
from sqfeeds.errors import NotFound, Refusal
from sqtui.client import Client
from sqtui.mcp import authoring, books, memory, orders  # noqa: F401, as importing registers their tools
from sqtui.mcp.tool import TOOLS

Context = ServerRequestContext[Any, Any]

INSTRUCTIONS = """\
A paper-trading sandbox: simulated money on real prices. A person watches your books and reads your reasons.

Each time you wake, call get_briefing (or get_portfolio, if that is missing), then get_journal_summary and \
get_insights. Leave yourself a note with write_note.

To decide for yourself: create_run with mode "direct", a symbol and capital; read get_market_bars and \
evaluate_indicator; then place_order with a stop_loss and a rationale. An order never fills at once. It rests, and \
first meets the next one-minute bar that opens after it, so its outcome comes one to two minutes later, or after a \
closed market opens. get_order can wait for it. Do not send it again because it has not filled yet.

If an order is pending_approval, the operator must agree first; a veto's reason comes in your briefing.

To practise on the past: create_run with `replay`, then next_bar is the clock. Read only through that run_id, \
until finish_replay.

To have rules trade while you are away: list_templates and render_template, or list_triggers and get_schema; then \
validate_strategy and backtest_strategy; show your human the English; then create_run with mode "rules".

Fees and slippage always go against you. Treat results as luck while `confidence` is insufficient_history. An error \
says how to put it right. Pass an idempotency_key on any call that you might repeat."""

_MOST_CALLS_AT_ONCE = 64


def make_server(client_for: Callable[[Any], Client]) -> Server[Any]:
    """`client_for` is given the HTTP request, if there is one. It is asked each time, as a sandbox may have moved."""
    # Threads of their own: over HTTP each call waits for a route of the same server, which needs one of the usual.
    limiter = anyio.CapacityLimiter(_MOST_CALLS_AT_ONCE)

    def offered(context: Context) -> list[types.Tool]:
        is_sqtui = True
        with suppress(Refusal), client_for(context.request) as client:  # the first call will explain
            is_sqtui = client.is_sqtui
        return [
            types.Tool(
                name=name,
                description=tool.description,
                input_schema=tool.schema(),
                annotations=types.ToolAnnotations(
                    read_only_hint=tool.effect == "reads", destructive_hint=tool.effect == "ends"
                ),
            )
            for name, tool in TOOLS.items()
            if is_sqtui or tool.is_hosted
        ]

    def answer(context: Context, params: types.CallToolRequestParams) -> dict[str, Any]:
        if params.name not in TOOLS:
            raise NotFound(f"There is no tool {params.name[:60]!r}. Use one of: {', '.join(TOOLS)}.", "unknown_tool")
        with client_for(context.request) as client:
            return TOOLS[params.name].run(client, params.arguments or {})

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await anyio.to_thread.run_sync(offered, context, limiter=limiter))

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await anyio.to_thread.run_sync(answer, context, params, limiter=limiter, abandon_on_cancel=True)
        except Refusal as refusal:
            return _result({"error": refusal.message, "code": refusal.code}, is_error=True)
        return _result(result, is_error=False)

    return Server(
        "sqtui", version=__version__, instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )


def serve_stdio(connect: Callable[[], Client]) -> None:
    async def serve() -> None:
        server = make_server(lambda _: connect())
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(serve)


def _result(content: dict[str, Any], *, is_error: bool) -> types.CallToolResult:
    text = types.TextContent(type="text", text=json.dumps(content, separators=(",", ":"), ensure_ascii=False))
    return types.CallToolResult(content=[text], structured_content=content, is_error=is_error)

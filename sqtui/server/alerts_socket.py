"""Every book's events over a WebSocket."""

import asyncio
import json
from contextlib import aclosing, suppress
from fnmatch import fnmatchcase
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic_core import to_json

from sqengine.sandbox import Sandbox
from sqengine.wire.words import is_alert
from sqfeeds.errors import Refusal, Unauthorized
from sqtui.server.journal import Cursor, Names, split_names
from sqtui.server.routing import bearer
from sqtui.server.tails import Tail, admit, all_books, pages

router = APIRouter()

_EXECUTION = ("order", "fill", "cancel", "rejection", "approval", "triggered", "exits")
_KEY_SECONDS = 10
_POLICY_VIOLATION = 1008


@router.websocket("/alerts/ws")
async def stream_alerts_on_a_socket(
    socket: WebSocket, after: Cursor = None, books: Names = "", kinds: Names = "", channels: Names = ""
) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            tail = all_books(
                socket.app.state.sandbox, bearer(socket) or await _first_message(socket), after, books, kinds
            )
            await admit(socket.app, tail)
            await socket.send_json({"kind": "ready", "after": tail.after})
            await _until_hung_up(socket, asyncio.create_task(_send_events(socket, tail, split_names(channels))))
        except Refusal as refusal:
            await socket.send_json({"error": refusal.message, "code": refusal.code})
            await socket.close(_POLICY_VIOLATION)


async def _first_message(socket: WebSocket) -> str:
    """A browser cannot set a header, so the key may come as text, or in a JSON object under any name."""
    try:
        text = (await asyncio.wait_for(socket.receive(), _KEY_SECONDS)).get("text") or ""
    except TimeoutError:
        raise Unauthorized('Send the key in a header, or at once as {"key": "…"}.', "missing_key") from None
    with suppress(ValueError, RecursionError, AttributeError):
        text = next((each for each in json.loads(text).values() if "sq_k_" in str(each)), "")
    return str(text).removeprefix("Bearer ").strip()


async def _send_events(socket: WebSocket, tail: Tail, channels: list[str]) -> None:
    async with aclosing(pages(socket.app, tail)) as coming:
        async for events in coming:
            for event in events:
                channel = _channel(socket.app.state.sandbox, event)
                if not channels or any(fnmatchcase(channel, wanted) for wanted in channels):
                    await socket.send_text(to_json(event | {"channel": channel}).decode())


def _channel(sandbox: Sandbox, event: dict[str, Any]) -> str:
    manifest = sandbox.shelf.manifests.get(event["run_id"])
    topic = "alert" if is_alert(event) else "execution" if event["kind"] in _EXECUTION else "journal"
    return f"agent.{topic}.{manifest.agent if manifest else ''}"


async def _until_hung_up(socket: WebSocket, sending: asyncio.Task[None]) -> None:
    async def listen() -> None:
        while (await socket.receive())["type"] != "websocket.disconnect":
            pass

    done, waiting = await asyncio.wait([sending, asyncio.create_task(listen())], return_when=asyncio.FIRST_COMPLETED)
    for task in waiting:
        task.cancel()
    for task in done:
        task.result()

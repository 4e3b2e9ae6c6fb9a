"""Routes that stream journals. They read the disk at each reader's own pace, so a slow one holds nothing up."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, suppress
from fnmatch import fnmatchcase
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, FastAPI, Header, Request, WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool
from pydantic_core import to_json
from sse_starlette import EventSourceResponse

from sqengine.journal.reading import Page
from sqengine.sandbox import Sandbox
from sqengine.sandbox.access import Caller
from sqengine.wire.words import LAST, is_alert
from sqfeeds.errors import Refusal, Unauthorized
from sqtui.server.journal import Cursor, Names, split_names
from sqtui.server.routing import KeyedRoute, TheSandbox, bearer

router = APIRouter(prefix="/v1", route_class=KeyedRoute, tags=["journal"])
socket_router = APIRouter()

ResumeCursor = Annotated[int | None, Header(ge=0, le=LAST)]
Events = list[dict[str, Any]]

_EXECUTION = ("order", "fill", "cancel", "rejection", "approval", "triggered", "exits")
_PAGE = 1_000
_PING_SECONDS = 5
_KEY_SECONDS = 10
_POLICY_VIOLATION = 1008


class _Tail(NamedTuple):
    caller: Caller
    read: Callable[[Page], Events]  # it checks the key each time, so that a revoked one is cut off
    cursor: str
    after: int
    run_ids: list[str]
    kinds: list[str]


@router.get("/runs/{run_id}/stream", response_class=EventSourceResponse)
async def stream_run(
    request: Request, run_id: str, after_seq: Cursor = None, last_event_id: ResumeCursor = None
) -> EventSourceResponse:
    """One book's events over SSE, from its first or after a `seq`."""
    return await _over_sse(request.app, one_book(request, run_id, last_event_id or after_seq or 0))


@router.get("/alerts/stream", response_class=EventSourceResponse)
async def stream_alerts(
    request: Request,
    sandbox: TheSandbox,
    after: Cursor = None,
    books: Names = "",
    kinds: Names = "",
    last_event_id: ResumeCursor = None,
) -> EventSourceResponse:
    """Every visible book's events over SSE, from now or after an `id`. /v1/alerts/ws is the same as a WebSocket."""
    after = after if last_event_id is None else last_event_id
    return await _over_sse(request.app, _all_books(sandbox, bearer(request), after, books, kinds))


@socket_router.websocket("/alerts/ws")
async def stream_alerts_on_a_socket(
    socket: WebSocket, after: Cursor = None, books: Names = "", kinds: Names = "", channels: Names = ""
) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            tail = _all_books(
                socket.app.state.sandbox, bearer(socket) or await _first_message(socket), after, books, kinds
            )
            await _admit(socket.app, tail)
            await socket.send_json({"kind": "ready", "after": tail.after})
            await _until_hung_up(socket, asyncio.create_task(_send_events(socket, tail, split_names(channels))))
        except Refusal as refusal:
            await socket.send_json({"error": refusal.message, "code": refusal.code})
            await socket.close(_POLICY_VIOLATION)


def end_streams(app: FastAPI) -> None:
    """Let every open stream finish, since the server waits for its replies before it stops."""
    while app.state.streams:
        app.state.streams.pop().set()


def one_book(request: Request, run_id: str, after_seq: int) -> _Tail:
    sandbox: Sandbox = request.app.state.sandbox

    def read(page: Page) -> Events:
        return sandbox.records.events(sandbox.keys.identify(bearer(request)), run_id, page)

    return _Tail(request.state.caller, read, "seq", after_seq, [run_id], [])


def _all_books(sandbox: Sandbox, token: str | None, after: int | None, books: str, kinds: str) -> _Tail:
    def read(page: Page) -> Events:
        return sandbox.records.all_events(sandbox.keys.identify(token), split_names(books), page)

    start = sandbox.shelf.reader.newest_id() if after is None else after
    return _Tail(sandbox.keys.identify(token), read, "id", start, split_names(books), split_names(kinds))


async def pages(app: FastAPI, tail: _Tail) -> AsyncGenerator[Events, None]:
    sandbox: Sandbox = app.state.sandbox
    loop, committed, position = asyncio.get_running_loop(), asyncio.Event(), tail.after

    def read_on(position: int) -> tuple[Events, int]:
        newest = sandbox.shelf.reader.newest_id() if tail.cursor == "id" else 0
        events = tail.read(Page(position, None, _PAGE, tail.kinds))
        position = events[-1][tail.cursor] if events else position
        # Events that this reader does not want are passed over once, not again at every commit.
        return events, position if len(events) == _PAGE else max(position, newest)

    def wake(changed: set[str]) -> None:
        if not tail.run_ids or changed.intersection(tail.run_ids):
            loop.call_soon_threadsafe(committed.set)

    app.state.streams.add(committed)
    sandbox.shelf.on_commit.add(wake)
    try:
        with app.state.limits.streaming(tail.caller):
            while committed in app.state.streams:
                committed.clear()
                events, position = await run_in_threadpool(read_on, position)
                if events:
                    yield events
                if len(events) < _PAGE:
                    await committed.wait()
    finally:
        sandbox.shelf.on_commit.discard(wake)
        app.state.streams.discard(committed)


async def _admit(app: FastAPI, tail: _Tail) -> None:
    """Refuse an unknown book or one stream too many now, while that can still be said with a status."""
    await run_in_threadpool(tail.read, Page(after=LAST))
    app.state.limits.check_room_for_stream(tail.caller)


async def _over_sse(app: FastAPI, tail: _Tail) -> EventSourceResponse:
    await _admit(app, tail)

    async def frames() -> AsyncIterator[bytes]:
        try:
            async with aclosing(pages(app, tail)) as coming:
                async for events in coming:
                    yield b"".join(b"id: %d\ndata: %s\n\n" % (event[tail.cursor], to_json(event)) for event in events)
        except Refusal as refusal:
            yield b": %s\n\n" % to_json(refusal.message)

    return EventSourceResponse(frames(), ping=_PING_SECONDS, sep="\n")


async def _first_message(socket: WebSocket) -> str:
    """A browser cannot set a header, so the key may come as text, or in a JSON object under any name."""
    try:
        text = (await asyncio.wait_for(socket.receive(), _KEY_SECONDS)).get("text") or ""
    except TimeoutError:
        raise Unauthorized('Send the key in a header, or at once as {"key": "…"}.', "missing_key") from None
    with suppress(ValueError, RecursionError, AttributeError):
        text = next((each for each in json.loads(text).values() if "sq_k_" in str(each)), "")
    return str(text).removeprefix("Bearer ").strip()


async def _send_events(socket: WebSocket, tail: _Tail, channels: list[str]) -> None:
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

"""Routes that stream journals over SSE."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, FastAPI, Header, Request
from pydantic_core import to_json
from sse_starlette import EventSourceResponse

from sqengine.wire.words import LAST
from sqfeeds.errors import Refusal
from sqtui.server.journal import Cursor, Names
from sqtui.server.routing import KeyedRoute, TheSandbox, bearer
from sqtui.server.tails import Tail, admit, all_books, one_book, pages

router = APIRouter(prefix="/v1", route_class=KeyedRoute, tags=["journal"])

ResumeCursor = Annotated[int | None, Header(ge=0, le=LAST)]

_PING_SECONDS = 5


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
    return await _over_sse(request.app, all_books(sandbox, bearer(request), after, books, kinds))


async def _over_sse(app: FastAPI, tail: Tail) -> EventSourceResponse:
    await admit(app, tail)

    async def frames() -> AsyncIterator[bytes]:
        try:
            async with aclosing(pages(app, tail)) as coming:
                async for events in coming:
                    yield b"".join(b"id: %d\ndata: %s\n\n" % (event[tail.cursor], to_json(event)) for event in events)
        except Refusal as refusal:
            yield b": %s\n\n" % to_json(refusal.message)

    return EventSourceResponse(frames(), ping=_PING_SECONDS, sep="\n")

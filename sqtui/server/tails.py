"""Following journals. Each reader reads the disk at its own pace, so a slow one holds nothing up."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from typing import Any, NamedTuple

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool

from sqengine.journal.reading import Page
from sqengine.sandbox import Sandbox
from sqengine.sandbox.access import Caller
from sqengine.wire.words import LAST
from sqtui.server.journal import split_names
from sqtui.server.routing import bearer

Events = list[dict[str, Any]]

_PAGE = 1_000


class Tail(NamedTuple):
    caller: Caller
    read: Callable[[Page], Events]  # it checks the key each time, so that a revoked one is cut off
    cursor: str
    after: int
    run_ids: list[str]
    kinds: list[str]


def end_streams(app: FastAPI) -> None:
    """Let every open stream finish, since the server waits for its replies before it stops."""
    while app.state.streams:
        app.state.streams.pop().set()


def one_book(request: Request, run_id: str, after_seq: int) -> Tail:
    sandbox: Sandbox = request.app.state.sandbox

    def read(page: Page) -> Events:
        return sandbox.records.events(sandbox.keys.identify(bearer(request)), run_id, page)

    return Tail(request.state.caller, read, "seq", after_seq, [run_id], [])


def all_books(sandbox: Sandbox, token: str | None, after: int | None, books: str, kinds: str) -> Tail:
    def read(page: Page) -> Events:
        return sandbox.records.all_events(sandbox.keys.identify(token), split_names(books), page)

    start = sandbox.shelf.reader.newest_id() if after is None else after
    return Tail(sandbox.keys.identify(token), read, "id", start, split_names(books), split_names(kinds))


async def pages(app: FastAPI, tail: Tail) -> AsyncGenerator[Events, None]:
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


async def admit(app: FastAPI, tail: Tail) -> None:
    """Refuse an unknown book or one stream too many now, while that can still be said with a status."""
    await run_in_threadpool(tail.read, Page(after=LAST))
    app.state.limits.check_room_for_stream(tail.caller)

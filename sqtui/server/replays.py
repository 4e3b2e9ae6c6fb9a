"""Routes that wait for a book's next bar, or in a replay bring it."""

import asyncio
from contextlib import aclosing, suppress

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from sqengine.sandbox.access import visible_book
from sqengine.wire import replies
from sqengine.wire.requests import NextRequest
from sqengine.wire.research import Report
from sqfeeds.times import size_ms
from sqtui.server.routing import KeyedRoute, TheCaller, TheSandbox
from sqtui.server.tails import one_book, pages

router = APIRouter(prefix="/v1/runs", route_class=KeyedRoute, tags=["replay"])

_MOST_EVENTS = 200


@router.post("/{run_id}/next")
async def get_next_bar(
    http: Request, sandbox: TheSandbox, caller: TheCaller, run_id: str, request: NextRequest | None = None
) -> replies.Step:
    """In a replay it moves the clock on. On any other book it waits a while for a bar."""
    request = request or NextRequest()
    caller.must_trade()
    if not visible_book(sandbox.shelf, caller, run_id).replay:
        return await _awaited_bar(http, sandbox, caller, run_id, request)
    step = await run_in_threadpool(sandbox.replays.step, caller, run_id, request.count)
    if step.bar:
        http.app.state.limits.earn(caller)
    return step


@router.post("/{run_id}/finish")
def finish_replay(sandbox: TheSandbox, caller: TheCaller, run_id: str) -> replies.Backtest:
    return sandbox.replays.finish(caller, run_id)


@router.get("/{run_id}/report")
def get_report(sandbox: TheSandbox, caller: TheCaller, run_id: str) -> Report:
    """Any book's result so far, with its equity by the day and the hashes of its strategy, bars and costs."""
    return sandbox.records.report(caller, run_id)


async def _awaited_bar(
    http: Request, sandbox: TheSandbox, caller: TheCaller, run_id: str, request: NextRequest
) -> replies.Step:
    """It holds no thread while it waits. Of several bars that have come since `after_seq`, it gives the newest."""
    run = await run_in_threadpool(sandbox.records.run, caller, run_id)
    after, heard = run.last_seq if request.after_seq is None else request.after_seq, list[replies.Event]()
    is_over = run.ended or run.state == "stopped"
    if after < run.last_seq or not is_over:
        with suppress(TimeoutError):
            async with (
                asyncio.timeout(max(request.wait_seconds, 0.2)),
                aclosing(pages(http.app, one_book(http, run_id, after))) as coming,
            ):
                async for events in coming:
                    heard += (replies.Event(**event) for event in events)
                    if (is_over or any(each.kind == "bar" for each in heard)) and heard[-1].seq >= run.last_seq:
                        break
    bar = next((replies.Bar.model_validate(dict(each)) for each in reversed(heard) if each.kind == "bar"), None)
    if bar:
        sandbox.attention.note_bars(caller, run.symbol, run.bar_size, 1, bar.time_ms + size_ms(run.bar_size))
    return replies.Step(
        type="bar" if bar else "end" if is_over else "waiting",
        bar=bar and replies.Bar(**{name: getattr(bar, name) for name in replies.Bar.model_fields}),
        events=[each for each in heard if each.kind != "bar"][-_MOST_EVENTS:],
        last_seq=heard[-1].seq if heard else after,
        next_open_ms=None if bar else run.next_bar_ms,
    )

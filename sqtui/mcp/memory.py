"""Tools for replaying the past, and for an agent's own record."""

from typing import Any

from sqengine.wire.memory_requests import NoteRequest, RecordQuery, Whose
from sqengine.wire.requests import NextRequest
from sqfeeds.times import iso
from sqtui.client import Client
from sqtui.mcp.authoring import outline
from sqtui.mcp.books import Command, told
from sqtui.mcp.tool import OnRun, Result, Retriable, compact, tool
from sqtui.recollection import summary_markdown

_MOST_EVENTS = 40


class Next(NextRequest, OnRun, Retriable):
    pass


class NewNote(NoteRequest, Retriable):
    pass


@tool(Next, "writes", is_hosted=False)
def next_bar(client: Client, run_id: str, idempotency_key: str | None = None, **options: Any) -> Result:
    """In a replay, move the clock on and return the new bar with what it filled. On a live book, wait for one.

    At a replay's end, `type` is end, with the result.
    """
    step = client.once(idempotency_key).next(run_id, **options)
    result = {name: value for name, value in compact(step).items() if value not in ({}, [])}
    result |= {"time": iso(step.bar.time_ms)} if step.bar else {}
    result |= {"events": list(map(told, step.events[-_MOST_EVENTS:]))} if step.events else {}
    return result | (
        {"metrics": client.metrics(run_id), "replay": client.run(run_id).replay} if step.type == "end" else {}
    )


@tool(Command, "ends", is_hosted=False)
def finish_replay(client: Client, run_id: str, idempotency_key: str | None = None) -> Result:
    """End a replay and its session where they stand, and return the result. History can then be read again."""
    return outline(client.once(idempotency_key).finish(run_id))


@tool(RecordQuery, is_hosted=False)
def get_journal_summary(client: Client, **filters: Any) -> Result:
    """Read your own record before you decide: results by setup, worst and best trades, open risk, and your notes."""
    return {"summary": summary_markdown(client.summary(**filters))}


@tool(Whose, is_hosted=False)
def get_insights(client: Client, **whose: Any) -> Result:
    """Hear the coach on your habits: size after losses, frequency, hours, fading setups, stacked bets and streaks."""
    return client.insights(**whose)


@tool(NewNote, "writes", is_hosted=False)
def write_note(client: Client, idempotency_key: str | None = None, **note: Any) -> Result:
    """Leave a thesis, a review or a note for your later self. The latest come with your journal summary."""
    return {"id": client.once(idempotency_key).write_note(note).id}

"""Reading a request's body: bounded, and as strict JSON."""

from collections.abc import AsyncGenerator
from typing import Any, get_args

from fastapi import Request
from pydantic import BaseModel
from starlette.types import Receive, Scope

from sqengine.strategy.json_text import MAX_STRATEGY_MB, parse_json
from sqfeeds.errors import Invalid
from sqtui.server.failures import Refused

MAX_BODY_MB = MAX_STRATEGY_MB
MAX_BARS_BODY_MB = 256


class JsonRequest(Request):
    """Refuses what the standard library would let by: NaN, half a surrogate pair, and bottomless nesting."""

    def __init__(self, scope: Scope, receive: Receive, *, takes_bars: bool = False) -> None:
        super().__init__(scope, receive)
        self._takes_bars = takes_bars

    async def stream(self) -> AsyncGenerator[bytes, None]:
        # FastAPI's own limit would answer in plain text, without our error's shape or its way out.
        self._check_size(int(self.headers.get("content-length", 0)))
        received = 0
        async for chunk in super().stream():
            received += len(chunk)
            self._check_size(received)
            yield chunk

    async def json(self) -> Any:
        try:
            return parse_json(await self.body(), "The body")
        except Invalid as refusal:
            raise Refused(400, refusal) from None

    def _check_size(self, size: int) -> None:
        if self._takes_bars:
            most, message = MAX_BARS_BODY_MB, "A body with bars is at most {} MB. Send fewer at once."
        else:
            most, message = MAX_BODY_MB, "This request's body is at most {} MB. Check what you are sending."
        if size > most * 2**20:
            raise Refused(413, Invalid(message.format(most), "too_large"))


def holds_bars(annotation: Any) -> bool:
    """Say whether a body of this type has a field of bars anywhere in it."""
    seen, waiting = set(), [annotation]
    while waiting:
        kind = waiting.pop()
        waiting += get_args(kind)
        if isinstance(kind, type) and issubclass(kind, BaseModel) and kind not in seen:
            if "bars" in kind.model_fields:
                return True
            seen.add(kind)
            waiting += (field.annotation for field in kind.model_fields.values())
    return False

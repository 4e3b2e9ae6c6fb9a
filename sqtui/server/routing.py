"""What every route shares: a key and its rate checked before any body is read."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.requests import HTTPConnection
from fastapi.routing import APIRoute

from sqengine.sandbox import Sandbox
from sqengine.sandbox.access import Caller
from sqfeeds.errors import Unauthorized
from sqtui.server import retries
from sqtui.server.bodies import JsonRequest, holds_bars

# The tag of a POST that changes nothing.
ONLY_READS = "changes nothing"
SIGNALS = "signals"

_MOST_BYTES_ON_LOOP = 2**18

Handler = Callable[[Request], Awaitable[Response]]


class OpenRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        takes_bars = any(holds_bars(body.field_info.annotation) for body in self.dependant.body_params)

        async def handle_bars(request: Request) -> Response:
            # FastAPI validates on the event loop, where a long list of bars would hold up every other request.
            is_long = len(await request.body()) > _MOST_BYTES_ON_LOOP
            return await (run_in_threadpool(asyncio.run, handle(request)) if is_long else handle(request))

        async def admit_and_handle(request: Request) -> Response:
            # Every body is JSON, though `curl -d` says otherwise.
            headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
            request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
            request = JsonRequest(request.scope, request.receive, takes_bars=takes_bars)
            return await self.admit(request, handle_bars if takes_bars else handle)

        return admit_and_handle

    async def admit(self, request: Request, handle: Handler) -> Response:
        return await handle(request)


class KeyedRoute(OpenRoute):
    async def admit(self, request: Request, handle: Handler) -> Response:
        caller = request.state.caller = identify(request)
        only_reads = request.method == "GET" or ONLY_READS in self.tags
        request.app.state.limits.spend(caller, "reads" if only_reads else SIGNALS if SIGNALS in self.tags else "writes")
        if request.method == "GET" or retries.HEADER not in request.headers:
            return await handle(request)
        known: retries.Retries = request.app.state.retries
        return await known.once(request, caller, handle)


def bearer(connection: HTTPConnection) -> str | None:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def identify(connection: HTTPConnection) -> Caller:
    sandbox: Sandbox = connection.app.state.sandbox
    return sandbox.keys.identify(bearer(connection))


async def _sandbox(request: Request) -> Any:
    return request.app.state.sandbox


async def _caller(request: Request) -> Any:
    return request.state.caller


def _caller_if_any(request: Request) -> Caller | None:
    with suppress(Unauthorized):
        return identify(request)
    return None


AnyCaller = Annotated[Caller | None, Depends(_caller_if_any)]
TheSandbox = Annotated[Sandbox, Depends(_sandbox)]
TheCaller = Annotated[Caller, Depends(_caller)]

"""MCP over streamable HTTP. The SDK takes half a second to load, so that waits for the first caller."""

import asyncio
from typing import TYPE_CHECKING

from fastapi import Request
from starlette.types import Message, Receive, Scope, Send

from sqtui.client import Client
from sqtui.server.bodies import MAX_BODY_MB, JsonRequest
from sqtui.server.routing import bearer, identify

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager


class McpDoor:
    def __init__(self) -> None:
        self._manager: asyncio.Future[StreamableHTTPSessionManager] | None = None
        self._running: asyncio.Task[None] | None = None  # it is cancelled as the server's loop ends

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = JsonRequest(scope, receive)
        identify(request)
        # Read here, since the SDK's refusal of a long one names no limit.
        unread: list[Message] = [{"type": "http.request", "body": await request.body()}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        if self._manager is None:
            self._manager = asyncio.get_running_loop().create_future()
            self._running = asyncio.create_task(_run(self._manager))
        await (await asyncio.shield(self._manager)).handle_request(scope, receive_again, send)


async def _run(ready: "asyncio.Future[StreamableHTTPSessionManager]") -> None:
    manager = await asyncio.to_thread(_manager)
    async with manager.run():
        ready.set_result(manager)
        await asyncio.Event().wait()


def _manager() -> "StreamableHTTPSessionManager":
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    from sqtui.mcp.server import make_server

    # Host and Origin have been checked already, by the doorkeeper.
    return StreamableHTTPSessionManager(
        make_server(_callers_client), json_response=True, stateless=True, max_request_body_size=MAX_BODY_MB * 2**20
    )


def _callers_client(request: Request) -> Client:
    """Tools come back in through the front door with the caller's own key, so that every check applies to them."""
    host, port = request.scope["server"]
    return Client(
        f"http://{f'[{host}]' if ':' in host else host}:{port}", bearer(request), allow_plain_http=True, is_sqtui=True
    )

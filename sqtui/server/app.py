"""The routes, put together."""

from collections.abc import Collection
from functools import partial

from fastapi import FastAPI
from starlette.routing import Route

from sqengine.sandbox import Sandbox
from sqengine.version import __version__
from sqtui.demo.timekeeper import Timekeeper
from sqtui.server import (
    agents,
    alerts_socket,
    books,
    demo,
    discovery,
    journal,
    memory,
    operations,
    oversight,
    replays,
    showcase,
    strategies,
    streams,
    sweeps,
)
from sqtui.server.doorkeeper import Doorkeeper
from sqtui.server.failures import answer_failures
from sqtui.server.limits import Limits
from sqtui.server.mcp_door import McpDoor
from sqtui.server.retries import Retries


def make_app(
    sandbox: Sandbox, host: str, allowed_hosts: Collection[str] = (), timekeeper: Timekeeper | None = None
) -> FastAPI:
    # The documentation pages are off because they load scripts from the internet.
    app = FastAPI(title="sqtui sandbox", version=__version__, docs_url=None, redoc_url=None)
    app.state.sandbox = sandbox
    app.state.streams = set()
    app.state.limits, app.state.retries = Limits(), Retries(sandbox.database)
    app.add_middleware(Doorkeeper, listening_on=host, allowed_hosts=allowed_hosts)
    answer_failures(app)
    keyed = [
        replays.router,
        oversight.router,
        books.router,
        books.overview_router,
        journal.router,
        streams.router,
        agents.router,
        strategies.router,
        sweeps.router,
        operations.router,
    ]
    keyless = [strategies.open_router, operations.open_router, showcase.router, discovery.router]
    # Not `include_router`, which builds every route again and matches each request twice.
    app.router.routes += [route for each in (*keyed, *keyless) for route in each.routes]
    for prefix in ("/v1", "/api/v1"):
        app.include_router(memory.router, prefix=prefix, include_in_schema=prefix == "/v1")
        app.include_router(alerts_socket.router, prefix=prefix)
    app.router.routes.append(Route("/mcp", McpDoor(), methods=["POST"]))
    app.openapi = partial(discovery.describe, app, keyless)  # type: ignore[method-assign]
    if timekeeper:
        app.include_router(demo.router_for(timekeeper))
    return app

"""The sandbox as a process: it takes the home folder, listens, and says where."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import uvicorn
from fastapi import FastAPI

from sqengine.kernel import jit
from sqengine.sandbox import Sandbox
from sqengine.version import __version__
from sqfeeds.errors import Conflict
from sqtui.demo.timekeeper import Timekeeper
from sqtui.home import Address, Home
from sqtui.server.app import make_app
from sqtui.server.limits import make_room_for_streams
from sqtui.server.tails import end_streams
from sqtui.settings import Settings

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    home: Home | None = None

    async def on_tick(self, counter: int) -> bool:
        return bool(self.home and self.home.has_lost_lock()) or await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        end_streams(cast(FastAPI, self.config.app))
        await super().shutdown(sockets)


def listen(host: str, port: int, *, or_any_port: bool) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        if or_any_port and port:
            return listen(host, 0, or_any_port=False)
        raise Conflict(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --host or --port.",
            "cannot_listen",
        ) from None
    # Accepted sockets inherit this. Without it, each reply waits some 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def make_server(sandbox: Sandbox, host: str, allowed_hosts: str = "", timekeeper: Timekeeper | None = None) -> _Server:
    app = make_app(sandbox, host, allowed_hosts.split(","), timekeeper)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="websockets-sansio",
        ws_max_size=65_536,
        timeout_graceful_shutdown=3,
        timeout_keep_alive=60,
    )
    return _Server(config)


@contextmanager
def serving_in_thread(sandbox: Sandbox, timekeeper: Timekeeper | None = None) -> Iterator[str]:
    """Serve a sandbox on a free loopback port beside the caller's own work, and yield its URL."""
    with listen("127.0.0.1", 0, or_any_port=False) as listener:
        server = make_server(sandbox, "127.0.0.1", timekeeper=timekeeper)
        url = url_of(listener)
        thread = threading.Thread(target=server.run, args=[[listener]], name="server", daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def serve(
    sandbox: Sandbox, home: Home, listener: socket.socket, host: str, settings: Settings, timekeeper: Timekeeper | None
) -> None:
    """Answer requests until told to stop."""
    # uvicorn raises the signal again once it has shut down, and this lets the journal close in order.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    make_room_for_streams()
    jit.never_wait_for_the_compiler(sandbox.research.compile_kernel)
    server = make_server(sandbox, host, settings.allowed_hosts, timekeeper)
    server.home = home
    home.publish(Address(url=url_of(listener), pid=os.getpid(), version=__version__))
    log.info("The sandbox for %s is listening at %s", home.folder, url_of(listener))
    server.run([listener])
    if home.has_lost_lock():
        message = "sandbox.lock was removed, so a second sandbox could have started. This one stopped; start it again."
        raise Conflict(message, "lock_lost")

"""Keeping out web pages: a browser names the site that it thinks it is calling, and the page that asked."""

import ipaddress
import re
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from sqfeeds.errors import Forbidden
from sqtui.server.failures import failure_response

_LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})


class Doorkeeper:
    def __init__(self, app: ASGIApp, listening_on: str, allowed_hosts: Collection[str]) -> None:
        self._app = app
        self._names = _LOOPBACK_NAMES | {name.strip().lower() for name in (listening_on, *allowed_hosts)} - {""}
        # DNS rebinding needs a name, so a sandbox on every interface may be called by any bare address.
        self._takes_any_address = listening_on in ("0.0.0.0", "::")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope))
        await (failure_response(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Forbidden | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = re.sub(r":\d*$", "", host).removeprefix("[").removesuffix("]")
        if name not in self._names and not (self._takes_any_address and _is_address(name)):
            message = f"This sandbox is not {name[:100]!r}. If it is, add that name to SQTUI_ALLOWED_HOSTS."
            return Forbidden(message, "bad_host")
        is_foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        if is_foreign or _is_embedded_elsewhere(headers):
            return Forbidden("This sandbox takes no requests from other sites' pages.", "bad_origin")
        return None


def _is_embedded_elsewhere(headers: Headers) -> bool:
    """A page's images, scripts and frames are fetched with no Origin. A link that a person follows is let in."""
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and headers.get("sec-fetch-dest") != "document"


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True

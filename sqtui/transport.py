"""HTTP to a sandbox, with every failure turned into a refusal that says what to do."""

import ipaddress
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx
from httpx_sse import EventSource
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_json

from sqengine.strategy.findings import InvalidForm
from sqengine.wire import replies
from sqfeeds.errors import Invalid, Refusal, Unavailable
from sqtui.statuses import REFUSALS

_CONNECT_SECONDS = 5
# The server pings more often than this, so a longer silence means that the link is dead.
_STREAM_TIMEOUT = httpx.Timeout(20, connect=_CONNECT_SECONDS)
_RETRY_SECONDS = (0.1, 1, 3)
_LONGEST_RETRY_AFTER = 30


class Call(NamedTuple):
    """Whatever changes anything has a `token`, so every call is safe to make again."""

    method: str
    path: Sequence[str]  # under /v1
    query: Mapping[str, Any] = {}
    body: Mapping[str, Any] | None = None
    token: str | None = None  # its Idempotency-Key
    seconds: float = 120


class Transport:
    def __init__(self, url: str, key: str | None, *, allow_plain_http: bool) -> None:
        base = _parse_url(url)
        nearby = _is_loopback(base.host)
        key = (key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise Invalid("The key holds a character that no key has. Copy it again.", "bad_key")
        if key and base.scheme == "http" and not nearby and not allow_plain_http:
            raise Invalid(
                f"A key sent to {base.host} over plain HTTP can be read on the way. Use https, or --allow-plain-http.",
                "plain_http",
            )
        self.url = str(base).rstrip("/")
        self._http = httpx.Client(
            base_url=base,
            headers={"authorization": f"Bearer {key}"} if key else {},
            limits=httpx.Limits(max_keepalive_connections=20),  # and no cap on the rest, as each stream holds one
            trust_env=not nearby,  # a proxy must never see a local key
            verify=base.scheme == "https",  # loading certificates is most of a short command's time
        )

    def close(self) -> None:
        self._http.close()

    def send(self, call: Call) -> bytes:
        """Wait out a rate limit, and try again if the link breaks midway. A sandbox that is down fails at once."""
        request = self._request(call)
        pauses, may_have_acted = iter(_RETRY_SECONDS), False
        with self.explained():
            while True:
                pause = next(pauses, None)
                try:
                    reply = self._http.send(request)
                except (httpx.NetworkError, httpx.RemoteProtocolError) as error:
                    may_have_acted |= bool(call.token) and not isinstance(error, httpx.ConnectError)
                    if pause is None or (isinstance(error, httpx.ConnectError) and not may_have_acted):
                        raise
                else:
                    if (
                        reply.status_code != httpx.codes.TOO_MANY_REQUESTS
                        or pause is None
                        or _asked_wait(reply) > _LONGEST_RETRY_AFTER
                    ):
                        self._check(reply)
                        return reply.content
                    pause = max(pause, _asked_wait(reply))
                time.sleep(pause)

    def frames(self, path: Sequence[str], query: Mapping[str, Any]) -> Iterator[str]:
        with self.explained(), self._http.stream("GET", _path(path), params=query, timeout=_STREAM_TIMEOUT) as reply:
            self._check(reply)
            yield from (message.data for message in EventSource(reply).iter_sse() if message.data)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise Unavailable(
                f"No answer from {self.url} ({cause}). Check that it is running.", "unreachable"
            ) from None
        except ValidationError:
            raise Unavailable(f"{self.url} sent a reply that is not a sandbox's. Check the URL.", "bad_reply") from None

    def _request(self, call: Call) -> httpx.Request:
        headers = {} if call.body is None else {"content-type": "application/json"}
        try:
            return self._http.build_request(
                call.method,
                _path(call.path),
                params={name: value for name, value in call.query.items() if value is not None},
                content=None if call.body is None else to_json(call.body),
                headers=headers | ({"idempotency-key": quote(call.token, safe=":/")} if call.token else {}),
                timeout=httpx.Timeout(call.seconds, connect=_CONNECT_SECONDS),
            )
        except (UnicodeError, PydanticSerializationError, httpx.InvalidURL) as error:
            message = f"This cannot be sent ({error}). Use UTF-8 text, and only what JSON can hold."
            raise Invalid(message, "bad_value") from None

    def _check(self, reply: httpx.Response) -> None:
        if reply.is_success:
            return
        kind = REFUSALS.get(reply.status_code, Unavailable if reply.is_server_error else Refusal)
        try:
            failure = replies.Failure.model_validate_json(reply.read())
        except ValidationError:
            said = f": {reply.text[:300]}" if "json" in reply.headers.get("content-type", "") else ". Check the URL."
            raise kind(f"{self.url} answered HTTP {reply.status_code}{said}", "bad_reply") from None
        raise InvalidForm(failure.findings) if failure.findings else kind(failure.error, failure.code)


def _asked_wait(reply: httpx.Response) -> int:
    seconds = reply.headers.get("retry-after", "").strip()
    return int(seconds[:9]) if seconds.isdecimal() else 0


def _path(parts: Sequence[str]) -> str:
    if not all(parts):
        raise Invalid("An id or a name is empty. Give one.", "bad_value")
    return "/v1/" + "/".join(quote(part, safe="").replace(".", "%2E") for part in parts)


def _parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65_535:
        raise Invalid(f"{text[:100]!r} is not a sandbox's URL. Write it like http://127.0.0.1:8790.", "bad_url")
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

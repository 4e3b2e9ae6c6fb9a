"""Bearer keys. Only a hash of each is kept, except the local operator's, which has a file of its own."""

import hashlib
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sqengine.journal.answers import answered
from sqengine.journal.database import Database
from sqengine.private_files import OPERATOR_KEY_FILE, write_private
from sqengine.sandbox.access import OPERATOR, Caller
from sqengine.sandbox.policies import Policies
from sqengine.wire import replies
from sqengine.wire.requests import KeyRequest
from sqengine.wire.words import Scope
from sqfeeds.clock import Clock
from sqfeeds.errors import Conflict, NotFound, Unauthorized


class _Key(NamedTuple):
    id: str
    name: str
    scope: Scope
    secret_sha256: str
    created_ms: int
    revoked: bool

    def info(self) -> replies.KeyInfo:
        return replies.KeyInfo(
            id=self.id, name=self.name, scope=self.scope, created_ms=self.created_ms, revoked=self.revoked
        )


class Keys:
    def __init__(self, database: Database, home: Path, clock: Clock, policies: Policies) -> None:
        self.last_call_ms: dict[str, int] = {}
        self._policies = policies
        self._database = database
        self._clock = clock
        self._keys = {row[0]: _Key(*row) for row in database.query("SELECT * FROM keys ORDER BY created_ms")}
        path = home / OPERATOR_KEY_FILE
        local = self._find(path.read_text(errors="replace").strip()) if path.exists() else None
        if local is None:
            made = self.create(OPERATOR, KeyRequest(name=OPERATOR.name, scope=OPERATOR.scope))
            write_private(path, made.key + "\n")
        self._local_id = local.id if local else made.id

    def identify(self, token: str | None) -> Caller:
        if not token:
            message = "Send a key as `Authorization: Bearer KEY`. The operator makes one with `sqtui keys create NAME`."
            raise Unauthorized(message, "missing_key")
        key = self._find(token)
        if key is None:
            raise Unauthorized(
                "This key is unknown here, or has been revoked. Ask the operator for another.", "bad_key"
            )
        self.last_call_ms[key.name] = self._clock.now_ms()
        return Caller(key.name, key.scope, key.id)

    def create(self, caller: Caller, request: KeyRequest) -> replies.NewKey:
        caller.must_operate("make keys")
        if request.name == OPERATOR.name and request.scope != OPERATOR.scope:
            raise Conflict("The name operator owns the operator's own books. Choose another.", "reserved_name")
        secret = f"sq_s_{secrets.token_hex(24)}"
        key = _Key(
            f"sq_k_{secrets.token_hex(6)}", request.name, request.scope, _hash(secret), self._clock.now_ms(), False
        )
        if key.scope == "trade":
            self._policies.enrol(key.name)
        # Only a hash of the secret is ever stored, so a retry after a restart cannot be given it.
        answered(Conflict(f"That made the key {key.id}, whose secret is not kept. Revoke it and make another.", "made"))
        self._store([key])
        return replies.NewKey(key=f"{key.id}.{secret}", **dict(key.info()))

    def list(self, caller: Caller) -> replies.Keys:
        caller.must_operate("list keys")
        return replies.Keys(keys=[key.info() for key in tuple(self._keys.values())])

    def revoke(self, caller: Caller, id_or_name: str) -> replies.Keys:
        """Revoke one key by its id, or every key of a name."""
        caller.must_operate("revoke keys")
        named = [key for key in tuple(self._keys.values()) if id_or_name in (key.id, key.name) and not key.revoked]
        if not named:
            # The argument is not echoed, since it may be a whole key pasted by mistake.
            raise NotFound("No key in use has that id or name. `sqtui keys list` shows them.", "unknown_key")
        revoked = [key._replace(revoked=True) for key in named if key.id != self._local_id]
        if not revoked:
            message = f"This is the workstation's own key. To replace it, delete {OPERATOR_KEY_FILE} and restart."
            raise Conflict(message, "local_operator_key")
        self._store(revoked)
        return replies.Keys(keys=[key.info() for key in revoked])

    def _find(self, token: str) -> _Key | None:
        name, _, secret = token.partition(".")
        key = self._keys.get(name)
        return key if key and not key.revoked and secrets.compare_digest(key.secret_sha256, _hash(secret)) else None

    def _store(self, keys: Sequence[_Key]) -> None:
        with self._database.transaction() as writer:
            writer.executemany("INSERT OR REPLACE INTO keys VALUES (?, ?, ?, ?, ?, ?)", keys)
        self._keys.update((key.id, key) for key in keys)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()

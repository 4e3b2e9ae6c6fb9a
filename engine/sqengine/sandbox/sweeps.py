"""Sweeps that are running or have lately ended. They are kept in memory only, since any can be run again."""

import logging
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from sqengine.research.sweep import Progress
from sqengine.sandbox.access import Caller
from sqengine.wire.research import Sweep
from sqfeeds.errors import Conflict, NotFound, Refusal

MAX_RUNNING = 4  # for each caller
MOST_KEPT = 20

_log = logging.getLogger(__name__)

Work = Callable[[Progress, threading.Event], Sweep]


@dataclass
class _Entry:
    owner: str
    sweep: Sweep
    cancel: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)

    def note(self, sweep: Sweep) -> None:
        self.sweep = sweep.model_copy(update={"sweep_id": self.sweep.sweep_id})


class Sweeps:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[str, _Entry] = {}

    def start(self, caller: Caller, sweep: Sweep, work: Work) -> Sweep:
        sweep.sweep_id = f"sw_{secrets.token_hex(6)}"
        entry = _Entry(caller.name, sweep)
        with self._lock:
            running = [
                name for name, each in self._entries.items() if each.owner == caller.name and not each.ended.is_set()
            ]
            if len(running) >= MAX_RUNNING:
                message = f"You have {MAX_RUNNING} sweeps running. Wait for one, or cancel one of {', '.join(running)}."
                raise Conflict(message, "too_many_sweeps")
            for name in [name for name, each in self._entries.items() if each.ended.is_set()][:-MOST_KEPT]:
                del self._entries[name]
            self._entries[sweep.sweep_id] = entry
        threading.Thread(target=_carry_out, args=(entry, work), name="sweep", daemon=True).start()
        return sweep

    def read(self, caller: Caller, sweep_id: str) -> Sweep:
        return self._entry(caller, sweep_id).sweep

    def cancel(self, caller: Caller, sweep_id: str) -> Sweep:
        """It may still be `running` in the reply, if it is waiting for a vendor."""
        entry = self._entry(caller, sweep_id)
        if entry.owner != caller.name:
            caller.must_operate("cancel another's sweep")
        entry.cancel.set()
        entry.ended.wait(1)
        return entry.sweep

    def cancel_all(self) -> None:
        with self._lock:
            for entry in self._entries.values():
                entry.cancel.set()

    def _entry(self, caller: Caller, sweep_id: str) -> _Entry:
        entry = self._entries.get(sweep_id)
        if entry is None or not (caller.sees_all or entry.owner == caller.name):
            message = (
                f"There is no sweep {sweep_id[:60]!r}. The last {MOST_KEPT} are kept until a restart. Run it again."
            )
            raise NotFound(message, "unknown_sweep")
        return entry


def _carry_out(entry: _Entry, work: Work) -> None:
    try:
        entry.note(work(entry.note, entry.cancel))
    except Exception as error:
        if not isinstance(error, Refusal):
            _log.exception("A sweep failed")
        cause = error.message if isinstance(error, Refusal) else "The sandbox hit a fault of its own. See its log."
        entry.note(entry.sweep.model_copy(update={"state": "failed", "note": cause}))
    finally:
        entry.ended.set()

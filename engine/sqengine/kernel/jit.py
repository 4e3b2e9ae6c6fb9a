"""Run the kernel's one source either as plain Python or compiled by numba."""

import hashlib
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

from platformdirs import user_cache_path

from sqengine.kernel import prefetching
from sqfeeds.errors import Invalid

P = ParamSpec("P")
R = TypeVar("R")

COMPILING = "Compiling the kernel for large work. This takes up to a minute, once."

# Each is about the number of bars that plain Python runs in the time that the step would take.
_BARS_A_CALL = 20
_BARS_WORTH_LOADING = 15_000
_BARS_WORTH_COMPILING = 400_000

# Reference counting took most of the account loop's time, and code that allocates nothing needs none.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_log = logging.getLogger(__name__)
_unregistered: list[tuple[Callable[..., Any], Callable[..., Any]]] = []
_build_lock = threading.Lock()


def compilable(function: Callable[P, R]) -> Callable[P, R]:
    """Let compiled passes call this function, which stays plain Python for everyone else."""
    return compiled_as(function)(function)


def compiled_as(stand_in: Callable[P, R]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Like `compilable`, but compiled code calls the stand-in, which must give the same results."""

    def register(function: Callable[P, R]) -> Callable[P, R]:
        _unregistered.append((function, stand_in))
        return function

    return register


class Pass(Generic[P, R]):
    """A loop over a block of bars, entered from Python and compiled on its first compiled use."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function
        self._native: Callable[P, R] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if not _choice.compiled:
            return self._function(*args, **kwargs)
        if self._native is None:
            self._native = _build(self._function)
        return self._native(*args, **kwargs)


@dataclass
class _Choice:
    """How this process runs the kernel."""

    compiled: bool = False
    forced: bool = False
    bars: int = 0
    next_look: int = _BARS_WORTH_LOADING
    compile_elsewhere: Callable[[], object] | None = None


_choice = _Choice()


def expect_bars(count: int) -> None:
    """Announce work, and switch this process to the compiled kernel once that saves time."""
    if _choice.forced:
        return
    setting = os.environ.get("SQTUI_KERNEL") or "auto"
    if setting not in ("auto", "compiled", "python"):
        raise Invalid(f"SQTUI_KERNEL is {setting!r}. Set it to auto, compiled or python.", "bad_setting")
    _choice.bars += count + _BARS_A_CALL
    if setting != "auto":
        _choice.compiled = setting == "compiled"
    elif not _choice.compiled and _choice.bars >= _choice.next_look:
        _choice.next_look = _choice.bars + _BARS_WORTH_LOADING
        worth_compiling = _choice.bars >= _BARS_WORTH_COMPILING
        _choice.compiled = is_cached() or (worth_compiling and _choice.compile_elsewhere is None)
        if worth_compiling and not _choice.compiled and _choice.compile_elsewhere:
            _choice.compile_elsewhere()


def plan_for(count: int) -> None:
    """Choose now for work that will be announced piece by piece."""
    before = _choice.bars
    expect_bars(count)
    _choice.bars = before


def would_compile(count: int) -> bool:
    return count >= _BARS_WORTH_COMPILING and not is_cached()


def never_wait_for_the_compiler(compile_elsewhere: Callable[[], object]) -> None:
    """For a process that must keep answering: it calls this instead, and switches once the result is on disk."""
    _choice.compile_elsewhere = compile_elsewhere


@contextmanager
def running(*, compiled: bool) -> Iterator[None]:
    """Run the kernel one way for a while, whatever the size of the work."""
    before = _choice.compiled, _choice.forced
    _choice.compiled, _choice.forced = compiled, True
    try:
        yield
    finally:
        _choice.compiled, _choice.forced = before


def is_cached() -> bool:
    """Say whether the account loop, which is nearly all of the compile time, is already on disk."""
    return any(_cache_folder().glob("*/loop.*.nbc"))


@cache
def _cache_folder() -> Path:
    # numba would miss an edit to a callee in another file, so the folder is named for all the sources. It is also
    # named for what numba itself goes by, so that a file in it is never one that numba would compile again.
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    numba = find_spec("numba")
    stamped = [*sources, *([Path(numba.origin)] if numba and numba.origin else [])]
    stamps = repr([sys.version, *((str(path), path.stat().st_mtime_ns) for path in stamped)])
    digest = hashlib.sha256(b"".join([stamps.encode(), *(path.read_bytes() for path in sources)]))
    return user_cache_path("sqtui") / "kernel" / digest.hexdigest()[:16]


def _build(function: Callable[P, R]) -> Callable[P, R]:
    import numba
    from numba.extending import overload

    with _build_lock:
        while _unregistered:
            original, source = _unregistered.pop()
            # Inlined, since a real call copies every table that it takes.
            overload(original, jit_options=_OPTIONS | {"forceinline": True}, strict=False)(_always(source))
        prefetching.register()
        if function.__module__.endswith(".loop") and not is_cached():
            _log.warning(COMPILING)
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_cache_folder())
        try:
            native: Callable[P, R] = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
        finally:
            numba.config.CACHE_DIR = theirs
    return native


def _always(source: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *_: source

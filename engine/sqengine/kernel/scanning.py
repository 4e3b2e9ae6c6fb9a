"""Looking ahead for the next bar on which anything could happen.

Compiled, it takes a stride of bars at a time with no early exit, so that the compiler can vectorise it.
"""

from types import SimpleNamespace
from typing import cast

from sqengine.kernel.codes import NEVER
from sqengine.kernel.gate import follows_break, passes_gate
from sqengine.kernel.jit import compilable, compiled_as
from sqengine.kernel.prefetching import prefetch
from sqengine.kernel.state import Gate, Tape

_STRIDE = 16
_LOOK_AHEAD = 256
_BARS_A_CACHE_LINE = 8


@compilable
def _fetch_ahead(tape: Tape, index: int) -> None:
    """A long run's bars are not in the processor's cache, and waiting for them took half of the loop's time."""
    for ahead in range(index + _LOOK_AHEAD, index + _LOOK_AHEAD + _STRIDE, _BARS_A_CACHE_LINE):
        prefetch(tape.time_ms, ahead)
        prefetch(tape.open, ahead)
        prefetch(tape.high, ahead)
        prefetch(tape.low, ahead)
        prefetch(tape.close, ahead)
        prefetch(tape.volume, ahead)
        prefetch(tape.equity, ahead)


def _in_strides(gate: Gate, tape: Tape, index: int, end: int) -> int:
    while index < end and index + _STRIDE <= len(tape.time_ms):
        _fetch_ahead(tape, index)
        offset = _first_to_pass(gate, tape, index, _STRIDE) if _stride_may_pass(gate, tape, index) else _STRIDE
        index += offset
        if offset < _STRIDE:
            return min(index, end)
    return end if index >= end else index + _first_to_pass(gate, tape, index, end - index)


@compiled_as(_in_strides)
def next_to_pass(gate: Gate, tape: Tape, index: int, end: int) -> int:
    """Return the first bar from `index` that passes the gate or follows a break, or else `end`."""
    if index < end:
        # Python reads these many times faster than records and arrays.
        gate = cast(Gate, SimpleNamespace(**gate.saved()))
        times, lows, highs = tape.time_ms.data, tape.low.data, tape.high.data
        for at in range(index, end):
            if _is_eventful(gate, times[at - 1], times[at], lows[at], highs[at]):
                return at
    return end


@compilable
def _stride_may_pass(gate: Gate, tape: Tape, start: int) -> bool:
    """Where a stride taken as one bar would not pass, none of its bars does."""
    last_ms = tape.time_ms[start + _STRIDE - 1]
    passes = last_ms >= gate.due_ms or follows_break(gate, tape.time_ms[start - 1], last_ms)
    if gate.low > 0 or gate.high < NEVER:
        lows, highs = tape.low[start:], tape.high[start:]
        for offset in range(_STRIDE):
            passes |= passes_gate(gate, 0, lows[offset], highs[offset])
    return passes


@compilable
def _first_to_pass(gate: Gate, tape: Tape, start: int, count: int) -> int:
    earlier, times, lows, highs = tape.time_ms[start - 1 :], tape.time_ms[start:], tape.low[start:], tape.high[start:]
    found = count
    for offset in range(count):
        passes = _is_eventful(gate, earlier[offset], times[offset], lows[offset], highs[offset])
        found = min(found, offset if passes else count)
    return found


@compilable
def _is_eventful(gate: Gate, previous_ms: int, time_ms: int, low: int, high: int) -> bool:
    return follows_break(gate, previous_ms, time_ms) | passes_gate(gate, time_ms, low, high)

"""Changing a journal behind the sandbox's back."""

import sqlite3
from contextlib import closing

from sqengine.journal.checksums import bar_checksum, text_checksum
from sqfeeds.bars import Bar
from sqfeeds.fixed import to_fixed

_RESEALING = """
UPDATE events SET checksum = text_checksum(seq, time_ms, kind, body) WHERE kind IS NOT NULL;
UPDATE events SET checksum = bar_checksum(seq, equity, time_ms, open, high, low, close, volume) WHERE kind IS NULL;
UPDATE checkpoints SET checksum = text_checksum(seq, state);
"""


def tamper(home, sql, *, reseal=False):
    """With `reseal` the checksums are made to fit, as if the sandbox itself had written the wrong value."""
    with closing(sqlite3.connect(home / "journal.db")) as journal:
        journal.create_function("text_checksum", -1, text_checksum)
        journal.create_function("bar_checksum", -1, lambda seq, equity, *bar: bar_checksum(seq, Bar(*bar), equity))
        journal.executescript(f"{sql}; {_RESEALING * reseal}")


def changed_event(seq, field, value):
    return f"UPDATE events SET body = json_set(body, '$.{field}', '{value}') WHERE book = 1 AND seq = {seq}"


def changed_checkpoint(field, old, new):
    old, new = (f'"{field}":{to_fixed(amount)}' for amount in (old, new))
    return f"UPDATE checkpoints SET state = replace(state, '{old}', '{new}') WHERE book = 1"

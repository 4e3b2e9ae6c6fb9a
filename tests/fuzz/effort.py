"""How hard the parsers are searched. `FUZZ_TIMES=100 ./run test tests/fuzz` goes on longer, from a fresh seed."""

import os

from hypothesis import settings

TIMES = int(os.environ.get("FUZZ_TIMES", 1))


def examples(count):
    return settings(max_examples=count * TIMES, derandomize=TIMES == 1)

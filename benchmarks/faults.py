"""Kill a loaded sandbox at random moments, and count what it lost or doubled. Exits with 1 if that is anything."""

import argparse
import subprocess
import sys

from processes import SQTUI, fresh_home

from sqfeeds.clock import FileClock
from tests.app.keeping.killing import kill_under_load

ROWS = {
    "kills": "Kills",
    "requests_cut_off": "Requests cut off, and sent again",
    "answers_replayed": "Of those, carried out already and answered from the journal",
    "orders": "Orders acknowledged",
    "streamed": "Events streamed",
    "lost": "Lost",
    "doubled": "Doubled",
}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with fresh_home() as home:
        tally = kill_under_load(home, FileClock(home.folder / "clock"), options.kills, options.seed)
        print("| What | Counted |\n|---|--:|")
        print(*(f"| {what} | {getattr(tally, name):,} |" for name, what in ROWS.items()), *tally.faults, sep="\n")
        is_verified = subprocess.run([SQTUI, "verify"]).returncode == 0
    return is_verified and not (tally.lost or tally.doubled or tally.faults)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)

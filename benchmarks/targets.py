"""Measure every target, and end with a table of them alone. Exits with 1 if any is missed."""

import subprocess
import sys
from pathlib import Path

from table import HEADING, MET, MISSED

RUNS = (
    ["backtests"],
    ["sweeps"],
    ["files"],
    ["interfaces"],
    ["judging", "--replay-only"],
    ["workstation", "small", "large"],
    ["restart"],
)


def main() -> bool:
    rows = []
    for name, *options in RUNS:
        command = [sys.executable, str(Path(__file__).with_name(f"{name}.py")), *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
            for line in running.stdout:
                print(line, end="", flush=True)
                rows += [line] if line.endswith((f"| {MET} |\n", f"| {MISSED} |\n")) else []
        if running.returncode:
            sys.exit(f"The {name} benchmark failed.")
    print(f"\n{HEADING}\n{''.join(rows)}", end="")
    return not any(MISSED in row for row in rows)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)

"""Running a stand-in by hand, on a clock that it drives."""

import argparse
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from sqfeeds.clock import FileClock
from sqfeeds.errors import Refusal
from sqfeeds.files import read_bars
from sqfeeds.symbols import normal_symbol
from sqfeeds.times import SECOND_MS, to_ms
from sqfeeds.vendors import VENDORS
from tests.standins import STAND_INS
from tests.standins.web import POLL_SECONDS


def main():
    parser = argparse.ArgumentParser(description="Serve a file's bars as a vendor would, on a clock that this drives.")
    parser.add_argument("vendor", choices=STAND_INS)
    parser.add_argument("file", type=Path)
    parser.add_argument("--symbol", required=True, type=normal_symbol)
    parser.add_argument("--clock-file", required=True, type=Path)
    parser.add_argument("--start", type=datetime.fromisoformat, help="UTC unless it has a zone (default: first bar)")
    parser.add_argument("--speed", type=float, default=1.0, help="times real time (default: 1)")
    options = parser.parse_args()
    vendor = VENDORS[options.vendor]
    if not vendor.carries(options.symbol):
        parser.error(f"{vendor.title} has only {' and '.join(vendor.asset_classes)}. Choose another vendor or symbol.")
    try:
        bars = read_bars(options.file, symbol=options.symbol)
    except Refusal as refusal:
        parser.error(refusal.message)
    start_ms = to_ms(options.start) if options.start else int(bars.time_ms[0])
    clock = FileClock(options.clock_file)
    clock.set(start_ms)
    with STAND_INS[vendor.name]({options.symbol: bars}, clock) as stand_in, suppress(KeyboardInterrupt):
        variables = stand_in.environment | stand_in.key_variables
        variables["SQTUI_CLOCK_FILE"] = options.clock_file.resolve()
        print(*(f"export {name}={value}" for name, value in variables.items()), sep="\n", flush=True)
        began = time.monotonic()
        while True:
            time.sleep(POLL_SECONDS)
            clock.set(start_ms + int((time.monotonic() - began) * options.speed * SECOND_MS))


if __name__ == "__main__":
    main()

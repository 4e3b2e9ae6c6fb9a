"""Running the stand-in by hand, on a clock that it drives."""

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
from tests.standins.alpaca import AlpacaStandIn
from tests.standins.alpaca.wire import POLL_SECONDS


def main():
    parser = argparse.ArgumentParser(description="Serve a file's bars as Alpaca would, on a clock that this drives.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--symbol", required=True, type=normal_symbol)
    parser.add_argument("--clock-file", required=True, type=Path)
    parser.add_argument("--start", type=datetime.fromisoformat, help="UTC unless it has a zone (default: first bar)")
    parser.add_argument("--speed", type=float, default=1.0, help="times real time (default: 1)")
    options = parser.parse_args()
    try:
        bars = read_bars(options.file, symbol=options.symbol)
    except Refusal as refusal:
        parser.error(refusal.message)
    start_ms = to_ms(options.start) if options.start else int(bars.time_ms[0])
    clock = FileClock(options.clock_file)
    clock.set(start_ms)
    with AlpacaStandIn({options.symbol: bars}, clock) as alpaca, suppress(KeyboardInterrupt):
        variables = {**alpaca.environment, "APCA_API_KEY_ID": alpaca.key, "APCA_API_SECRET_KEY": alpaca.secret}
        variables["SQTUI_CLOCK_FILE"] = options.clock_file.resolve()
        print(*(f"export {name}={value}" for name, value in variables.items()), sep="\n", flush=True)
        began = time.monotonic()
        while True:
            time.sleep(POLL_SECONDS)
            clock.set(start_ms + int((time.monotonic() - began) * options.speed * SECOND_MS))


if __name__ == "__main__":
    main()

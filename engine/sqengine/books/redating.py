"""Recovering from a clock that ran ahead of the market and has been put back."""

from sqengine.books.book import Book
from sqfeeds.times import MINUTE_MS, iso

# A smaller step back is simply waited out.
_LEAST_STEP_MS = 10 * MINUTE_MS


def follow_clock(book: Book, now_ms: int) -> None:
    """Arrivals never go backwards, so one command sent in a false future would hold up every later one until then."""
    ahead_ms = book.last_arrival_ms
    settled_ms = ahead_ms - _LEAST_STEP_MS
    if settled_ms < now_ms or not book.manifest.is_live or settled_ms < book.received_until_ms:
        return
    book.last_arrival_ms = present_ms = max(now_ms, book.received_until_ms)
    for order in book.trader.orders():
        order.active_ms = min(order.active_ms, present_ms)
    book.trader.finish_command()
    for index, command in enumerate([*book.waiting]):
        book.waiting[index] = command.model_copy(update={"arrival_ms": min(command.arrival_ms, present_ms)})
    message = f"The clock has gone back from {iso(ahead_ms)}. Orders and commands that were dated later count from now."
    book.note("feed", present_ms, code="clock_went_back", message=message)

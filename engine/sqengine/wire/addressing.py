"""Which book an order is for, when it names only a symbol. Signals and the one-shot verbs go by the same rule."""

from collections.abc import Sequence

from sqengine.wire.replies import Run
from sqfeeds.errors import Conflict


def book_meant(runs: Sequence[Run], option: str) -> Run | None:
    """Choose among an agent's books on the symbol. `option` is how the caller would name one."""
    direct = [run for run in runs if run.mode != "rules" and (run.pending_state or run.state) != "stopped"]
    # A loop that runs past the end of a replay must not carry on in a live book.
    replays = [run for run in direct if run.replay and not run.replay.finished]
    overrun = replays if all(run.ended for run in replays) else []
    return only_book([run for run in direct if run in overrun or not run.ended], option)


def only_book(books: Sequence[Run], option: str) -> Run | None:
    if len(books) > 1:
        choices = ", ".join(f"{run.run_id} ({run.name})" for run in books[:10])
        message = f"You have several books on {books[0].symbol}. Choose one with {option}: {choices}."
        raise Conflict(message, "many_runs")
    return next(iter(books), None)

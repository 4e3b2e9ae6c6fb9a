"""Sentences for what a book refused or tripped over."""

from sqengine.kernel.codes import Cause
from sqengine.kernel.money import MAX_VALUE
from sqfeeds.fixed import ONE, fixed_text

_BLOCKS = {
    Cause.PAUSED: "The book is paused, so it takes no entries. Resume it first.",
    Cause.HALTED: "The book is halted, so it takes no entries. The operator can resume it.",
    Cause.DAILY_LOSS_LIMIT_PCT: "The daily loss limit has blocked entries for the rest of the day.",
    Cause.MAX_TRADES_PER_DAY: "Entries placed today come to {figure}, and max_trades_per_day is {bound}.",
    Cause.MAX_OPEN_POSITIONS: "Lots and resting entries come to {figure}, and max_open_positions is {bound}.",
    Cause.LOT_LIMIT: "A book holds at most {bound:,} lots and resting entries. Close or cancel some.",
}
_FAILED_FILLS = {
    Cause.INSUFFICIENT_BUYING_POWER: "The entry needs {figure} with its fee, but buying power is {bound}.",
    Cause.TOO_SMALL: "The order comes to {figure}, under the least that can be traded ({bound}).",
    Cause.BAD_STOP_DISTANCE: "The stop at {bound} is not on the losing side of the fill at {figure}.",
    Cause.VALUE_LIMIT: "The position would pass the sandbox's limit on value ({bound}) or on quantity.",
}


def rejection_message(cause: Cause, figure: int, bound: int) -> str:
    if cause in _BLOCKS:
        return _BLOCKS[cause].format(figure=figure, bound=bound)
    return _FAILED_FILLS[cause].format(figure=fixed_text(figure), bound=fixed_text(bound))


def rejection_figures(cause: Cause, figure: int, bound: int) -> dict[str, str]:
    if not figure and not bound:
        return {}
    scale = 1 if cause in _BLOCKS else ONE
    return {"figure": fixed_text(figure, scale), "limit": fixed_text(bound, scale)}


def halt_message(cause: Cause, equity: int, bound: int) -> str:
    if cause == Cause.MAX_DRAWDOWN_PCT:
        return f"Equity fell {_fall(equity, bound)} from its peak, past max_drawdown_pct."
    if cause == Cause.LADDER_STOP:
        return f"A bar closed past the ladder's stop of {fixed_text(bound)}."
    if cause == Cause.NO_EQUITY:
        return "Equity fell to zero or below."
    if cause == Cause.VALUE_LIMIT:
        return f"The book's value passed the sandbox's limit of {MAX_VALUE // ONE:,}."
    return "A rule halted the book."


def daily_loss_message(equity: int, day_start: int) -> str:
    return f"Equity is down {_fall(equity, day_start)} today, so entries are blocked for the rest of the day."


def _fall(equity: int, start: int) -> str:
    return f"{1 - equity / start:.2%}"

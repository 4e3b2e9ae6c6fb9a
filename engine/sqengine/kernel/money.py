"""Exact arithmetic on money. Whatever must be rounded is rounded against the trader."""

from typing import Final

import numpy as np

from sqengine.kernel.codes import LONG, SHORT
from sqengine.kernel.jit import compilable, compiled_as
from sqengine.kernel.state import Account, Terms

HUNDRED_PCT: Final = 100 * 10**8
MAX_VALUE: Final = 10_000_000_000 * 10**8
MAX_QTY: Final = 2 * 10**18
# Results stick here rather than wrap. It is past every limit above, and two of them still fit in 64 bits.
CEILING: Final = 4 * 10**18

_JUST_UNDER_ONE = 1 - 2.0**-50  # by more than seven roundings, so that an estimate is never too high
# A whole number added to this float lands in its low bits. Many processors cannot otherwise convert several at once.
_CARRIER = 1.5 * 2.0**52
_CARRIER_BITS = int(np.float64(_CARRIER).view(np.int64))
_MODEST = 2**49  # about 5.6 million dollars, below which a float's estimate is out by less than one unit


def _scale_in_64_bits(value: int, times: int, over: int, round_up: bool) -> int:
    if times == 0 or times == over:
        return min(value, CEILING) if times else 0
    # A float gives the quotient to 49 bits, so the remainder is small, and wrapping arithmetic finds it exactly.
    # A second float divides that, since a division of integers would keep a loop from being vectorised.
    inverse, divisor = _JUST_UNDER_ONE / float(over), np.uint64(over)
    quotient = int(min(float(value) * (float(times) * inverse), float(CEILING)))
    remainder = np.uint64(value) * np.uint64(times) - np.uint64(quotient) * divisor
    if remainder >= divisor:
        more = np.uint64(min(float(remainder) * inverse, float(CEILING)))
        remainder -= more * divisor
        carry = np.uint64(remainder >= divisor)
        quotient, remainder = quotient + int(np.int64(more + carry)), remainder - carry * divisor
    return min(quotient + int(round_up & (remainder != 0)), CEILING)


@compiled_as(_scale_in_64_bits)
def scale(value: int, times: int, over: int, round_up: bool) -> int:
    """Return `value * times / over` for numbers that are not negative, and whose product is under 2**112."""
    quotient, remainder = divmod(value * times, over)
    return min(quotient + (round_up and remainder > 0), CEILING)


@compilable
def share(value: int, pct: int, round_up: bool) -> int:
    return scale(value, pct, HUNDRED_PCT, round_up)


@compilable
def worth(account: Account, price: int, qty: int, round_up: bool) -> int:
    return scale(price, qty, account.qty_scale, round_up)


@compilable
def step_worth(account: Account, price: int) -> int:
    return worth(account, price, account.qty_step, True)


@compilable
def held_side(account: Account) -> int:
    """Return the side of a position that is not flat."""
    return LONG if account.position > 0 else SHORT


@compilable
def loose_position(account: Account) -> int:
    """Return the position outside any ladder, which is all that rules and orders see."""
    return account.position - account.ladder_position


@compilable
def fee_on(terms: Terms, account: Account, price: int, qty: int) -> int:
    return share(worth(account, price, qty, True), terms.fee_pct, True)


@compilable
def cash_flow(terms: Terms, account: Account, side: int, price: int, qty: int) -> int:
    """Return what a fill adds to cash, its fee included."""
    return -side * worth(account, price, qty, side > 0) - fee_on(terms, account, price, qty)


@compilable
def slipped(terms: Terms, side: int, price: int) -> int:
    return max(price + side * share(price, terms.slippage_pct, True), 1)


@compilable
def equity_at(account: Account, price: int) -> int:
    return account.cash + signed_worth(account.position, account.qty_scale, price)


@compilable
def signed_worth(position: int, qty_scale: int, price: int) -> int:
    value = scale(price, abs(position), qty_scale, position < 0)
    return value if position > 0 else -value


@compilable
def is_modest(position: int, qty_scale: int, price: int) -> bool:
    return price < _MODEST and float(price) * float(abs(position)) < float(_MODEST) * float(qty_scale)


def _modest_worth_in_floats(position: int, qty_scale: int, price: int) -> int:
    float_price = np.int64(price + _CARRIER_BITS).view(np.float64) - _CARRIER
    nearest = int(np.float64(float_price * (position / qty_scale) + _CARRIER).view(np.int64)) - _CARRIER_BITS
    # The products may wrap, which only unsigned numbers do reliably, but their difference is small.
    excess = np.uint64(price) * np.uint64(position) - np.uint64(nearest) * np.uint64(qty_scale)
    return nearest - int(np.int64(excess) < 0)


@compiled_as(_modest_worth_in_floats)
def modest_worth(position: int, qty_scale: int, price: int) -> int:
    """Return `signed_worth`, three times as fast, where `is_modest` holds."""
    return price * position // qty_scale


@compilable
def buying_power(account: Account, price: int) -> int:
    equity = equity_at(account, price)
    return equity - abs(equity - account.cash)


@compilable
def whole_steps(account: Account, qty: int) -> int:
    return qty if account.qty_step == 1 else qty - qty % account.qty_step

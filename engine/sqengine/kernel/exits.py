"""Where a lot's stop and target lie."""

import math

from sqengine.kernel.codes import Arrival, Cause, ExitType, Kind
from sqengine.kernel.jit import compilable
from sqengine.kernel.money import CEILING, HUNDRED_PCT, scale, share
from sqengine.kernel.recording import record, record_figures
from sqengine.kernel.state import Candle, Desk, Lot
from sqfeeds.fixed import ONE


@compilable
def reaches(price: int, level: int, direction: int) -> bool:
    """Say whether a price that rises (1) or falls (-1) has got as far as a level."""
    return level != 0 and (price - level) * direction >= 0


@compilable
def extreme(bar: Candle, direction: int) -> int:
    return bar.high if direction > 0 else bar.low


@compilable
def stop_level(kind: ExitType, value: int, atr: float, side: int, price: int) -> int:
    return _level(kind, value, atr, -side, price, 0, True)


@compilable
def target_level(kind: ExitType, value: int, atr: float, side: int, price: int, risk_distance: int) -> int:
    return _level(kind, value, atr, side, price, risk_distance, False)


@compilable
def _level(kind: ExitType, value: int, atr: float, direction: int, price: int, risk: int, further: bool) -> int:
    if kind == ExitType.NONE:
        return 0
    if kind == ExitType.PRICE:
        return value
    if kind == ExitType.BY:
        distance = value
    elif kind == ExitType.RR:
        distance = scale(risk, value, ONE, further)
    elif kind == ExitType.PCT or kind == ExitType.TRAIL_PCT:
        distance = share(price, value, further)
    else:
        exact = min(value * atr, float(CEILING))
        distance = math.ceil(exact) if further else math.floor(exact)
    return max(price + direction * distance, 1)


@compilable
def stop_distance(side: int, price: int, stop: int) -> int:
    """Return how far the stop lies on the losing side of the price: 0 or less if it does not."""
    return 0 if stop == 0 else (price - stop) * side


@compilable
def is_trailing(lot: Lot) -> bool:
    return lot.stop_type == ExitType.TRAIL_PCT or lot.stop_type == ExitType.TRAIL_ATR


@compilable
def trail_moves_at(lot: Lot) -> int:
    """Return a price just short of the one that would tighten a trail by percent."""
    price = lot.stop / max(1 - lot.side * lot.stop_value / HUNDRED_PCT, 1e-12)
    return max(int(min(price * (1 - lot.side * 1e-5), float(CEILING))) - lot.side, 1)


@compilable
def entered_inside(desk: Desk, lot: Lot) -> bool:
    return lot.entry_ms == desk.account.now_ms and lot.arrival != Arrival.AT_OPEN


@compilable
def trail_stops(desk: Desk, bar: Candle) -> None:
    for index in range(desk.account.lot_count):
        lot = desk.lots[index]
        if lot.qty == 0 or not is_trailing(lot):
            continue
        # After an entry inside the bar, the extreme may have come before it.
        best = bar.close if entered_inside(desk, lot) else extreme(bar, lot.side)
        level = stop_level(lot.stop_type, lot.stop_value, desk.account.atr, lot.side, best)
        if _is_tighter(lot, level):
            lot.stop = level


@compilable
def _is_tighter(lot: Lot, stop: int) -> bool:
    return (stop - lot.stop) * lot.side > 0


@compilable
def set_stop(lot: Lot, kind: ExitType, value: int, atr: float) -> None:
    """Give a lot a stop, measured from its entry. Its first stop sets the risk that results are measured in."""
    was_trailing = is_trailing(lot)
    lot.stop_type = kind
    lot.stop_value = value
    level = stop_level(kind, value, atr, lot.side, lot.entry_price)
    # A trail keeps the ground it has gained, or a rule that sets one on every bar would hold it at the entry.
    if not (was_trailing and is_trailing(lot)) or _is_tighter(lot, level):
        lot.stop = level
    if lot.risk_distance == 0:
        lot.risk_distance = max(stop_distance(lot.side, lot.entry_price, lot.stop), 0)


@compilable
def record_exits(desk: Desk, lot: Lot, cause: Cause, rule: int) -> None:
    row = record(desk, Kind.EXITS, cause)
    row.rule = rule
    row.lot_id = lot.id
    record_figures(row, lot.stop, lot.target)

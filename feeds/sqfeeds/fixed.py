"""Money and prices as whole numbers of 0.00000001."""

from decimal import Decimal
from typing import Final

DECIMALS: Final = 8
ONE: Final = 100_000_000
MAX_PRICE: Final = 1_000_000_000


def to_fixed(value: Decimal | int | str) -> int:
    """Return the nearest whole number of 0.00000001."""
    return round(Decimal(value) * ONE)


def to_decimal(units: int, scale: int = ONE) -> Decimal:
    return Decimal(int(units)) / scale


def plain(value: Decimal) -> str:
    """Spell a decimal with no exponent and no trailing zeros."""
    return f"{value.normalize():f}"


def fixed_text(units: int, scale: int = ONE) -> str:
    """Spell `units / scale`, where the scale is a power of ten."""
    whole, fraction = divmod(abs(units), scale)
    decimals = str(scale + fraction)[1:].rstrip("0")
    return f"{'-' if units < 0 else ''}{whole}{'.' if decimals else ''}{decimals}"

"""Numbers as they stand in a sentence."""

from decimal import Decimal


def grouped(value: Decimal) -> str:
    """Spell a number with thousands separators and no trailing zeros."""
    return f"{value.normalize():,f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

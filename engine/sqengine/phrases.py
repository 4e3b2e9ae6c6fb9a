"""Numbers as they stand in a sentence."""

from decimal import Decimal

from sqfeeds.phrases import counted

__all__ = ["counted", "grouped"]


def grouped(value: Decimal) -> str:
    """Spell a number with thousands separators and no trailing zeros."""
    return f"{value.normalize():,f}"

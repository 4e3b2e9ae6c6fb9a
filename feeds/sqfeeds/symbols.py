"""Symbols as the sandbox spells them: stocks bare (`SPY`, `BRK.B`), crypto as `BASE-QUOTE`."""

import re

from sqfeeds.errors import Invalid

_STOCK = r"[A-Z][A-Z0-9]{0,9}(\.[A-Z]{1,2})?"
_CRYPTO = r"[A-Z0-9]{1,15}-[A-Z]{3,6}"


def normal_symbol(text: str) -> str:
    symbol = text.strip().upper().replace("/", "-")
    if not re.fullmatch(f"{_STOCK}|{_CRYPTO}", symbol):
        raise Invalid(
            f"{text[:30]!r} is not a symbol. Write a stock as SPY or BRK.B, and crypto as BTC-USD.", "bad_symbol"
        )
    return symbol


def is_crypto(symbol: str) -> bool:
    return "-" in symbol


def quote_currency(symbol: str) -> str:
    return symbol.partition("-")[2] or "USD"

"""The market: bars, symbols, calendars, files and vendors."""

from typing import TYPE_CHECKING

from sqfeeds.errors import Refusal
from sqfeeds.lazy import lazy_exports

if TYPE_CHECKING:
    from sqfeeds.bars import Bars
    from sqfeeds.files import read_bars
else:
    __getattr__ = lazy_exports({"Bars": "sqfeeds.bars", "read_bars": "sqfeeds.files"})

__all__ = ["Bars", "Refusal", "read_bars"]

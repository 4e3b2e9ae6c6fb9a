"""The sandbox: strategies, the kernel, books and their journal."""

from typing import TYPE_CHECKING

from sqfeeds.lazy import lazy_exports

if TYPE_CHECKING:
    from sqengine.research.backtest import backtest
    from sqengine.research.sweep import sweep
    from sqengine.strategy.validation import validate
else:
    __getattr__ = lazy_exports(
        {
            "backtest": "sqengine.research.backtest",
            "sweep": "sqengine.research.sweep",
            "validate": "sqengine.strategy.validation",
        }
    )

__all__ = ["backtest", "sweep", "validate"]

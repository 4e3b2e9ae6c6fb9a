"""A stand-in for Alpaca's market data on loopback sockets, for a free key.

It shares no wire code with the feed that it tests. To run it by hand:

    python -m tests.standins.alpaca FILE --symbol SPY --clock-file PATH --start 2024-03-01T14:30Z --speed 60
"""

from tests.standins.alpaca.stand_in import AlpacaStandIn

__all__ = ["AlpacaStandIn"]

"""Workload A as a user of backtesting.py would run it on a CSV, for timing as a whole process."""

import sys

import pandas as pd
from backtesting import Backtest, Strategy
from backtesting.lib import crossover


def ema(values, span):
    return pd.Series(values).ewm(span=span, adjust=False).mean()


class Cross(Strategy):
    def init(self):
        self.fast, self.slow = (self.I(ema, self.data.Close, span) for span in (20, 50))

    def next(self):
        if crossover(self.fast, self.slow):
            self.buy()
        elif crossover(self.slow, self.fast):
            self.position.close()


if __name__ == "__main__":
    bars = pd.read_csv(sys.argv[1], index_col="time", parse_dates=True).rename(columns=str.title)
    print(Backtest(bars, Cross, cash=10_000_000, commission=0.001).run())

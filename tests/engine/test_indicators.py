"""Indicators against TA-Lib, or against their definition where it has another."""

import numpy as np
import pytest
import talib
from numpy.lib.stride_tricks import sliding_window_view

from sqengine.kernel.indicators import direction, smoothing, windows
from sqfeeds.fixed import ONE
from tests.engine.books import bars_of, read_indicator
from tests.engine.scenarios import random_bars

BARS = random_bars(3, 300)
HIGH, LOW, CLOSE = BARS.high / ONE, BARS.low / ONE, BARS.close / ONE


def rolling(values, period, figure):
    return np.concatenate([np.full(period - 1, np.nan), figure(sliding_window_view(values, period), axis=1)])


def stochastic(period):
    high, low = rolling(HIGH, period, np.max), rolling(LOW, period, np.min)
    return [
        50 if top == bottom else 100 * (close - bottom) / (top - bottom)
        for close, top, bottom in zip(CLOSE, high, low, strict=True)
    ]


REFERENCES = {
    windows.sma: lambda period: talib.SMA(CLOSE, period),
    windows.wma: lambda period: talib.WMA(CLOSE, period),
    windows.deviation: lambda period: talib.STDDEV(CLOSE, period),
    windows.highest: lambda period: talib.MAX(HIGH, period),
    windows.lowest: lambda period: talib.MIN(LOW, period),
    windows.mean_volume: lambda period: rolling(BARS.volume, period, np.mean),
    windows.stochastic: stochastic,
    smoothing.ema: lambda period: talib.EMA(CLOSE, period),
    smoothing.rsi: lambda period: talib.RSI(CLOSE, period),
    smoothing.atr: lambda period: talib.ATR(HIGH, LOW, CLOSE, period),
    direction.adx: lambda period: talib.ADX(HIGH, LOW, CLOSE, period),
}


@pytest.mark.parametrize("period", [2, 14, 100])
@pytest.mark.parametrize("indicator", REFERENCES)
def test_an_indicator_equals_its_reference_whatever_the_blocks(indicator, period):
    values = read_indicator(indicator, BARS, period)
    np.testing.assert_allclose(values, REFERENCES[indicator](period), rtol=1e-9, atol=1e-9)
    np.testing.assert_array_equal(read_indicator(indicator, BARS, period, block=7), values)


def test_macd_seeds_each_average_with_its_own_mean():
    line = talib.EMA(CLOSE, 12) - talib.EMA(CLOSE, 26)
    np.testing.assert_allclose(read_indicator(smoothing.macd, BARS, block=7), [line, talib.EMA(line, 9)], atol=1e-9)


@pytest.mark.parametrize("average", [windows.sma, windows.wma, smoothing.ema])
def test_an_average_of_one_bar_is_the_close(average):
    np.testing.assert_array_equal(read_indicator(average, BARS, 1), CLOSE)


def test_adx_starts_from_a_flat_market_as_ta_libs_does():
    bars = bars_of(*[10] * 8, 11, 13, 12, 12, 12, 9)
    closes = bars.close / ONE
    np.testing.assert_allclose(read_indicator(direction.adx, bars, 3), talib.ADX(closes, closes, closes, 3))


def test_small_moves_of_a_large_price_keep_their_digits():
    bars = bars_of(*(f"1000000.0{index * 7 % 10}" for index in range(50)))
    expected = rolling(bars.close - bars.close[0], 5, np.std) / ONE
    np.testing.assert_allclose(read_indicator(windows.deviation, bars, 5), expected, rtol=1e-6)

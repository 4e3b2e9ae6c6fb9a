"""Indicators over decision bars. Each keeps its state between blocks, and is NaN while it warms up."""

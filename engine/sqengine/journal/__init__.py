"""The SQLite journal: every event of every book, with checkpoints and an equity rollup."""

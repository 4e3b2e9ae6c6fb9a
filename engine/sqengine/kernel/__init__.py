"""What a book does with a bar: one resumable implementation for live books and backtests.

Functions marked `@compilable` or `@Pass` run either as they stand or through numba (see `jit`), so they keep to
records, arrays and numbers, and allocate nothing.
"""

"""Driving the kernel: bars and commands in, events out. Nothing here knows a clock or a disk."""

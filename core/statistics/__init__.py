"""Intervals, tests and agreement, on plain arrays."""

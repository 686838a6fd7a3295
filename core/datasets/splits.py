"""Splits for a dataset that comes with none."""

import hashlib
from collections.abc import Collection

from core.datasets.sample import Split

_FEWEST_TO_SPARE, _MOST_DEV = 20, 1000


def held_out[Name](names: Collection[Name], split: Split) -> list[Name]:
    """A tenth are dev photos, chosen by name so that the order does not matter. None is a test photo."""
    count = min(len(names) // 10, _MOST_DEV) if len(names) >= _FEWEST_TO_SPARE else 0
    dev = set(sorted(names, key=lambda name: hashlib.sha256(ascii(name).encode()).digest())[:count])
    return [name for name in names if ("dev" if name in dev else "train") == split]

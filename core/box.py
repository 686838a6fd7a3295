"""A place in a photo."""

from typing import NamedTuple


class Box(NamedTuple):
    """Shares of the photo's width and height."""

    left: float
    top: float
    right: float
    bottom: float


class Region(NamedTuple):
    box: Box
    phrase: str
    chance: float = 1.0
    """That there is something to describe, where a model found the box."""

"""A place in a photo."""

from typing import NamedTuple


class Box(NamedTuple):
    """Shares of the photo's width and height."""

    left: float
    top: float
    right: float
    bottom: float

"""What the adapter learns from."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from core.datasets import Sample


class Look(NamedTuple):
    target: np.ndarray
    weight: float


@dataclass(frozen=True)
class Reply:
    tokens: list[int]
    weight: float = 1.0
    """Below 0, the reply is made less likely."""
    looks: dict[int, Look] = field(default_factory=dict)
    """By token: where to look as it is written."""
    request: list[int] = field(default_factory=list)
    """Read before the reply, and not learned."""
    lookahead: np.ndarray | None = None
    """A template's rows, for the request's last token and each of `tokens`."""


@dataclass(frozen=True)
class Exchange:
    prompt: list[int]
    replies: list[Reply]


@dataclass(frozen=True)
class Scene:
    index: int
    """Into the features."""
    sample: Sample
    absent_tokens: list[int]
    """The first tokens of the names of objects that are not in the photo."""


@dataclass(frozen=True)
class Example:
    exchanges: list[Exchange]
    scene: Scene | None = None
    """With a scene there is one exchange."""

    def length(self) -> int:
        replies = [reply for part in self.exchanges for reply in part.replies]
        return sum(len(part.prompt) for part in self.exchanges) + sum(len(r.request) + len(r.tokens) for r in replies)

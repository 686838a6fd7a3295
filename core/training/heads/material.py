"""A dataset as a head learns from it: each photo's views, and its captions as tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from core.datasets import Sample
from core.metrics.cider import consensus
from core.models.heads.words import END, WordVocabulary

MOST_STEPS = 22
"""Longer captions are learned up to here, with no end."""
_LEAST_ODDS = 0.02


class Example(NamedTuple):
    photo: int
    captions: list[list[int]]
    odds: list[float]
    """Of each caption, to be drawn for a batch."""

    def length(self) -> int:
        return max(map(len, self.captions))


@dataclass(frozen=True)
class Material:
    samples: Sequence[Sample]
    views: np.ndarray
    vocabulary: WordVocabulary

    @cached_property
    def examples(self) -> list[Example]:
        odds = consensus([own.captions for own in self.samples])
        return [
            Example(photo, [*map(self.vocabulary.encode, own.captions)], (odds[photo] + _LEAST_ODDS).tolist())
            for photo, own in enumerate(self.samples)
        ]

    def views_of(self, batch: Sequence[Example]) -> np.ndarray:
        return self.views[[example.photo for example in batch]]

    def texts(self, tokens: Tensor) -> list[str]:
        return [self.vocabulary.decode(row[: [*row, END].index(END)]).strip() for row in tokens.tolist()]


def padded_captions(batch: Sequence[Example], device: torch.device, each: int = 3) -> tuple[Tensor, Tensor]:
    """[rows, steps] tokens of up to `each` captions a photo, and which are real. One with too few gets empty rows."""
    each = min(each, max(len(example.captions) for example in batch))
    rows: list[list[int]] = []
    for example in batch:
        drawn = torch.multinomial(torch.tensor(example.odds), min(each, len(example.odds))).tolist()
        rows += [[*example.captions[number], END][:MOST_STEPS] for number in drawn] + [[]] * (each - len(drawn))
    steps = max(map(len, rows))
    padded = torch.tensor([row + [-1] * (steps - len(row)) for row in rows], device=device)
    return padded.clamp(min=END), padded >= 0

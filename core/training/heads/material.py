"""A dataset as a head learns from it: each photo's views, and its captions as tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from core.datasets import Sample
from core.grammar.tagger import shipped_tagger
from core.grammar.tags import Template
from core.metrics.cider import consensus
from core.models.heads.head import padded
from core.models.heads.views import WHOLE
from core.models.heads.words import END, UNKNOWN, WordVocabulary

MOST_STEPS = 22
"""Longer captions are learned up to here, with no end."""
_LEAST_ODDS = 0.02
_NO_WORD = "zq"  # which the tagger has to guess at


class Pictured(Protocol):
    @property
    def photo(self) -> int: ...


class InStyle(Protocol):
    @property
    def style(self) -> int: ...

    @property
    def caption(self) -> list[int]: ...


class Example(NamedTuple):
    photo: int
    captions: list[list[int]]
    odds: list[float]
    """Of each caption, to be drawn for a batch."""

    def length(self) -> int:
        return max(map(len, self.captions))


class StyledExample(NamedTuple):
    photo: int
    style: int
    caption: list[int]
    marked: frozenset[int]
    """The tokens that carry the style."""

    def length(self) -> int:
        return len(self.caption)


@dataclass(frozen=True)
class Material:
    samples: Sequence[Sample]
    views: np.ndarray
    vocabulary: WordVocabulary
    withheld: frozenset[int] = frozenset()
    """Photos that no model may learn to caption. Their captions serve as labels, and as text apart from them."""
    _templates: dict[tuple[int, ...], Template] = field(default_factory=dict, init=False)

    @cached_property
    def examples(self) -> list[Example]:
        return [example for example in self.labelled if example.photo not in self.withheld]

    @cached_property
    def labelled(self) -> list[Example]:
        odds = consensus([own.captions for own in self.samples])
        return [
            Example(photo, [*map(self.vocabulary.encode, own.captions)], (odds[photo] + _LEAST_ODDS).tolist())
            for photo, own in enumerate(self.samples)
        ]

    def views_of(self, batch: Sequence[Pictured]) -> np.ndarray:
        return self.views[[example.photo for example in batch]]

    def wholes_of(self, batch: Sequence[Pictured], device: torch.device) -> Tensor:
        """That one view, without reading the others."""
        return torch.tensor(self.views[WHOLE][[example.photo for example in batch]], device=device).float()

    def texts(self, tokens: Tensor) -> list[str]:
        return [self.vocabulary.decode(row).strip() for row in unpadded(tokens)]

    def template(self, caption: Sequence[int]) -> Template:
        if (tokens := tuple(caption)) not in self._templates:
            text = self.vocabulary.decode(tokens).replace(self.vocabulary.words[UNKNOWN], _NO_WORD)
            self._templates[tokens] = shipped_tagger().tag(text)
        return self._templates[tokens]

    def tags(self, caption: Sequence[int]) -> list[str]:
        """One for each token. The end of "dog's" has none."""
        tags = iter(self.template(caption))
        return [next(tags) if self.vocabulary.starts_word(token) else "" for token in caption]

    def words_used(self, batch: Sequence[Example]) -> Tensor:
        """[photos, vocabulary]: 1 where any of a photo's captions uses the word."""
        used = torch.zeros(len(batch), len(self.vocabulary.words))
        for row, example in enumerate(batch):
            used[row, [token for caption in example.captions for token in caption]] = 1
        return used


def unpadded(tokens: Tensor) -> list[list[int]]:
    return [row[: [*row, END].index(END)] for row in tokens.tolist()]


def one_of[Item](items: Sequence[Item]) -> Item:
    """By torch's random numbers, which a resumed run repeats."""
    return items[int(torch.randint(len(items), ()))]


def ended(caption: Sequence[int]) -> list[int]:
    return [*caption, END][:MOST_STEPS]


def padded_in_style(batch: Sequence[InStyle], device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The styles' numbers, the tokens, and which of those are real."""
    return torch.tensor([own.style for own in batch], device=device), *padded(
        [ended(own.caption) for own in batch], device
    )


def padded_captions(batch: Sequence[Example], device: torch.device, each: int = 3) -> tuple[Tensor, Tensor]:
    """Up to `each` captions of a photo. One with too few gets empty rows."""
    each = min(each, max(len(example.captions) for example in batch))
    rows: list[list[int]] = []
    for example in batch:
        drawn = torch.multinomial(torch.tensor(example.odds), min(each, len(example.odds))).tolist()
        rows += [ended(example.captions[number]) for number in drawn] + [[]] * (each - len(drawn))
    return padded(rows, device)

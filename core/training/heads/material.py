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
from core.models.heads.head import MOST_STEPS, padded
from core.models.heads.views import WHOLE
from core.models.heads.words import END, UNKNOWN, WordVocabulary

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


class Photo(NamedTuple):
    photo: int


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
        captions = {photo: own.captions for photo, own in enumerate(self.samples) if own.captions}
        return [
            Example(photo, [*map(self.vocabulary.encode, own)], (odds + _LEAST_ODDS).tolist())
            for (photo, own), odds in zip(captions.items(), consensus([*captions.values()]), strict=True)
        ]

    @cached_property
    def unpaired(self) -> list[Photo]:
        return [Photo(photo) for photo, own in enumerate(self.samples) if not own.captions]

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


def several_of[Item](items: Sequence[Item], count: int) -> list[Item]:
    return [items[number] for number in torch.randint(len(items), (count,)).tolist()]


def writable(texts: Sequence[list[int]]) -> Sequence[list[int]]:
    """Those without the unknown word, if any. No head writes it, so a critic could tell real texts by it."""
    return [text for text in texts if UNKNOWN not in text] or texts


def ended(caption: Sequence[int], steps: int = MOST_STEPS) -> list[int]:
    return [*caption, END][:steps]


def padded_texts(texts: Sequence[Sequence[int]], device: torch.device, steps: int = MOST_STEPS) -> Tensor:
    return padded([ended(text, steps) for text in texts], device)[0]


def padded_in_style(batch: Sequence[InStyle], device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The styles' numbers, the tokens, and which of those are real."""
    return torch.tensor([own.style for own in batch], device=device), *padded(
        [ended(own.caption) for own in batch], device
    )


def padded_captions(
    batch: Sequence[Example], device: torch.device, each: int = 3, steps: int = MOST_STEPS
) -> tuple[Tensor, Tensor]:
    """Up to `each` captions of a photo. One with too few gets empty rows."""
    each = min(each, max(len(example.captions) for example in batch))
    rows: list[list[int]] = []
    for example in batch:
        drawn = torch.multinomial(torch.tensor(example.odds), min(each, len(example.odds))).tolist()
        rows += [ended(example.captions[number], steps) for number in drawn] + [[]] * (each - len(drawn))
    return padded(rows, device)

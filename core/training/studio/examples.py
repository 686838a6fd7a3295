"""Turn samples into token sequences with weights and map targets."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from textblob.en import parser

from core.datasets import Sample
from core.encoders import SMOLVLM_CELLS
from core.encoders.cache import CachedFeatures
from core.grounding.grounder import Grounder
from core.metrics.cider import Cider
from core.models.studio.prompt import Prompt
from core.progress import Bar
from core.text import bare_words
from core.training.maps import box_target

CAPTIONS_PER_PHOTO = 4
MAX_CAPTION_WORDS = 40
TEACHER_WEIGHT = 0.5  # against 1 for a box
_NOUN_COUNT_FLOOR = 3


@dataclass(frozen=True)
class Reply:
    tokens: list[int]
    weight: float = 1.0
    maps: dict[int, tuple[np.ndarray, float]] = field(default_factory=dict)
    """By token: where to look as it is written, and how much that matters."""


@dataclass(frozen=True)
class Exchange:
    prompt: list[int]
    replies: list[Reply]


@dataclass(frozen=True)
class Example:
    exchanges: list[Exchange]
    photo: int | None = None
    """An index into the features. With a photo there is one exchange."""

    def length(self) -> int:
        return sum(len(part.prompt) + sum(len(reply.tokens) for reply in part.replies) for part in self.exchanges)


def photo_examples(samples: Sequence[Sample], prompt: Prompt, teacher: Grounder) -> list[Example]:
    patches = CachedFeatures(teacher.encode, [sample.photo for sample in samples])
    cider = Cider([sample.captions for sample in samples])
    counts = Counter(noun for sample in samples for caption in sample.captions for noun in _nouns(caption))
    examples = []
    for index, sample in enumerate(Bar(samples, desc="Asking the grounding teacher", unit="photo")):
        weighted = consensus_weights(sample.captions, cider)
        nouns = sorted({noun for caption in weighted for noun in _nouns(caption) if counts[noun] >= _NOUN_COUNT_FLOOR})
        taught = dict(zip(nouns, map(_coarsen, teacher.maps(patches[index], nouns)), strict=True)) if nouns else {}
        replies = [_reply(tidy(caption), weight, sample, taught, prompt) for caption, weight in weighted.items()]
        if replies:
            examples.append(Example([Exchange(prompt.tokens, replies)], index))
    return examples


def text_examples(captions: Sequence[str], count: int, prompt: Prompt, seed: int) -> list[Example]:
    """Captions written from their own nouns, which keeps up the phrasing of subjects that the photos lack."""
    shuffler = random.Random(seed)
    per_example = CAPTIONS_PER_PHOTO
    usable = [caption for caption in captions if len(caption.split()) <= MAX_CAPTION_WORDS]
    exchanges = []
    for caption in shuffler.sample(usable, min(len(usable), count * per_example)):
        nouns = shuffler.sample(_nouns(caption), len(_nouns(caption)))
        request = prompt.around(f"<|im_start|>User: {' '.join(nouns)}")
        exchanges.append(Exchange(request, [Reply(prompt.encode(f" {tidy(caption)}"))]))
    return [Example(exchanges[start : start + per_example]) for start in range(0, len(exchanges), per_example)]


def consensus_weights(captions: Sequence[str], cider: Cider) -> dict[str, float]:
    """The captions that agree most with the rest, weighted by that agreement. Odd ones out teach a model to guess."""
    agreement = {
        caption: 0.2 + (cider.score(caption, others) if (others := [*captions[:i], *captions[i + 1 :]]) else 0)
        for i, caption in enumerate(captions)
        if len(caption.split()) <= MAX_CAPTION_WORDS
    }
    kept = dict(sorted(agreement.items(), key=lambda item: -item[1])[:CAPTIONS_PER_PHOTO])
    return {caption: value * len(kept) / sum(kept.values()) for caption, value in kept.items()}


def tidy(caption: str) -> str:
    """No final stop and no opening capital, so that the first word is the same token as anywhere else."""
    text = " ".join(caption.replace(" ,", ",").replace(" 's", "'s").split()).rstrip(" .!")
    return text.lower() if text.isupper() or text.istitle() else text[:1].lower() + text[1:]


@cache
def _nouns(caption: str) -> list[str]:
    return [word for word, tag in parser.find_tags(bare_words(caption)) if tag.startswith("NN")]


def _reply(caption: str, weight: float, sample: Sample, taught: dict[str, np.ndarray], prompt: Prompt) -> Reply:
    targets = {i: (taught[word], TEACHER_WEIGHT) for i, word in enumerate(bare_words(caption)) if word in taught}
    for start, stop, label in sample.boxed_mentions(caption):
        targets |= dict.fromkeys(range(start, stop), (box_target(sample.boxes[label], SMOLVLM_CELLS), 1.0))
    tokens: list[int] = []
    maps: dict[int, tuple[np.ndarray, float]] = {}
    for index, word in enumerate(caption.split()):
        spelling = prompt.encode(f" {word}")
        if index in targets:
            target, importance = targets[index]
            maps |= dict.fromkeys(range(len(tokens), len(tokens) + len(spelling)), (target, importance / len(spelling)))
        tokens += spelling
    return Reply(tokens, weight, maps)


def _coarsen(heat: np.ndarray) -> np.ndarray:
    """The teacher's map on the captioner's grid, with each cell's weight shared out by area."""
    fine = np.kron(heat, np.ones((SMOLVLM_CELLS, SMOLVLM_CELLS), heat.dtype))
    return (
        fine.reshape(SMOLVLM_CELLS, len(heat), SMOLVLM_CELLS, len(heat)).mean(axis=(1, 3)).ravel()
        * (len(heat) / SMOLVLM_CELLS) ** 2
    )

"""Tell people's captions from machines' and from spoiled ones."""

import random
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from core.critique.critic import Words, read_sentences
from core.critique.network import Critic
from core.critique.transformations import Neighbours, permuted_words, random_words
from core.metrics.saved import CRITIQUE
from core.training.job import TrainingJob
from core.training.loop import fit
from core.training.objective import Objective, Schedule

SCHEDULE = Schedule("captions", epochs=12, batch_size=128, learning_rate=4e-3, weight_decay=0.1)
EVEN_ODDS = {"machine": 3, "sampled": 3, "random caption": 1, "permuted words": 1, "random words": 1}
"""The paper's mix of negatives."""
ANY_CAPTION = "any caption"
"""A random caption of full strength. Every other photo's caption in a batch serves as one, at no cost."""
_TRAINED_WORDS = 20
_WITHOUT_PHOTO, _WITHOUT_REFERENCE = 0.15, 0.15


@dataclass(frozen=True)
class Written:
    """One photo's captions."""

    human: Sequence[Words]
    machine: Sequence[Words] = ()
    sampled: Sequence[Words] = ()


class Case(NamedTuple):
    photo: int
    reference: Words
    human: Words
    rival: Words


class Cases:
    def __init__(self, photos: np.ndarray, written: Sequence[Written], odds: Mapping[str, float]) -> None:
        self.photos, self._written, self._odds = photos, written, odds
        self.share_of_any_caption = odds.get(ANY_CAPTION, 0) / sum(odds.values())
        self._neighbours = Neighbours(photos)
        self._vocabulary = sorted({word for own in written for words in own.human for word in words})
        self.captions = [(photo, number) for photo, own in enumerate(written) for number in range(len(own.human))]

    def draw(self, photo: int, number: int, dice: random.Random) -> Case:
        own = self._written[photo]
        human, others = own.human[number], [*own.human[:number], *own.human[number + 1 :]]
        ready_made = {"machine": own.machine, "sampled": own.sampled}
        kinds = [kind for kind in self._odds if ready_made.get(kind, kind != ANY_CAPTION)]
        (kind,), strength = dice.choices(kinds, [self._odds[kind] for kind in kinds]), dice.uniform(0.1, 1)
        if kind == "permuted words":
            rival: Words = permuted_words(human, strength, dice)
        elif kind == "random words":
            rival = random_words(human, strength, self._vocabulary, dice)
        else:
            rival = dice.choice(
                ready_made.get(kind) or self._written[self._neighbours.draw(photo, strength, dice)].human
            )
        return Case(photo, dice.choice(others or [()]), human, rival)


class HumanOrNot(Objective):
    """Half of the weight is on humans. A context sometimes loses its photo or its reference, so either can do alone."""

    def __init__(self, critic: Critic, cases: Cases) -> None:
        super().__init__()
        self.critic, self._cases = critic, cases

    def forward(self, batch: Sequence[tuple[int, int]]) -> dict[str, torch.Tensor]:
        dice = random.Random(torch.initial_seed())
        numbers, references, humans, rivals = map(
            list, zip(*(self._cases.draw(*at, dice) for at in batch), strict=True)
        )
        photos = self._cases.photos[numbers]
        for row, luck in enumerate(dice.random() for _ in batch):
            if luck < _WITHOUT_PHOTO and references[row]:
                photos[row] = 0
            elif luck > 1 - _WITHOUT_REFERENCE and photos[row].any():
                references[row] = ()
        sentences = [words[:_TRAINED_WORDS] for words in (*references, *rivals, *humans)]
        contexts, candidates = read_sentences(self.critic, sentences).tensor_split([len(batch)])
        seen = torch.from_numpy(photos).to(contexts.device)
        rival, human = self.critic.every_pair(seen, contexts, candidates).float().chunk(2, dim=1)
        owners, share = torch.tensor(numbers, device=seen.device), self._cases.share_of_any_caption
        others = owners[:, None] != owners
        return {
            "human": functional.softplus(-human.diagonal()).mean() / 2,
            "rival": (1 - share) * functional.softplus(rival.diagonal()).mean() / 2,
            ANY_CAPTION: share * functional.softplus(human[others]).sum() / others.sum().clamp(min=1) / 2,
        }


def new_critic(photos: np.ndarray, seed: int = 0) -> Critic:
    torch.manual_seed(seed)
    critic = Critic()
    critic.mean_photo.copy_(torch.from_numpy(photos.mean(axis=0)))
    return critic


def train_briefly(critic: Critic, cases: Cases, schedule: Schedule, device: str) -> Critic:
    """For work of a minute or so, which is not worth resuming."""
    with tempfile.TemporaryDirectory() as scratch:
        fit(
            HumanOrNot(critic, cases), cases.captions, schedule, TrainingJob(CRITIQUE, (), Path(scratch), device=device)
        )
    return critic

"""Captions with Guiding Objects (Zheng et al., 2019): the sentence grows outward from a chosen word."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.models.heads.basis import Basis
from core.models.heads.head import Memory, Size, State, at, padded
from core.models.heads.parts import projection
from core.models.heads.views import WHOLE
from core.models.heads.words import END, UNKNOWN
from core.papers.up_down import UP_DOWN, UpDown
from core.training.heads.material import Example, ended
from core.training.heads.objectives import Classroom, SideLesson
from core.training.heads.objects import object_names
from core.training.heads.paper import CAPTIONS, DETECTION, Facts, Stage, Survey, labelled

SEQUENCE = "sequence"
"""[photos, objects]: the tokens of the objects that are to come on the right, padded with the end token."""
LONGEST_SEQUENCE, DETECTED_FROM = 3, 0.4
_GUIDES_OF_A_PHOTO = 8
_ODDS_OF_AN_OBJECT, _ODDS_BY_TAG = 2, {"NOUN": 1, "VERB": 0.2, "ADJ": 0.2}
_SEEN_FROM = 3


class Leftward(UpDown):
    """It reads the object sequence, a start token and the guiding word, and then writes backwards."""

    def begin(self, memory: Memory) -> State:
        state = super().begin(memory)
        for tokens in memory[SEQUENCE].unbind(dim=1):
            read, _ = self.step(memory, state, self.embed(tokens))
            state = tuple(new.where(tokens[:, None] != END, old) for new, old in zip(read, state, strict=True))
        return state


class ObjectClassifier(nn.Module):
    """The odds of each class, and of each of its names."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__()
        spelled = [
            {own for name in chain(*names) for own in basis.vocabulary.spell(name)} for names in basis.facts["objects"]
        ]
        self.tokens = sorted(set().union(*spelled))
        members = [[token in own for token in self.tokens] for own in spelled]
        self.members = nn.Buffer(torch.tensor(members, dtype=torch.float32), persistent=False)
        self.hidden = nn.Sequential(nn.Dropout(0.2), projection(basis.whole_width, size.hidden))
        self.odds = nn.Linear(size.hidden, len(spelled) + len(self.tokens))
        nn.init.constant_(self.odds.bias, -4)

    def forward(self, whole: Tensor) -> Tensor:
        return self.odds(self.hidden(whole)).float()

    def detect(self, whole: Tensor) -> list[list[tuple[int, float]]]:
        """For each photo, a name and a chance for its likeliest class, and for the others that pass the threshold."""
        if not self.tokens:
            return [[] for _ in whole]
        classes, names = self(whole).sigmoid().split([*self.members.shape], dim=1)
        chances, order = (classes * self.members.amax(dim=1)).sort(descending=True)
        best = (names[:, None] * self.members).argmax(dim=2).gather(1, order)
        counts = (chances > DETECTED_FROM).sum(dim=1).clamp(min=1).tolist()
        return [
            [(self.tokens[name], chance) for name, chance in zip(own[:count], odds[:count], strict=True)]
            for own, odds, count in zip(best.tolist(), chances.tolist(), counts, strict=True)
        ]


class Cgo(UpDown):
    """Itself the right-hand LSTM, and so a plain captioner too."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.left, self.classifier = Leftward(basis, size), ObjectClassifier(basis, size)
        self.unseen: frozenset[str] = frozenset(basis.facts["unseen"])
        common = (basis.vocabulary.words[token] for token in basis.concepts)
        self.stand_ins = [word for word in common if word.isalpha() and word not in self.unseen]


class LeftPart(NamedTuple):
    photo: int
    sequence: list[int]
    backwards: list[int]
    """The guiding word, and the words before it."""

    def length(self) -> int:
        return len(self.backwards)


class WriteLeft(SideLesson):
    head: Cgo

    def __init__(self, head: Cgo, room: Classroom) -> None:
        super().__init__(head, room)
        head.left.load_state_dict(head.state_dict(), strict=False)  # which already knows what regions are called
        self.train_only(head.left)

    def forward(self, batch: Sequence[LeftPart]) -> dict[str, Tensor]:
        left = self.head.left
        sequences, _ = padded([part.sequence for part in batch], left.device)
        tokens, real = padded([ended(part.backwards) for part in batch], left.device)
        real[:, 0] = False
        trace = left.unroll(left.remember(self.room.training.views_of(batch)) | {SEQUENCE: sequences}, tokens)
        return {"words": -left.true_log_probs(at(trace, real), tokens[real]).mean()}


class Classify(SideLesson):
    head: Cgo

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        classifier, material = self.head.classifier, self.room.training
        names = material.words_used(batch)[:, classifier.tokens].to(self.head.device)
        targets = torch.cat([(names @ classifier.members.T > 0).float(), names], dim=1)
        odds = classifier(self.head.tensors(material.views_of(batch))[WHOLE])
        return {"objects": functional.binary_cross_entropy_with_logits(odds, targets, reduction="sum") / len(batch)}


def left_parts(room: Classroom) -> list[LeftPart]:
    material, dice, parts = room.training, random.Random(0), []
    objects = {
        token for names in object_names(material) for name in chain(*names) for token in material.vocabulary.spell(name)
    }
    for photo, captions, odds in material.examples:
        for caption in filter(None, dice.choices(captions, odds, k=_GUIDES_OF_A_PHOTO)):
            weights = [
                _ODDS_OF_AN_OBJECT if token in objects else _ODDS_BY_TAG.get(tag, 0) * (token != UNKNOWN) + 1e-6
                for token, tag in zip(caption, material.tags(caption), strict=True)
            ]
            (guide,) = dice.choices(range(len(caption)), weights)
            later = [token for token in dict.fromkeys(caption[guide + 1 :]) if token in objects]
            parts.append(LeftPart(photo, later[:LONGEST_SEQUENCE], caption[guide::-1]))
    return parts


def _facts(survey: Survey) -> Facts:
    """A word is unseen if nearly all its uses are withheld."""
    material = survey.material
    paired, everywhere = (
        Counter(token for example in examples for token in chain(*example.captions))
        for examples in (material.examples, material.labelled)
    )
    unseen = [
        material.vocabulary.words[token] for token, uses in everywhere.items() if paired[token] < min(_SEEN_FROM, uses)
    ]
    return {"objects": object_names(material), "unseen": unseen}


CGO = replace(
    UP_DOWN,
    head=Cgo,
    method="""\
Two `up-down` models. One reads the objects that are to come and then the guiding word, and writes backwards to the
start of the sentence. The other reads all that, and goes on to the end. A guiding word that it never learned is read as
the nearest that it did, by MiniLM. Unguided, a classifier of COCO's classes picks the guiding object: one that was held
out, if it finds any, or else the likeliest. With an opening or a template, the second model writes alone.

Departures: those of `up-down`. Any noun, and now and then a verb or an adjective, guides in training, so that any word
can in use. The left model starts from the right one's weights. The classifier reads the pooled vector, takes its labels
from the captions, and also chooses among a class's names. A user's further objects are constrained to appear.""",
    stages=(
        CAPTIONS,
        Stage(Classify, replace(DETECTION.schedule, name="objects"), labelled),
        Stage(
            WriteLeft,
            replace(
                CAPTIONS.schedule,
                name="left parts",
                epochs=3,
                batch_size=128,
                learning_rate=3e-3,
                length=LeftPart.length,
            ),
            left_parts,
        ),
    ),
    facts=_facts,
)

"""How `unsupervised` learns, from its corpus alone, to turn concepts into a sentence."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path

import torch
from torch import Tensor

from core.datasets import Sample
from core.datasets.lexicon import class_lexicon
from core.encoders import DETR_CLASSES
from core.grammar.forms import lemma
from core.grammar.people import PEOPLE
from core.models.heads.head import Memory
from core.papers.unsupervised import Unsupervised, detected_concepts
from core.sight.detector import coco_classes
from core.training.heads.material import padded_texts, several_of
from core.training.heads.objectives import Classroom, SideLesson
from core.training.heads.paper import Facts, Survey
from core.training.heads.policy import GroupCritical
from core.training.rewards import CIDER, metric_reward

PEERS, AGREEMENT_WEIGHT = 12, 0.25
"""Without cross-entropy beside it, agreement leaves a few dozen captions."""
_SURVEYED, _SENTENCES_OF_A_DOCUMENT = 2000, 5
_OTHER_NAMES = {"person": sorted(PEOPLE), "dog": ["puppy"], "bicycle": ["bike"], "sports ball": ["ball"]}


def concept_facts(survey: Survey) -> Facts:
    """For each token, the concept that it names, or -1."""
    numbers = {name: number for number, name in coco_classes().items()}
    labels = class_lexicon([name, *_OTHER_NAMES.get(name, ())] for name in numbers).labels

    def concept(word: str) -> int:
        if not (label := labels.get(word)):
            return -1
        return numbers[label] + DETR_CLASSES * (word in ("people", "crowd") or lemma(word, "NOUN") != word)

    return {"concept_of": [*map(concept, survey.material.vocabulary.words)]}


class Draft(SideLesson):
    """Restore a sentence from its concepts. Others are thrown in, as often as photos hold them and texts do not."""

    head: Unsupervised

    def __init__(self, head: Unsupervised, room: Classroom) -> None:
        super().__init__(head, room)
        photos = head.tensors(room.training.views_of(several_of(room.training.unpaired, _SURVEYED)))
        detected, named = detected_concepts(photos).ceil(), self.named(several_of(room.texts, _SURVEYED))
        self._unsaid = (detected.mean(dim=0) - named.mean(dim=0)).clamp(min=0)

    def forward(self, batch: Sequence[list[int]]) -> dict[str, Tensor]:
        tokens = padded_texts(batch, self.head.device)
        return SideLesson(self.head.drafter, self.room).text_losses(self.told(batch), tokens)

    def named(self, texts: Sequence[list[int]]) -> Tensor:
        return self.head.named(padded_texts(texts, self.head.device)).amax(dim=1)

    def told(self, texts: Sequence[list[int]]) -> Memory:
        named = self.named(texts)
        return self.head.drafter.told(named.maximum(torch.bernoulli(self._unsaid.expand_as(named))))


class Agree(Draft):
    """A draft earns its CIDEr against sentences that name the same concepts, and so keeps to what those make likely."""

    def __init__(self, head: Unsupervised, room: Classroom) -> None:
        super().__init__(head, room)
        self._concept_of, self._peers = head.concept_of.tolist(), defaultdict(list)
        sentences = [*map(room.training.vocabulary.decode, room.texts)]
        for tokens, sentence in zip(room.texts, sentences, strict=True):
            self._peers[self._concepts(tokens)].append(sentence)
        shuffled = [sentences[number] for number in torch.randperm(len(sentences))]
        documents = [*map(_as_references, batched(shuffled, _SENTENCES_OF_A_DOCUMENT, strict=False))]
        reward = metric_reward(CIDER, [*documents, _as_references([""])], "cpu")
        self.critical = GroupCritical(head.drafter, replace(room, reward=reward))

    def forward(self, batch: Sequence[list[int]]) -> dict[str, Tensor]:
        self.head.drafter.eval()
        memory = self.told(batch)
        peers = [_as_references(several_of(self._peers[self._concepts(own)], PEERS)) for own in batch]
        policy = self.critical.policy_loss(memory, peers)
        return super().forward(batch) | {"policy": AGREEMENT_WEIGHT * policy}

    def _concepts(self, tokens: list[int]) -> frozenset[int]:
        return frozenset(self._concept_of[token] for token in tokens)


def _as_references(sentences: Sequence[str]) -> Sample:
    return Sample("", Path(), tuple(sentences))

"""What OmniNet learns beside captions: to tag their words, and to answer questions that are made from boxes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from core.grammar.medoids import NO_TAG, TAG_NUMBERS
from core.models.heads.head import MOST_STEPS, padded
from core.papers.omninet import ANSWERS, OmniNet
from core.training.heads.material import Example, Material, one_of
from core.training.heads.objectives import Classroom, CrossEntropy
from core.training.heads.paper import WARMED_CAPTIONS, transformer_paper

_SIDE_WEIGHT, _TAGGED_OF_A_BATCH = 0.3, 8
_COUNTS = ANSWERS[2:]


class Question(NamedTuple):
    photo: int
    tokens: list[int]
    answer: str


def questions(material: Material) -> dict[int, list[Question]]:
    """By photo. Half of those that ask whether a thing is there are about one that is not."""
    boxed = {own.photo: sample for own in material.examples if (sample := material.samples[own.photo]).fully_boxed}
    spell = material.vocabulary.spell
    labels = [label for sample in boxed.values() for label in sample.boxes if spell(label)]
    dice, asked = torch.Generator().manual_seed(0), {}
    for photo, sample in boxed.items():
        own = []
        for label in filter(spell, sample.boxes):
            own.append((f"is there a {label}", "yes"))
            own.append((f"how many {label}", _COUNTS[min(len(sample.boxes[label]), len(_COUNTS)) - 1]))
            others = (labels[number] for number in torch.randint(len(labels), (10,), generator=dice))
            own += [(f"is there a {other}", "no") for other in others if other not in sample.boxes][:1]
        if own:
            asked[photo] = [Question(photo, material.vocabulary.encode(text), answer) for text, answer in own]
    return asked


def answering(head: OmniNet, material: Material, asked: Sequence[Question]) -> tuple[Tensor, Tensor]:
    """The odds of the answers, and the true ones."""
    photos, text = head.tensors(material.views_of(asked)), padded([own.tokens for own in asked], head.device)
    answers = torch.tensor([ANSWERS.index(own.answer) for own in asked], device=head.device)
    return head.answer(head.see([photos]), head.hear(*text)), answers


def tagging(head: OmniNet, material: Material, captions: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    """The odds of the tags, and the true ones, for all the words in a row."""
    rows = [[TAG_NUMBERS.get(tag, NO_TAG) for tag in material.tags(caption)] for caption in captions]
    (tokens, real), (tags, _) = padded(captions, head.device), padded(rows, head.device)
    return head.tag(head.hear(tokens, real), tags)[real], tags[real]


class AllTasks(CrossEntropy):
    head: OmniNet

    def __init__(self, head: OmniNet, room: Classroom) -> None:
        super().__init__(head, room)
        self._questions = questions(room.training)

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        material, sides = self.room.training, {}
        if captions := [
            own[:MOST_STEPS] for example in batch[:_TAGGED_OF_A_BATCH] if (own := one_of(example.captions))
        ]:
            sides["tags"] = tagging(self.head, material, captions)
        if asked := [one_of(self._questions[own.photo]) for own in batch if own.photo in self._questions]:
            sides["answers"] = answering(self.head, material, asked)
        losses = {name: _SIDE_WEIGHT * functional.cross_entropy(*side) for name, side in sides.items()}
        return super().forward(batch) | losses


OMNINET = replace(
    transformer_paper(
        OmniNet,
        """\
Peripherals turn a photo, a clip or a text into vectors over time and space. One processor keeps a temporal cache
and a spatial one, and its decoder attends to the first, and then to the second under the first's gate. Each task
has an embedding and an output layer, and shares all else. It learns three together: captioning, part-of-speech
tagging, and answering questions about a photo.

Departures: the tags are model-labelled, and of the captions. The questions ask whether a thing is there and how
many there are, and are made from COCO's boxes; without such boxes, that task is left out. It has seen no video: the
path for clips is tested on synthetic ones. Each step sums the tasks' losses, where the paper trains them
asynchronously. The small size has two layers on each side, and SigLIP's pooled vector is added to each cell. Only
captioning is offered.""",
    ),
    stages=(WARMED_CAPTIONS._replace(objective=AllTasks),),
)

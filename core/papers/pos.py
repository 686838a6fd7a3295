"""Captioning guided by part of speech (Deshpande et al., 2019): variety comes from templates, not from a wide beam."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.controls import Steering
from core.encoders import DETR_CLASSES
from core.grammar.medoids import NO_TAG, medoid_templates, numbered
from core.models.heads.basis import Basis
from core.models.heads.convolutions import MaskedConvolutions
from core.models.heads.head import FEATURES, MOST_STEPS, Memory, Size, State, Trace, for_each_row
from core.models.heads.parallel import ParallelHead
from core.models.heads.parts import CELLS, WholePhoto, projection, read_padded
from core.models.heads.views import DETECTED, GRID, WHOLE
from core.training.heads.material import Example, unpadded
from core.training.heads.objectives import CrossEntropy
from core.training.heads.paper import CAPTIONS, Facts, Paper, Survey

TEMPLATE, TEMPLATE_ODDS = "template", "template_odds"
"""In the memory: the encoded template, and the classifier's odds for each medoid."""
DRAWS, TEMPLATES_TRIED = 50, 8
_MEDOIDS, _PAPERS_MEDOIDS = 256, 1024
_SCENE = "scene"
_PLACE_WIDTH, _CLASSIFIER_WEIGHT = 16, 0.1


class Pos(ParallelHead):
    views = (GRID, DETECTED)
    places = GRID

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.templates: list[str] = basis.facts["medoids"]
        self.medoids = nn.Buffer(torch.tensor(numbered([own.split() for own in self.templates])), persistent=False)
        self.classifier = nn.Sequential(
            nn.Dropout(0.3), projection(basis.whole_width, size.attention), nn.Linear(size.attention, len(self.medoids))
        )
        self.tags, self.reader = nn.Embedding(NO_TAG + 1, 32), nn.LSTM(32, size.hidden // 2, bidirectional=True)
        self.photo, self.objects = WholePhoto(basis, size.width), nn.Linear(DETR_CLASSES, size.width, bias=False)
        self.by_place = nn.Linear(size.hidden, MOST_STEPS * _PLACE_WIDTH)
        self.template_in = nn.Linear(_PLACE_WIDTH, size.width, bias=False)
        self.cells, self.decoder = projection(basis.cell_width, size.width), MaskedConvolutions(size.width)

    def encode(self, tags: Tensor) -> Tensor:
        """One vector for each whole template."""
        return torch.cat([*read_padded(self.reader, self.tags(tags), tags != NO_TAG)[1][0]], dim=1)

    def numbered(self, templates: Sequence[Sequence[str]]) -> Tensor:
        return torch.tensor(numbered(templates), device=self.device)

    def look(self, views: Memory) -> Memory:
        classes, chances = views[DETECTED].unbind(dim=2)
        objects = chances.new_zeros(len(chances), DETR_CLASSES).scatter_reduce(1, classes.long(), chances, "amax")
        odds = self.classifier(views[WHOLE]).float()
        scene = self.photo(views[WHOLE]) + self.objects(objects)
        memory = views | {_SCENE: scene, CELLS: self.cells(views[GRID]), TEMPLATE_ODDS: odds}
        return memory if self.training else memory | {TEMPLATE: self.encode(self.medoids[odds.argmax(dim=1)])}

    def steer(self, memory: Memory, ways: Sequence[Steering]) -> Memory:
        if not any(given := [bool(way.template) for way in ways]):
            return memory
        own = self.encode(self.numbered([way.tags for way in ways]))
        return memory | {TEMPLATE: own.where(torch.tensor(given, device=self.device)[:, None], memory[TEMPLATE])}

    def begin(self, memory: Memory) -> State:
        """First, what is added to the word in each place to come."""
        template = self.template_in(self.by_place(memory[TEMPLATE]).unflatten(1, (MOST_STEPS, -1)))
        return for_each_row(memory[_SCENE], len(template))[:, None] + template, *self.decoder.blank(template)

    def read(self, memory: Memory, state: State, words: Tensor) -> tuple[State, Trace]:
        context, *past = state
        last = context.shape[1] - 1
        inputs = words + context[:, torch.arange(words.shape[1]).clamp(max=last)]
        features, looks, past = self.decoder(inputs, past, memory[CELLS])
        return (context[:, min(words.shape[1], last) :], *past), {FEATURES: features} | self.looking([looks])


class Separately(CrossEntropy):
    """The captioner is given each caption's own tags, and the classifier learns the medoid nearest to them."""

    head: Pos

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        memory, tokens, real = self.read(batch)
        tags = self.head.numbered([*map(self.room.training.template, unpadded(tokens))])
        odds, distances = (
            for_each_row(memory[TEMPLATE_ODDS], len(tokens)),
            (tags[:, None] != self.head.medoids).sum(dim=2),
        )
        trace = self.head.unroll(memory | {TEMPLATE: self.condition(tags, odds, distances)}, tokens)
        choosing = functional.cross_entropy(odds[real[:, 0]], distances.argmin(dim=1)[real[:, 0]])
        return self.losses(trace, tokens, real) | {"templates": _CLASSIFIER_WEIGHT * choosing}

    def condition(self, tags: Tensor, odds: Tensor, distances: Tensor) -> Tensor:
        return self.head.encode(tags)


class Jointly(Separately):
    """The captioner is given the nearest of several medoids that the classifier draws, so its loss reaches that too."""

    def condition(self, tags: Tensor, odds: Tensor, distances: Tensor) -> Tensor:
        return self.nearest(self.draw(odds), distances) @ self.head.encode(self.head.medoids)

    def draw(self, odds: Tensor) -> Tensor:
        """[rows, draws, medoids]: the odds with Gumbel noise."""
        return odds[:, None] - torch.rand(len(odds), DRAWS, odds.shape[1], device=odds.device).log_().neg_().log_()

    def nearest(self, drawn: Tensor, distances: Tensor) -> Tensor:
        """One medoid, with the gradient of the softmax."""
        kept = drawn[range(len(drawn)), distances.gather(1, drawn.argmax(dim=2)).argmin(dim=1)].softmax(dim=1)
        return functional.one_hot(kept.argmax(dim=1), kept.shape[1]) + (kept - kept.detach())


def _facts(survey: Survey) -> Facts:
    captions = [caption for example in survey.material.examples for caption in example.captions]
    count = _PAPERS_MEDOIDS if survey.full_size else _MEDOIDS
    return {"medoids": [" ".join(tags) for tags in medoid_templates(captions, survey.material.template, count)]}


_METHOD = f"""\
The captions' tag sequences are clustered by k-medoids, and a classifier predicts the medoids that suit a photo. An LSTM
encodes a template as one vector. That, the photo and the detector's objects condition a convolutional decoder, each
layer of which attends to the grid. A word's map is the first layer's: the last one looks at the background. Several
captions come from several templates, each decoded greedily. A predicted template is a soft condition; a user's own is
enforced as well.

{{}}

Departures: the small size has {_MEDOIDS} medoids, not {_PAPERS_MEDOIDS:,}, and they are found in a sample of the
captions. Each place in the sentence has its own linear view of the template's vector. Tags are model-labelled.
A single caption is the best of {TEMPLATES_TRIED} templates by probability, not by consensus."""
POS = Paper(
    Pos,
    Size(512, 512, 512),
    _METHOD.format("The captioner learns from each caption's own tags, and apart from the classifier."),
    (CAPTIONS._replace(objective=Separately),),
    Size(hidden=128),
    _facts,
)
JOINT = replace(
    POS,
    method=_METHOD.format(f"""\
In training the classifier draws {DRAWS} templates by Gumbel-softmax. The captioner is given the one nearest to the
caption's tags, so its loss trains the classifier too."""),
    stages=(CAPTIONS._replace(objective=Jointly),),
)

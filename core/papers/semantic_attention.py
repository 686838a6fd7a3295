"""Image Captioning with Semantic Attention (You et al., 2016)."""

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import CONCEPT, CONCEPTS, FEATURES, Head, Lesson, Memory, Size, State, Trace
from core.models.heads.parts import ConceptDetector, WholePhoto, by_photo, weighted_sum
from core.models.heads.views import WHOLE
from core.training.heads.paper import CAPTIONS, DETECTION, Paper

ATTRIBUTES, INPUT_WEIGHTS, OUTPUT_WEIGHTS = "attributes", "input_weights", "output_weights"
_ATTRIBUTE_COUNT = 10
_PENALTY_WEIGHT = 0.005


class SemanticAttention(Head):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.detector, self.photo = ConceptDetector(basis, size), WholePhoto(basis, size.width)
        self.lstm = nn.LSTMCell(size.width, size.hidden)
        self.input_query = nn.Linear(size.width, size.width, bias=False)
        self.output_query = nn.Linear(size.hidden, size.width, bias=False)
        self.input_scale = nn.Parameter(torch.ones(size.width))
        self.output_scale = nn.Linear(size.width, size.hidden, bias=False)

    def look(self, views: Memory) -> Memory:
        detected = self.detector.likeliest(self.detector.chances(views[WHOLE]), _ATTRIBUTE_COUNT)
        return views | detected | {ATTRIBUTES: self.embed(detected[CONCEPTS])}

    def begin(self, memory: Memory) -> State:
        return self.lstm(self.photo(memory[WHOLE]))

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        attributes = memory[ATTRIBUTES]
        heard, before = _attend(self.input_query(word), attributes)
        hidden, cell = self.lstm(word + self.input_scale * heard, state)
        said, after = _attend(self.output_query(hidden), attributes.tanh())
        leading = memory[CONCEPTS].gather(1, by_photo(after.argmax(dim=1), len(attributes))).flatten()
        trace = {INPUT_WEIGHTS: before, OUTPUT_WEIGHTS: after, CONCEPT: leading}
        return (hidden, cell), trace | {FEATURES: hidden + self.output_scale(said)}

    def penalties(self, lesson: Lesson) -> dict[str, Tensor]:
        """Use every attribute in the course of the sentence, and few at a time."""
        both = torch.stack([lesson.trace[INPUT_WEIGHTS], lesson.trace[OUTPUT_WEIGHTS]]).float()
        weights = both * lesson.real[..., None] + 1e-8
        spread, sparseness = weights.sum(dim=2).norm(dim=-1), weights.sqrt().sum(dim=-1).square()
        return {"attributes": _PENALTY_WEIGHT * (spread.sum() + sparseness.sum())}


def _attend(query: Tensor, attributes: Tensor) -> tuple[Tensor, Tensor]:
    scores = (by_photo(query, len(attributes)) @ attributes.mT).flatten(0, 1)
    weights = (scores / query.shape[1] ** 0.5).softmax(dim=1)
    return weighted_sum(weights, attributes), weights


SEMANTIC_ATTENTION = Paper(
    SemanticAttention,
    Size(512, 300),
    f"""\
A detector names {_ATTRIBUTE_COUNT} attributes of the photo, which is itself shown only once. The last word attends
to them on the way into the LSTM, and the new state attends to them on the way out. A penalty asks for all of them over
the sentence, and few at each word.

Departures: the attributes come from a multi-label classifier on the whole photo, one of the paper's three sources.""",
    stages=(DETECTION, CAPTIONS),
)

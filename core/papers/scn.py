"""Semantic Compositional Networks (Gan et al., 2017): the photo's tags compose the LSTM's weights."""

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import FEATURES, Head, Memory, Size, State, Trace
from core.models.heads.parts import ConceptDetector, WholePhoto
from core.models.heads.views import WHOLE
from core.training.heads.paper import CAPTIONS, DETECTION, Paper

TAGS = "tags"
_GATES = 4
_TAGS_SHOWN = 10


class Composed(nn.Module):
    """W(s) x = A diag(B s) C x, with its own three factors for each of the LSTM's gates."""

    def __init__(self, inputs: int, tags: int, size: Size) -> None:
        super().__init__()
        factors = size.attention
        self.inner, self.mixture = nn.Linear(inputs, _GATES * factors, False), nn.Linear(tags, _GATES * factors, False)
        self.outer = nn.Parameter(torch.randn(_GATES, factors, size.hidden) / factors**0.5)

    def forward(self, inputs: Tensor, mixture: Tensor) -> Tensor:
        """[gates, rows, hidden]. `mixture` is B s."""
        return (self.inner(inputs) * mixture).unflatten(1, (_GATES, -1)).transpose(0, 1) @ self.outer


class Scn(Head):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.detector, self.photo = ConceptDetector(basis, size), WholePhoto(basis, size.hidden)
        tags = self.embeddings.shape[1]
        self.from_word, self.from_hidden = Composed(size.width, tags, size), Composed(size.hidden, tags, size)
        self.bias = nn.Parameter(torch.zeros(_GATES, 1, size.hidden))

    def look(self, views: Memory) -> Memory:
        chances = self.detector.chances(views[WHOLE])
        return views | self.detector.likeliest(chances, _TAGS_SHOWN) | {TAGS: chances}

    def begin(self, memory: Memory) -> State:
        tags, photo = self.detector.meaning(memory[TAGS]), self.photo(memory[WHOLE])
        blank = torch.zeros_like(photo)
        return blank, blank, photo, self.from_word.mixture(tags), self.from_hidden.mixture(tags)

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        hidden, cell, photo, *mixtures = state
        gates = self.from_word(word, mixtures[0]) + self.from_hidden(hidden, mixtures[1]) + photo + self.bias
        write, keep, show = gates[:3].sigmoid()
        cell = keep * cell + write * gates[3].tanh()
        hidden = show * cell.tanh()
        return (hidden, cell, torch.zeros_like(photo), *mixtures), {FEATURES: hidden}


SCN = Paper(
    Scn,
    Size(512, 300, 512),
    """\
A detector gives the chance of each of up to 1,000 tags. Those chances compose the LSTM's input and recurrent matrices,
as a factored mixture of one LSTM for each tag. The photo itself enters at the first step alone.

Departures: the tags are content words, and the mixture reads them through their frozen embeddings.""",
    stages=(DETECTION, CAPTIONS),
    small_size=Size(attention=96),
)

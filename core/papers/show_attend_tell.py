"""Show, Attend and Tell (Xu et al., 2015), with soft and with hard attention."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.models.heads.basis import Basis
from core.models.heads.head import ATTENTION, FEATURES, PLACE, Head, Lesson, Memory, Size, State, Trace, for_each_row
from core.models.heads.parts import CELLS, Attention, FirstState, WholePhoto, projection, weighted_sum
from core.models.heads.views import GRID, WHOLE
from core.training.heads.paper import Paper

COVERAGE_WEIGHT = 0.02
REINFORCE_WEIGHT, ENTROPY_WEIGHT = 0.05, 0.002
_SAMPLED = "sampled"


class ShowAttendTell(Head):
    views = (GRID,)
    places = GRID

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size, features=size.width)
        self.cells, self.first_state = projection(basis.cell_width, size.width), FirstState(basis, size)
        self.photo = WholePhoto(basis, size.width)
        self.attention = Attention(size.width, size.hidden, size.attention)
        self.lstm = nn.LSTMCell(2 * size.width, size.hidden)
        self.deep_output = nn.Linear(size.hidden + size.width, size.width)

    def look(self, views: Memory) -> Memory:
        memory = views | self.attention.remember(self.cells(views[GRID]))
        return memory | {CELLS: memory[CELLS] + self.photo(views[WHOLE])[:, None]}

    def begin(self, memory: Memory) -> State:
        return self.first_state(memory)

    def attend(self, memory: Memory, hidden: Tensor) -> tuple[Tensor, Trace]:
        raise NotImplementedError

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        context, trace = self.attend(memory, state[0])
        hidden, cell = self.lstm(torch.cat([word, context], dim=1), state)
        return (hidden, cell), trace | {FEATURES: word + self.deep_output(torch.cat([hidden, context], dim=1))}


class Soft(ShowAttendTell):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.gate = nn.Linear(size.hidden, 1)

    def attend(self, memory: Memory, hidden: Tensor) -> tuple[Tensor, Trace]:
        context, weights = self.attention(memory, hidden)
        return self.gate(hidden).sigmoid() * context, {ATTENTION: weights}

    def penalties(self, lesson: Lesson) -> dict[str, Tensor]:
        """Over a sentence, each cell should get about the same attention."""
        received = (lesson.trace[ATTENTION] * lesson.real[..., None]).sum(dim=1)[lesson.real[:, 0]]
        return {"coverage": COVERAGE_WEIGHT * (1 - received).square().sum()}


class Hard(ShowAttendTell):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.baseline = nn.Buffer((self.word_bias.exp() @ self.word_bias).detach())

    def look(self, views: Memory) -> Memory:
        """In training, half of the photos take the expectation in place of a sample."""
        luck = torch.rand(len(views[GRID]), device=self.baseline.device)
        return super().look(views) | {_SAMPLED: (luck < 0.5) | (not self.training)}

    def attend(self, memory: Memory, hidden: Tensor) -> tuple[Tensor, Trace]:
        weights = self.attention.scores(memory, hidden).float().softmax(dim=-1)
        place = torch.multinomial(weights.detach(), 1)[:, 0] if self.training else weights.argmax(dim=1)
        sampled = for_each_row(memory[_SAMPLED], len(hidden))
        used = torch.where(sampled[:, None], functional.one_hot(place, weights.shape[1]), weights)
        return weighted_sum(used, memory[CELLS]), {ATTENTION: weights, PLACE: place, _SAMPLED: sampled}

    def penalties(self, lesson: Lesson) -> dict[str, Tensor]:
        """REINFORCE, with a moving baseline for each word, and a bonus for entropy."""
        weights, counted = lesson.trace[ATTENTION].clamp(min=1e-12), lesson.real & lesson.trace[_SAMPLED]
        choices = weights.gather(2, lesson.trace[PLACE][..., None])[..., 0].log()
        likelihoods = lesson.log_probs.detach()
        advantage = ((likelihoods - self.baseline) * counted).sum(dim=1, keepdim=True)
        self.baseline.lerp_(likelihoods[lesson.real].mean(), 0.1)
        return {
            "choices": -REINFORCE_WEIGHT * (advantage * choices * counted).sum(),
            "entropy": ENTROPY_WEIGHT * ((weights * weights.log()).sum(dim=2) * counted).sum(),
        }


_paper = partial(Paper, paper_size=Size(1800, 512, 512), small_size=Size(hidden=240))
_DEPARTURES = """\
Departures: the grid is 7 x 7, not 14 x 14. The first state comes from SigLIP's pooled vector, not the grid's mean,
and that vector is added to each cell as it is read."""
SOFT = _paper(
    Soft,
    method=f"""\
Before each word, the LSTM's state weighs the cells of a grid, and it reads their gated, weighted sum. A penalty asks
that every cell be looked at in the course of the sentence.

{_DEPARTURES}""",
)
HARD = _paper(
    Hard,
    method=f"""\
Before each word, the LSTM reads exactly one cell of a grid. It learns which by REINFORCE, with a moving baseline and
an entropy bonus. For half of the training photos, the expected cell stands in for a sampled one.

{_DEPARTURES}
The baseline is for each word, so that short captions are not favoured. In use, it takes the likeliest cell.""",
)

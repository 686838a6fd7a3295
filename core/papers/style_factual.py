"""The style-factual LSTM (Chen et al., 2018): gates blend factual and styled matrices inside one cell."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.models.heads.basis import Basis
from core.models.heads.head import FEATURES, GATE, STYLE, Memory, Size, State, Trace, at
from core.models.heads.parts import lstm_state, pick
from core.papers.show_tell import SHOW_TELL, ShowTell
from core.training.heads.material import StyledExample
from core.training.heads.objectives import Classroom, SideLesson
from core.training.heads.paper import CAPTIONS, STYLES, Stage, styled
from core.training.heads.styles import BORROWING, style_facts

AGREEMENT_WEIGHT = 1.1


class StyleMatrices(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.word, self.hidden = (nn.Linear(width, 4 * size.hidden, bias=False) for width in (size.width, size.hidden))
        self.gates = nn.Sequential(nn.Linear(size.hidden, size.attention), nn.Tanh(), nn.Linear(size.attention, 2))

    def forward(self, word: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """[rows, 2, ...]: what the word and the state add to the cell, and the gate of each."""
        return torch.stack([self.word(word), self.hidden(hidden)], dim=1), self.gates(hidden).sigmoid()[..., None]


class StyleFactual(ShowTell):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.matrices: Sequence[StyleMatrices] = nn.ModuleList(StyleMatrices(size) for _ in self.styles[:-1])  # type: ignore[assignment]

    def begin(self, memory: Memory) -> State:
        return *super().begin(memory), *([memory[STYLE]] if STYLE in memory else [])

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        if STYLE not in memory:
            return super().step(memory, state, word)
        (hidden, cell, style), lstm = state, self.lstm
        factual = torch.stack([word @ lstm.weight_ih.T, hidden @ lstm.weight_hh.T], dim=1)
        styled, gates = (
            pick(own, style) for own in zip(*(matrices(word, hidden) for matrices in self.matrices), strict=True)
        )
        gates = gates * (style < len(self.matrices))[:, None, None]
        hidden, cell = lstm_state(
            (gates * styled + (1 - gates) * factual).sum(dim=1) + lstm.bias_ih + lstm.bias_hh, cell
        )
        return (hidden, cell, style), {FEATURES: hidden, GATE: gates.mean(dim=(1, 2))}


class LearnAdaptively(SideLesson):
    """Where the styled and the factual model agree, the factual one teaches. Elsewhere the caption does."""

    head: StyleFactual

    def __init__(self, head: StyleFactual, room: Classroom) -> None:
        super().__init__(head, room)
        self.train_only(*head.matrices)
        for matrices in head.matrices:
            matrices.word.weight.data.copy_(head.lstm.weight_ih)
            matrices.hidden.weight.data.copy_(head.lstm.weight_hh)

    def forward(self, batch: Sequence[StyledExample]) -> dict[str, Tensor]:
        memory, tokens, real = self.read_styled(batch)
        own, factual, agreement = self.compare(memory, tokens, real)
        errors = functional.nll_loss(own, tokens[real], reduction="none")
        divergence = (own.exp() * (own - factual)).sum(dim=1)
        return {"words": ((1 - agreement) * errors).mean(), "facts": AGREEMENT_WEIGHT * (agreement * divergence).mean()}

    def compare(self, memory: Memory, tokens: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Both models' log-probabilities at each word, and the inner product of their probabilities."""
        head = self.head.eval()  # dropout would be taken for disagreement
        own = head.log_probs(at(head.unroll(memory, tokens), real))
        with torch.no_grad():
            plain = {name: values for name, values in memory.items() if name != STYLE}
            factual = head.log_probs(at(head.unroll(plain, tokens), real))
            return own, factual, (own + factual).exp().sum(dim=1)


STYLE_FACTUAL = replace(
    SHOW_TELL,
    head=StyleFactual,
    method=f"""\
`show-tell` is trained and frozen. Each style then learns a second set of the LSTM's matrices, and two gates that blend
them with the factual ones, word by word. Where the blend and the factual model agree on the next word, the factual
model teaches; elsewhere the styled caption does. A word shows the mean of its two gates.

Departures: the styles share one factual model. {BORROWING}""",
    stages=(CAPTIONS, Stage(LearnAdaptively, STYLES, styled)),
    facts=style_facts,
)

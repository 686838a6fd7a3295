"""A Neural Compositional Paradigm (Dai et al., 2018): noun phrases come first, and are then joined two at a time."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import ATTENTION, Head, Memory, Size, Trace, padded
from core.models.heads.parts import CELLS, WholePhoto, projection, read_padded, scaled_attention, weighted_sum
from core.models.heads.views import GRID, WHOLE

type Tokens = tuple[int, ...]
_PHOTO = "photo"


class PhraseClassifier(nn.Module):
    """The odds that a photo's captions use each phrase, which is read through its words and its last word."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__()
        phrases, words = basis.facts["phrases"], torch.from_numpy(basis.embeddings)
        meanings = torch.stack([torch.cat([words[own].mean(dim=0), words[own[-1]]]) for own in phrases])
        self.meanings = nn.Buffer(meanings, persistent=False)
        self.layers = nn.Sequential(
            nn.Dropout(0.2),
            projection(basis.whole_width, 2 * size.hidden),
            nn.Linear(2 * size.hidden, meanings.shape[1]),
        )
        self.bias = nn.Parameter(torch.tensor(basis.facts["phrase_shares"]).logit(1e-4))

    def forward(self, whole: Tensor) -> Tensor:
        return self.layers(whole) @ self.meanings.T + self.bias


class PhraseEncoder(nn.Module):
    """An LSTM that attends to the grid after each word."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.lstm, self.query = nn.LSTM(size.width, size.hidden, batch_first=True), nn.Linear(size.hidden, size.width)
        self.code = nn.Linear(size.hidden + size.width, size.hidden)

    def forward(self, memory: Memory, words: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's code, and its words' attention."""
        cells = memory[CELLS]
        inputs = (words.unflatten(0, (len(cells), -1)) + memory[_PHOTO][:, None, None]).flatten(0, 1)
        hidden = read_padded(self.lstm, inputs, real)[0]
        looks = scaled_attention(self.query(hidden), cells).view(*real.shape, -1)
        lengths = real.sum(dim=1).clamp(min=1)
        seen = weighted_sum((looks * real[..., None]).sum(dim=1) / lengths[:, None], cells)
        return self.code(torch.cat([hidden[range(len(real)), lengths - 1], seen], dim=1)), looks


class CompCap(Head):
    """It never predicts a next word, so it has no steps. Each photo is given the same number of phrases."""

    views = (GRID,)
    places = GRID

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        del self.word_out, self.word_bias
        self.phrases: list[Tokens] = [*map(tuple, basis.facts["phrases"])]
        self.connectors: list[Tokens] = [*map(tuple, basis.facts["connectors"])]
        self.classifier = PhraseClassifier(basis, size)
        self.cells, self.photo = projection(basis.cell_width, size.width), WholePhoto(basis, size.width)
        self.left, self.right, self.evaluator = (PhraseEncoder(size) for _ in range(3))
        self.connecting, self.evaluating = nn.Linear(size.hidden, len(self.connectors) + 1), nn.Linear(size.hidden, 1)

    def look(self, views: Memory) -> Memory:
        return views | {CELLS: self.cells(views[GRID]), _PHOTO: self.photo(views[WHOLE])}

    def as_left(self, memory: Memory, phrases: Sequence[Tokens]) -> Tensor:
        return self._encode(self.left, memory, phrases)

    def as_right(self, memory: Memory, phrases: Sequence[Tokens]) -> Tensor:
        return self._encode(self.right, memory, [phrase[::-1] for phrase in phrases])

    def connections(self, left: Tensor, right: Tensor) -> Tensor:
        """The log-probability of each connector between two codes, and last of there being none."""
        return self.connecting(self.drop((left + right).relu())).float().log_softmax(dim=-1)

    def completeness(self, memory: Memory, phrases: Sequence[Tokens]) -> Tensor:
        """The odds that each is a whole caption."""
        return self.evaluating(self.drop(self._encode(self.evaluator, memory, phrases).relu()))[:, 0].float()

    def explain(self, memory: Memory, tokens: Tensor) -> Trace:
        return {ATTENTION: self.left(memory, self.embed(tokens), torch.ones_like(tokens, dtype=torch.bool))[1]}

    def _encode(self, encoder: PhraseEncoder, memory: Memory, phrases: Sequence[Tokens]) -> Tensor:
        tokens, real = padded(phrases, self.device)
        return encoder(memory, self.embed(tokens), real)[0]

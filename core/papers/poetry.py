"""Poetry from photos (Liu et al., 2018): a visual-poetic embedding, a GRU, and two discriminators."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from core.caption import Caption, Word
from core.controls import Decoding
from core.models.heads.basis import Basis
from core.models.heads.captioner import HeadCaptioner
from core.models.heads.critics import PAIRED, PairCritic, TextReader, undecided
from core.models.heads.head import FEATURES, Head, Memory, Size, State, Trace
from core.models.heads.parts import JointEmbedding
from core.models.heads.views import WHOLE
from core.models.heads.words import LINE_BREAK
from core.models.order import Order

MOOD = "mood"
"""The photo, in the visual-poetic embedding."""
POETIC, DISORDERED, PROSAIC = 0, 1, 3
"""The style discriminator's classes, beside `GENERATED`."""
RELEVANCE_WEIGHT = 0.8


class StyleCritic(nn.Module):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__()
        self.reader, self.verdict = TextReader(basis, size.width), undecided(size.width, 4)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.verdict(self.reader.whole(tokens)).float()


class Poet(Head):
    most_steps = 36

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.embedding = JointEmbedding(basis, 2 * size.width, size.width, "poem")
        self.first, self.gru = nn.Linear(size.width, size.hidden), nn.GRUCell(2 * size.width, size.hidden)
        self.pair_critic, self.style_critic = PairCritic(basis, size), StyleCritic(basis, size)

    def look(self, views: Memory) -> Memory:
        mood = self.embedding.of_photos(views[WHOLE]).detach()
        return views | {MOOD: mood * mood.shape[1] ** 0.5}

    def begin(self, memory: Memory) -> State:
        return self.first(memory[MOOD]).tanh(), memory[MOOD]

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        hidden, mood = state
        hidden = self.gru(self.drop(torch.cat([word, mood], dim=1)), hidden)
        return (hidden, mood), {FEATURES: hidden}

    def reward(self, whole: Tensor, tokens: Tensor, relevance_weight: float = RELEVANCE_WEIGHT) -> Tensor:
        relevant = self.pair_critic(whole, tokens).softmax(dim=1)[:, PAIRED]
        return torch.lerp(self.style_critic(tokens).softmax(dim=1)[:, POETIC], relevant, relevance_weight)


class PoemCaptioner(HeadCaptioner):
    def write_from(self, memory: Memory, orders: Sequence[Order], decoding: Decoding) -> list[Caption]:
        poems = super().write_from(memory, orders, decoding)
        return [replace(poem, words=tuple(map(_cased, poem.words))) for poem in poems]


def _cased(word: Word) -> Word:
    is_capital = word.gap == LINE_BREAK or word.text.partition("'")[0] == "i"
    return replace(word, text=word.text[0].upper() + word.text[1:]) if is_capital else word

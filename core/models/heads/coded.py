"""A language model for heads that boil a box, a sentence or a photo down to one vector."""

from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import FEATURES, Head, Memory, Size, State, Trace

CODE = "code"


class CodedLstm(Head):
    """Reads the memory's `CODE` first, and again with each word: shown it once, a small LSTM learns to ignore it."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.lstm = nn.LSTMCell(size.width, size.hidden)

    def begin(self, memory: Memory) -> State:
        return *self.lstm(memory[CODE]), memory[CODE]

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        *before, code = state
        hidden, cell = self.lstm(word + code, before)
        return (hidden, cell, code), {FEATURES: hidden}

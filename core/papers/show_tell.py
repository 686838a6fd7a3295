"""Show and Tell (Vinyals et al., 2015)."""

from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import FEATURES, Head, Memory, Size, State, Trace
from core.models.heads.parts import WholePhoto
from core.models.heads.views import WHOLE
from core.training.heads.paper import Paper


class ShowTell(Head):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.photo = WholePhoto(basis, size.width)
        self.lstm = nn.LSTMCell(size.width, size.hidden)

    def begin(self, memory: Memory) -> State:
        return self.lstm(self.photo(memory[WHOLE]))

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        hidden, cell = self.lstm(word, state)
        return (hidden, cell), {FEATURES: hidden}


SHOW_TELL = Paper(
    ShowTell,
    Size(512, 512),
    "The photo is the LSTM's first input, ahead of the start token, and is never shown again.",
)

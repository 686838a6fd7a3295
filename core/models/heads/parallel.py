"""Heads without recurrence, which read a whole sentence in one pass."""

from collections.abc import Sequence
from typing import ClassVar

from torch import Tensor

from core.models.heads.basis import Basis
from core.models.heads.head import ATTENTION, FEATURES, PLACE, Head, Memory, Size, State, Trace
from core.models.heads.transformer import CrossAttention, CrossMaker, Decoder
from core.models.heads.views import REGIONS, WHOLE

_FIRST_OUTPUT_SCALE = 0.2


class ParallelHead(Head):
    shown_layer: ClassVar[int] = -1
    """Whose attention makes a word's map: the one that points best on dev photos."""

    def __init__(self, basis: Basis, size: Size, normalised: bool = False) -> None:
        super().__init__(basis, size, features=size.width)
        if normalised:  # such features are large, and it would begin with wild guesses
            self.word_out.weight.data *= _FIRST_OUTPUT_SCALE

    def read(self, memory: Memory, state: State, words: Tensor) -> tuple[State, Trace]:
        """Like `step`, for [rows, steps]."""
        raise NotImplementedError

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        state, trace = self.read(memory, state, word[:, None])
        return state, {name: values[:, 0] for name, values in trace.items()}

    def unroll(self, memory: Memory, tokens: Tensor) -> Trace:
        return self.read(memory, self.begin_rows(memory, len(tokens)), self.embed_before(tokens))[1]

    def looking(self, by_layer: Sequence[Tensor]) -> Trace:
        weights = by_layer[self.shown_layer]
        return {ATTENTION: weights} | ({PLACE: weights.argmax(dim=-1)} if self.places == REGIONS else {})


class TransformerHead(ParallelHead):
    """A Transformer decoder over whatever a paper encodes."""

    def __init__(self, basis: Basis, size: Size, cross: CrossMaker = CrossAttention) -> None:
        super().__init__(basis, size, normalised=True)
        self.decoder = Decoder(size, cross)

    def encode(self, views: Memory) -> Memory:
        """What `cross` reads."""
        raise NotImplementedError

    def look(self, views: Memory) -> Memory:
        return self.decoder.remember(views | self.encode(views))

    def begin(self, memory: Memory) -> State:
        return self.decoder.blank(len(memory[WHOLE]))

    def read(self, memory: Memory, state: State, words: Tensor) -> tuple[State, Trace]:
        outputs, looks, state = self.decoder(words, memory, state)
        return state, {FEATURES: outputs[-1]} | self.looking(looks)

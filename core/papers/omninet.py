"""OmniNet (Pramanik et al., 2019): one processor for inputs of any extent in time and space, and for several tasks."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor, nn

from core.grammar.medoids import NO_TAG
from core.models.heads.basis import Basis
from core.models.heads.head import Memory, Size, State, Trace
from core.models.heads.parallel import TransformerHead
from core.models.heads.parts import CELLS, WholePhoto, projection
from core.models.heads.transformer import CELL_BIAS, CrossAttention, Encoder, padding_bias, positioned
from core.models.heads.views import GRID, WHOLE

SPATIAL, LINKS = "spatial", "links"
"""The spatial cache, and for each of its vectors the place of its frame in the temporal cache, which is `CELLS`."""
ANSWERS = ("no", "yes", "one", "two", "three", "more")


class Task(IntEnum):
    CAPTION = 0
    TAG = 1
    ANSWER = 2


class Percept(NamedTuple):
    """What a peripheral makes of its input."""

    vectors: Tensor
    """[photos, time, space, width]."""
    present: Tensor
    """[photos, time]."""


class TimeThenSpace(CrossAttention):
    """A frame's temporal attention gates the spatial attention to its cells."""

    def __init__(self, size: Size, name: str) -> None:
        super().__init__(size, name)
        self.space = CrossAttention(size, f"{name}_spatial")

    def remember(self, memory: Memory) -> Memory:
        return super().remember(memory) | (self.space.remember({CELLS: memory[SPATIAL]}) if SPATIAL in memory else {})

    def forward(self, words: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        words, in_time = super().forward(words, memory)
        return self.in_space(words, memory, in_time) if SPATIAL in memory else (words, in_time)

    def in_space(self, words: Tensor, memory: Memory, in_time: Tensor) -> tuple[Tensor, Tensor]:
        found, weights = self.space.attention(words, memory[self.space.name], gate=in_time[..., memory[LINKS][0]])
        return self.space.add(words, found), weights


class OmniNet(TransformerHead):
    views = (GRID,)
    places = GRID

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size, TimeThenSpace)
        self.cells, self.photo = projection(basis.cell_width, size.width), WholePhoto(basis, size.width)
        self.vision, self.language = (nn.Parameter(0.1 * torch.randn(size.width)) for _ in range(2))
        self.tasks, self.encoder = nn.Parameter(0.1 * torch.randn(len(Task), size.width)), Encoder(size)
        self.tag_in, self.tag_out = nn.Embedding(NO_TAG + 1, size.width), nn.Linear(size.width, NO_TAG + 1)
        self.answer_out = nn.Linear(size.width, len(ANSWERS))
        self.tag_in.weight.data *= 0.3

    def see(self, frames: Sequence[Memory]) -> Percept:
        """A photo is a clip of one frame."""
        vectors = torch.stack([self.cells(own[GRID]) + self.photo(own[WHOLE])[:, None] for own in frames], dim=1)
        return Percept(vectors + self.vision, vectors.new_ones(vectors.shape[:2], dtype=torch.bool))

    def hear(self, tokens: Tensor, real: Tensor) -> Percept:
        return Percept(self.embed(tokens)[:, :, None] + self.language, real)

    def caches(self, *percepts: Percept) -> Memory:
        temporal: list[Tensor] = []
        spatial, links = [], []
        for vectors, present in percepts:
            (time, space), earlier = vectors.shape[1:3], sum(own.shape[1] for own in temporal)
            temporal.append(self.encoder(positioned(vectors.mean(dim=2)), padding_bias(present)))
            if space > 1:
                spatial.append(vectors.flatten(1, 2))
                links.append(earlier + torch.arange(time, device=self.device).repeat_interleave(space))
        present = torch.cat([own.present for own in percepts], dim=1)
        memory = {CELLS: torch.cat(temporal, dim=1), CELL_BIAS: padding_bias(present)}
        if spatial:
            memory |= {SPATIAL: torch.cat(spatial, dim=1), LINKS: torch.cat(links).expand(len(present), -1)}
        return memory

    def encode(self, views: Memory) -> Memory:
        return self.caches(self.see([views]))

    def read(self, memory: Memory, state: State, words: Tensor) -> tuple[State, Trace]:
        return super().read(memory, state, words + self.tasks[Task.CAPTION])

    def tag(self, text: Percept, tags: Tensor) -> Tensor:
        """The odds of each word's tags, given the true ones before it."""
        before = self.tag_in(nn.functional.pad(tags[:, :-1], (1, 0), value=NO_TAG))
        return self.tag_out(self._decode(before + self.tasks[Task.TAG], text))

    def answer(self, *percepts: Percept) -> Tensor:
        asked = self.tasks[Task.ANSWER].expand(len(percepts[0].present), 1, -1)
        return self.answer_out(self._decode(asked, *percepts)[:, 0])

    def _decode(self, inputs: Tensor, *percepts: Percept) -> Tensor:
        memory = self.decoder.remember(self.caches(*percepts))
        return self.decoder(inputs, memory, self.decoder.blank(len(inputs)))[0][-1]

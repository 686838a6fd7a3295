"""Meshed-Memory Transformer (Cornia et al., 2020)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from core.controls import Decoding
from core.datasets import Sample
from core.models.heads.basis import Basis
from core.models.heads.head import MOST_STEPS, Memory, Size, padded
from core.models.heads.parallel import TransformerHead
from core.models.heads.parts import CELLS, PhotoRegions, present_regions
from core.models.heads.stepper import HeadStepper
from core.models.heads.transformer import CELL_BIAS, CrossAttention, Encoder, count_heads, padding_bias
from core.models.heads.views import REGIONS
from core.search.beam import all_beams
from core.training.heads.material import ended
from core.training.heads.paper import REWARDS, transformer_paper
from core.training.heads.policy import SelfCritical

MEMORY_SLOTS = 40
BEAMS = Decoding(beams=5, max_tokens=MOST_STEPS - 1, block_repeats=False)


class Mesh(CrossAttention):
    """One attention reads every encoder layer, and a gate for each weighs what it found."""

    def __init__(self, size: Size, name: str) -> None:
        super().__init__(size, name)
        self.gates = nn.ModuleList(nn.Linear(2 * size.width, size.width) for _ in range(size.depth))

    def remember(self, memory: Memory) -> Memory:
        levels = enumerate(memory[CELLS].unbind(dim=1))
        return {f"{self.name}_{level}": self.attention.slots(cells) for level, cells in levels}

    def forward(self, words: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        gated, looks = [], []
        for level, gate in enumerate(self.gates):
            found, weights = self.attention(words, memory[f"{self.name}_{level}"], memory[CELL_BIAS])
            gated.append(gate(torch.cat([words, found], dim=2)).sigmoid() * found)
            looks.append(weights.detach())
        return self.add(words, sum(gated) / len(gated) ** 0.5), torch.cat(looks, dim=1)


class MeshedMemory(TransformerHead):
    """Its cells are [photos, encoder layers, regions, width]."""

    views = (REGIONS,)
    places = REGIONS

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size, Mesh)
        self.regions, self.encoder, heads = PhotoRegions(basis, size.width), Encoder(size), count_heads(size)
        shape = size.depth, 2, heads, MEMORY_SLOTS, size.width // heads
        self.learned_slots = nn.Parameter(torch.randn(shape) / shape[-1] ** 0.5)

    def refine(self, layer: int, cells: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
        learned = self.learned_slots[layer].expand(len(cells), -1, -1, -1, -1)
        return self.encoder[layer](cells, functional.pad(bias, (MEMORY_SLOTS, 0)), learned)

    def encode(self, views: Memory) -> Memory:
        levels, bias = [self.regions(views)], padding_bias(present_regions(views))
        for layer in range(len(self.encoder)):
            levels.append(self.refine(layer, levels[-1], bias)[0])
        return {CELLS: torch.stack(levels[1:], dim=1), CELL_BIAS: bias}


class BeamCritical(SelfCritical):
    """Each caption of a beam is made likelier by as much as it earns more than their mean."""

    temperature = 1

    def attempts(self, memory: Memory, samples: Sequence[Sample]) -> tuple[Tensor, np.ndarray]:
        beams = all_beams(HeadStepper(self.head, memory), BEAMS)
        rows = [ended(beam[place % len(beam)].tokens) for beam in beams for place in range(BEAMS.beams)]
        tokens = padded(rows, self.head.device)[0]
        earned = self.earned(memory, tokens, samples)
        return tokens, earned - earned.mean(axis=1, keepdims=True)


_PAPER = transformer_paper(
    MeshedMemory,
    f"""\
The encoder's attention has {MEMORY_SLOTS} learned keys and values beside those of the regions. Each decoder layer reads
every encoder layer through one shared attention, and gates each result by channel. After cross-entropy it learns from
the {BEAMS.beams} captions of its own beam, with their mean CIDEr-D as the baseline, so CIDEr flatters it.

Departures: the regions are `up-down`'s, and SigLIP's pooled vector is added to each. The small size has two layers on
each side, not three.""",
    depth=3,
)
_BEAM_REWARDS = REWARDS._replace(objective=BeamCritical, schedule=replace(REWARDS.schedule, epochs=2))
M2 = replace(_PAPER, stages=(*_PAPER.stages, _BEAM_REWARDS))

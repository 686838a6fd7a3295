"""Attention on Attention (Huang et al., 2019): what attention finds is gated against what was asked."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.models.heads.basis import Basis
from core.models.heads.head import ATTENTION, FEATURES, PLACE, Head, Memory, Size, State, Trace
from core.models.heads.parts import PhotoRegions, present_regions
from core.models.heads.transformer import CELL_BIAS, AddNorm, MultiHead, mean_of_heads, padding_bias
from core.models.heads.views import REGIONS
from core.training.heads.paper import WARMED_CAPTIONS, Paper

SLOTS, MEAN = "slots", "mean"


class AoA(nn.Module):
    def __init__(self, size: Size, query: int) -> None:
        super().__init__()
        self.attention = MultiHead(size, query, output=False)
        self.information_and_gate = nn.Linear(query + size.width, 2 * size.width)

    def forward(self, queries: Tensor, slots: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
        found, weights = self.attention(queries, slots, bias)
        return functional.glu(self.information_and_gate(torch.cat([queries, found], dim=2))), weights


class Refiner(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.aoa, self.add = AoA(size, size.width), AddNorm(size)

    def forward(self, regions: Tensor, bias: Tensor) -> Tensor:
        return self.add(regions, self.aoa(regions, self.aoa.attention.slots(regions), bias)[0])


class AoANet(Head):
    views = (REGIONS,)
    places = REGIONS

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size, features=size.width)
        self.regions = PhotoRegions(basis, size.width)
        self.refiners = nn.ModuleList(Refiner(size) for _ in range(size.depth))
        self.lstm, self.aoa = nn.LSTMCell(2 * size.width, size.hidden), AoA(size, size.hidden)

    def look(self, views: Memory) -> Memory:
        regions, bias = self.regions(views), padding_bias(present := present_regions(views))
        for refiner in self.refiners:
            regions = refiner(regions, bias)
        mean = (regions * present[..., None]).sum(dim=1) / present.sum(dim=1, keepdim=True)
        return views | {SLOTS: self.aoa.attention.slots(regions), CELL_BIAS: bias, MEAN: mean}

    def begin(self, memory: Memory) -> State:
        mean = memory[MEAN]
        return *[mean.new_zeros(len(mean), self.lstm.hidden_size)] * 2, torch.zeros_like(mean), mean

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        *before, context, mean = state
        hidden, cell = self.lstm(torch.cat([word, mean + context], dim=1), before)
        found, weights = self.aoa(hidden[:, None], memory[SLOTS], memory[CELL_BIAS])
        context, looks = found[:, 0], mean_of_heads(weights, found)[:, 0]
        return (hidden, cell, context, mean), {FEATURES: context, ATTENTION: looks, PLACE: looks.argmax(dim=1)}


AOANET = Paper(
    AoANet,
    Size(1024, 1024, 128, 6),
    """\
Attention returns an average even where nothing is relevant, so its result is joined to the query and gated, channel by
channel. Layers of that refine the regions, with no feed-forward blocks. An LSTM then asks in the same way, and the word
is read from the gated answer alone, which is fed back.

Departures: the regions are `up-down`'s, and SigLIP's pooled vector is added to each. The small size has two refining
layers, not six. There is no self-critical stage, unless `--reward` asks for one.""",
    (WARMED_CAPTIONS,),
    Size(176, 128, 32),
)

"""Recurrent Fusion Network (Jiang et al., 2018): reviewers of different encoders read each other."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import Memory, Size, State
from core.models.heads.parts import Attention, WholePhoto, lstm_state, map_projection, projection
from core.models.heads.review import LOOKS, THOUGHTS, ReviewingHead
from core.models.heads.views import GRID, MAP, WHOLE
from core.training.heads.paper import Paper
from core.training.heads.ranking import RANKED_CAPTIONS

_ENCODERS = 2


class FusionStep(nn.Module):
    """An LSTM with an attention of its own for each set that it reads."""

    def __init__(self, size: Size, states: int, sets: int) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(Attention(size.width, size.width, size.attention) for _ in range(sets))
        self.gates = nn.Linear((states + sets) * size.width, 4 * size.width)

    def forward(self, own: State, heard: Sequence[Tensor], sets: Sequence[Tensor]) -> tuple[State, Tensor]:
        """The next state, and the weights, [photos, sets, vectors]. `heard` are the hidden states that it reads."""
        seen, weights = [], []
        for attention, vectors in zip(self.attentions, sets, strict=True):
            assert isinstance(attention, Attention)
            context, own_weights = attention(attention.remember(vectors), own[0])
            seen.append(context)
            weights.append(own_weights)
        return lstm_state(self.gates(torch.cat([*heard, *seen], dim=1)), own[1]), torch.stack(weights, dim=1)


class RfNet(ReviewingHead):
    views = (GRID, MAP)

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.grid, self.photo = projection(basis.cell_width, size.width), WholePhoto(basis, size.width)
        self.map = map_projection(size.width)
        self.first_stage = nn.ModuleList(FusionStep(size, _ENCODERS, 1) for _ in range(size.depth * _ENCODERS))
        self.second_stage = nn.ModuleList(FusionStep(size, 1, _ENCODERS) for _ in range(size.depth))

    def exchange(self, sets: Sequence[Tensor], states: Sequence[State]) -> tuple[Tensor, State, Tensor]:
        """Stage I: the thoughts, [photos, encoders, steps, width], the mean last state, and the first one's looks."""
        thoughts, looks = [], []
        for first in range(0, len(self.first_stage), _ENCODERS):
            heard = [state[0] for state in states]
            found = [self.first_stage[first + m](states[m], heard, sets[m : m + 1]) for m in range(_ENCODERS)]
            states = [state for state, _ in found]
            thoughts.append(torch.stack([state[0] for state in states], dim=1))
            looks.append(found[0][1])
        mean = tuple(torch.stack(parts).mean(dim=0) for parts in zip(*states, strict=True))
        return torch.stack(thoughts, dim=2), mean, torch.cat(looks, dim=1)

    def fuse(self, sets: Tensor, state: State) -> tuple[Tensor, Tensor]:
        """Stage II: the thoughts, and their weights, [photos, encoders, steps, first-stage steps]."""
        thoughts, weights = [], []
        for step in self.second_stage:
            state, own = step(state, state[:1], sets.unbind(dim=1))
            thoughts.append(state[0])
            weights.append(own)
        return torch.stack(thoughts, dim=1), torch.stack(weights, dim=2)

    def review(self, views: Memory) -> Memory:
        sets = self.grid(views[GRID]), self.map(views[MAP])
        wholes = self.photo(views[WHOLE]), sets[1].mean(dim=1)
        thoughts, state, looks = self.exchange(sets, [(whole.tanh(), whole) for whole in wholes])
        fused, weights = self.fuse(thoughts, state)
        return {THOUGHTS: torch.cat([thoughts, fused[:, None]], dim=1), LOOKS: weights[:, 0] @ looks}


RFNET = Paper(
    RfNet,
    Size(512, 512, 512, 8),
    """\
Each of two encoders has a reviewer, and every review step reads the last states of both. A second stage attends to
each reviewer's thoughts and fuses them, and the decoder attends to the result. Every step has an LSTM of its own,
and all three sets of thoughts are to rank the captions' words above all others. A word's map follows its attention
back through both stages to the first encoder's grid.

Departures: the encoders are SigLIP 2, a Transformer trained with text, and DETR's ResNet-50, a CNN trained to
detect; the paper has five CNNs. The small size takes three steps in each stage. The decoder starts from the whole
photo too, and its output layer reads the attended thought. There is no self-critical stage, unless `--reward` asks
for one.""",
    (RANKED_CAPTIONS,),
    Size(176, 72, 48, 3),
)

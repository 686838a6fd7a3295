"""The parts of a Transformer (Vaswani et al., 2017).

Slots are keys and values, [rows or photos, 2, heads, slots, head width]. A bias is added to attention's scores.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from core.models.heads.head import Memory, Size
from core.models.heads.parts import CELLS

CELL_BIAS = "cell_bias"
"""In the memory, if some of its cells are padding."""
SLOT_AXIS = 3
_DROPOUT = 0.1
_POSITION_SCALE, _LONGEST_WAVE = 0.3, 1000


def hiding(seen: Tensor) -> Tensor:
    """The bias that leaves only what is to be seen."""
    return torch.where(seen, 0.0, -torch.inf)


def padding_bias(present: Tensor) -> Tensor:
    return hiding(present)[:, None, None]


def sinusoids(values: Tensor, width: int) -> Tensor:
    angles = values[..., None] * _LONGEST_WAVE ** -(torch.arange(0, width, 2, device=values.device) / width)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


def positioned(inputs: Tensor, first: int = 0) -> Tensor:
    places = torch.arange(first, first + inputs.shape[1], device=inputs.device)
    return inputs + _POSITION_SCALE * sinusoids(places, inputs.shape[2])


def count_heads(size: Size) -> int:
    return max(1, size.width // size.attention)


def mean_of_heads(weights: Tensor, queries: Tensor) -> Tensor:
    """[rows, steps, slots]."""
    return weights.detach().mean(dim=1).view(*queries.shape[:2], -1)


class MultiHead(nn.Module):
    """Scaled dot-product attention. The rows of a photo share its slots, which are not copied for them."""

    def __init__(self, size: Size, query: int | None = None, output: bool = True) -> None:
        """`query` is its width, if that is not the model's."""
        super().__init__()
        self.heads = count_heads(size)
        self.query, self.slot = nn.Linear(query or size.width, size.width), nn.Linear(size.width, 2 * size.width)
        self.output = nn.Linear(size.width, size.width) if output else nn.Identity()

    def slots(self, inputs: Tensor) -> Tensor:
        return self.slot(inputs).unflatten(2, (2, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def forward(
        self, queries: Tensor, slots: Tensor, bias: Tensor | None = None, gate: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """What each query finds, and the weights, [len(slots), heads, its queries, slots]. `gate` scales those."""
        keys, values = slots.unbind(dim=1)
        asked = self.query(queries).reshape(len(keys), -1, self.heads, keys.shape[3]).transpose(1, 2)
        scores = (asked / keys.shape[3] ** 0.5) @ keys.mT
        weights = (scores if bias is None else scores + bias).softmax(dim=3)
        weights = weights if gate is None else weights * gate
        return self.output((weights @ values).transpose(1, 2).reshape(*queries.shape[:2], -1)), weights


class AddNorm(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.drop, self.norm = nn.Dropout(_DROPOUT), nn.LayerNorm(size.width)

    def forward(self, inputs: Tensor, change: Tensor) -> Tensor:
        return self.norm(inputs + self.drop(change))


class FeedForward(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(size.width, size.hidden), nn.ReLU(), nn.Linear(size.hidden, size.width))
        self.add = AddNorm(size)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.add(inputs, self.layers(inputs))


class SelfAttention(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.attention, self.add = MultiHead(size), AddNorm(size)

    def forward(self, inputs: Tensor, bias: Tensor | None, before: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """The outputs, the weights, and the slots: those from `before`, and then the inputs' own."""
        slots = self.attention.slots(inputs)
        slots = slots if before is None else torch.cat([before, slots], dim=SLOT_AXIS)
        found, weights = self.attention(inputs, slots, bias)
        return self.add(inputs, found), weights, slots


class EncoderLayer(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.among, self.feed = SelfAttention(size), FeedForward(size)

    def forward(self, inputs: Tensor, bias: Tensor | None, before: Tensor | None = None) -> tuple[Tensor, ...]:
        """Returns what `SelfAttention` does."""
        attended, weights, slots = self.among(inputs, bias, before)
        return self.feed(attended), weights, slots


class Encoder(nn.ModuleList):
    def __init__(self, size: Size) -> None:
        super().__init__(EncoderLayer(size) for _ in range(size.depth))

    def forward(self, inputs: Tensor, bias: Tensor | None) -> Tensor:
        for layer in self:
            inputs = layer(inputs, bias)[0]
        return inputs


class CrossAttention(nn.Module):
    """How a decoder layer reads the memory's cells. It keeps their slots there, under its own name."""

    def __init__(self, size: Size, name: str) -> None:
        super().__init__()
        self.name, self.attention, self.add = name, MultiHead(size), AddNorm(size)

    def remember(self, memory: Memory) -> Memory:
        return {self.name: self.attention.slots(memory[CELLS])}

    def forward(self, words: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """The outputs, and the weights over the cells."""
        found, weights = self.attention(words, memory[self.name], memory.get(CELL_BIAS))
        return self.add(words, found), weights


type CrossMaker = Callable[[Size, str], CrossAttention]


class Decoder(nn.Module):
    """A whole sentence and a single step take the same path. The past holds each layer's slots of earlier words."""

    def __init__(self, size: Size, cross: CrossMaker = CrossAttention) -> None:
        super().__init__()
        self.earlier = nn.ModuleList(SelfAttention(size) for _ in range(size.depth))
        self.crosses = nn.ModuleList(cross(size, f"slots_{layer}") for layer in range(size.depth))
        self.feeds = nn.ModuleList(FeedForward(size) for _ in range(size.depth))
        heads = count_heads(size)
        self.no_slots = nn.Buffer(torch.zeros(2, heads, 0, size.width // heads), persistent=False)

    def remember(self, memory: Memory) -> Memory:
        for cross in self.crosses:
            assert isinstance(cross, CrossAttention)
            memory = memory | cross.remember(memory)
        return memory

    def blank(self, rows: int) -> tuple[Tensor, ...]:
        return (self.no_slots.expand(rows, *self.no_slots.shape),) * len(self.feeds)

    def forward(
        self, words: Tensor, memory: Memory, past: Sequence[Tensor]
    ) -> tuple[list[Tensor], list[Tensor], tuple[Tensor, ...]]:
        """For each layer: its outputs and where they looked, both [rows, steps, ...], and its new past."""
        written, steps = past[0].shape[SLOT_AXIS], words.shape[1]
        bias = hiding(words.new_ones(steps, written + steps, dtype=torch.bool).tril(written)) if steps > 1 else None
        words, outputs, looks, latest = positioned(words, written), [], [], []
        for earlier, cross, feed, before in zip(self.earlier, self.crosses, self.feeds, past, strict=True):
            words, _, slots = earlier(words, bias, before)
            words, weights = cross(words, memory)
            outputs.append(words := feed(words))
            looks.append(mean_of_heads(weights, words))
            latest.append(slots)
        return outputs, looks, tuple(latest)

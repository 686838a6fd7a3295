"""Layers that several papers use."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from core.encoders import DETR_WIDTH
from core.models.heads.basis import Basis
from core.models.heads.head import CONCEPT_CHANCES, CONCEPTS, Memory, Size
from core.models.heads.views import BOXES, REGIONS, WHOLE
from core.models.heads.words import END

CELLS, KEYS, PRESENT = "cells", "keys", "present"
LOG_WORDS_OF_A_PHOTO = 4  # five captions hold e^4 words
_PHOTO_DROPOUT = 0.1


def projection(before: int, after: int) -> nn.Module:
    """Of a photo's frozen features."""
    return nn.Sequential(nn.Linear(before, after), nn.ReLU(), nn.Dropout(_PHOTO_DROPOUT))


def map_projection(width: int) -> nn.Module:
    """Of the ResNet's features, which the basis does not scale."""
    return nn.Sequential(nn.LayerNorm(DETR_WIDTH), projection(DETR_WIDTH, width))


def present_regions(views: Memory) -> Tensor:
    return views[BOXES][..., 2] > views[BOXES][..., 0]


def by_photo(rows: Tensor, photos: int) -> Tensor:
    """[photos, captions of each, ...]."""
    return rows.unflatten(0, (photos, -1))


def pick(choices: Sequence[Tensor], numbers: Tensor) -> Tensor:
    """Each row from the choice that has its number, or else from the last."""
    return torch.stack([*choices])[numbers.clamp(max=len(choices) - 1), range(len(numbers))]


def read_padded(reader: nn.RNNBase, inputs: Tensor, real: Tensor) -> tuple[Tensor, Any]:
    """A recurrent layer's outputs and last states, for padded [rows, steps, width]."""
    lengths = real.sum(dim=1).clamp(min=1).cpu()
    with torch.autocast(inputs.device.type, enabled=False):  # not every processor has a bfloat16 kernel for it
        outputs, last = reader(pack_padded_sequence(inputs.float(), lengths, batch_first=True, enforce_sorted=False))
    return pad_packed_sequence(outputs, batch_first=True, total_length=inputs.shape[1])[0], last


def lstm_state(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """From the pre-activations, in the order of torch's own cell."""
    write, keep, candidate, show = gates.chunk(4, dim=1)
    cell = keep.sigmoid() * cell + write.sigmoid() * candidate.tanh()
    return show.sigmoid() * cell.tanh(), cell


def weighted_sum(weights: Tensor, cells: Tensor) -> Tensor:
    """[rows, cells] and [photos, cells, width] to [rows, width]."""
    return (by_photo(weights, len(cells)) @ cells).flatten(0, 1)


def additive_scores(score: nn.Module, keys: Tensor, query: Tensor) -> Tensor:
    """w . tanh(key + query), up to a constant that a softmax ignores. A CPU's sigmoid is four times as quick."""
    return 2 * score(torch.add(2 * query, keys, alpha=2).sigmoid_())


class Attention(nn.Module):
    """Additive attention (Bahdanau et al., 2015): a cell scores w . tanh(W cell + U query)."""

    def __init__(self, cell: int, query: int, width: int) -> None:
        super().__init__()
        self.key, self.query = nn.Linear(cell, width), nn.Linear(query, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    def remember(self, cells: Tensor, present: Tensor | None = None) -> Memory:
        return {CELLS: cells, KEYS: self.key(cells)} | ({} if present is None else {PRESENT: present})

    def scores(self, memory: Memory, query: Tensor) -> Tensor:
        keys = memory[KEYS]
        scores = additive_scores(self.score, keys[:, None], by_photo(self.query(query), len(keys))[:, :, None])[..., 0]
        if PRESENT in memory:
            scores = scores.masked_fill(~memory[PRESENT][:, None], -torch.inf)
        return scores.flatten(0, 1)

    def forward(self, memory: Memory, query: Tensor) -> tuple[Tensor, Tensor]:
        """The context, and the weights that made it."""
        weights = self.scores(memory, query).softmax(dim=-1)
        return weighted_sum(weights, memory[CELLS]), weights


class WholePhoto(nn.Sequential):
    def __init__(self, basis: Basis, width: int) -> None:
        super().__init__(nn.Dropout(_PHOTO_DROPOUT), nn.Linear(basis.whole_width, width))


class PhotoRegions(nn.Module):
    """Each region, with the whole photo added."""

    def __init__(self, basis: Basis, width: int) -> None:
        super().__init__()
        self.region, self.photo = projection(basis.cell_width, width), WholePhoto(basis, width)

    def forward(self, views: Memory) -> Tensor:
        return self.region(views[REGIONS]) + self.photo(views[WHOLE])[:, None]


class FirstState(nn.Module):
    """An LSTM's hidden state and cell, from the whole photo."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__()
        self.both = WholePhoto(basis, 2 * size.hidden)

    def forward(self, memory: Memory) -> tuple[Tensor, Tensor]:
        hidden, cell = self.both(memory[WHOLE]).chunk(2, dim=-1)
        return hidden.tanh(), cell


class JointEmbedding(nn.Module):
    """Photos and bags of words as unit vectors in one space."""

    def __init__(self, basis: Basis, hidden: int, width: int, text_layer: str = "text") -> None:
        """`text_layer` is that layer's name in checkpoints."""
        super().__init__()
        self.embeddings = nn.Buffer(torch.from_numpy(basis.embeddings), persistent=False)
        self.word, self._text_layer = nn.Sequential(nn.Linear(self.embeddings.shape[1], hidden), nn.ReLU()), text_layer
        self.add_module(text_layer, nn.Linear(hidden, width))
        self.photo = WholePhoto(basis, width)

    def of_photos(self, whole: Tensor) -> Tensor:
        return functional.normalize(self.photo(whole).float())

    def of_texts(self, tokens: Tensor) -> Tensor:
        bags = functional.embedding_bag(tokens, self.word(self.embeddings).float(), padding_idx=END)
        return functional.normalize(self.get_submodule(self._text_layer)(bags).float())


def scaled_attention(queries: Tensor, cells: Tensor) -> Tensor:
    """[photos, queries, cells], for any number of queries that lie photo by photo."""
    width = cells.shape[2]
    return (queries.reshape(len(cells), -1, width) @ cells.mT / width**0.5).softmax(dim=2)


class OverConcepts(nn.Module):
    """Something with an output for each of the commonest content words."""

    def __init__(self, basis: Basis) -> None:
        super().__init__()
        self.tokens = nn.Buffer(torch.tensor(basis.concepts), persistent=False)
        self.embeddings = nn.Buffer(torch.from_numpy(basis.embeddings[basis.concepts]), persistent=False)


class ConceptDetector(OverConcepts):
    """The odds that a photo's captions use each of the commonest content words. It is trained first, on its own."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis)
        self.layers = nn.Sequential(
            nn.Dropout(2 * _PHOTO_DROPOUT),
            projection(basis.whole_width, size.hidden),
            nn.Linear(size.hidden, self.embeddings.shape[1]),
        )
        self.bias = nn.Parameter(torch.tensor(basis.word_odds[basis.concepts]) + LOG_WORDS_OF_A_PHOTO)

    def forward(self, whole: Tensor) -> Tensor:
        return self.layers(whole) @ self.embeddings.T + self.bias

    @torch.no_grad()
    def chances(self, whole: Tensor) -> Tensor:
        return self.eval()(whole).sigmoid()

    def meaning(self, chances: Tensor) -> Tensor:
        """The words' embeddings, weighted by their chances."""
        return chances @ self.embeddings / 4

    def likeliest(self, chances: Tensor, count: int) -> Memory:
        values, places = chances.topk(min(count, len(self.tokens)))
        return {CONCEPTS: self.tokens[places], CONCEPT_CHANCES: values}

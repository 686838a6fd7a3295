"""Lay examples out as the decoder's inputs: all of a prompt's replies behind one copy of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from core.encoders.cache import CachedFeatures
from core.models.studio.prompt import IMAGE_TOKENS, Prompt
from core.training.studio.examples import Example


class Batch(NamedTuple):
    inputs: list[torch.Tensor]
    """For `Decoder.states`."""
    word_at: torch.Tensor
    """The flat token index that predicts each of `words`."""
    words: torch.Tensor
    word_weights: torch.Tensor
    map_at: torch.Tensor
    maps: torch.Tensor
    map_weights: torch.Tensor


def pack(examples: Sequence[Example], features: CachedFeatures, prompt: Prompt, device: torch.device) -> Batch:
    length = max(example.length() for example in examples)
    tokens, positions = np.zeros((2, len(examples), length), np.int64)
    visual = np.zeros((len(examples), length, features[0].shape[1]), np.float32)
    visible = np.tile(np.eye(length, dtype=bool), (len(examples), 1, 1))
    word_at, words, word_weights, map_at, maps, map_weights = [], [], [], [], [], []

    def place(row: int, start: int, sequence: list[int], behind: range) -> range:
        span = slice(start, start + len(sequence))
        tokens[row, span], positions[row, span] = sequence, len(behind) + np.arange(len(sequence))
        visible[row, span, span] = np.tri(len(sequence), dtype=bool)
        visible[row, span, behind.start : behind.stop] = True
        return range(span.start, span.stop)

    for row, example in enumerate(examples):
        if example.photo is not None:
            visual[row, prompt.image_columns] = features[example.photo]
        placed = range(0)
        for exchange in example.exchanges:
            placed = request = place(row, placed.stop, exchange.prompt, range(0))
            for reply in exchange.replies:
                placed = place(row, placed.stop, reply.tokens, request)
                predicting = [row * length + column for column in (request[-1], *placed)]
                word_at += predicting
                words += [*reply.tokens, prompt.end_token]
                word_weights += [reply.weight] * len(predicting)
                for index, (target, weight) in reply.maps.items():
                    map_at.append(predicting[index])
                    maps.append(target)
                    map_weights.append(weight)

    def tensor(values: object, dtype: type) -> torch.Tensor:
        return torch.as_tensor(np.array(values, dtype), device=device)

    return Batch(
        [torch.as_tensor(values, device=device) for values in (tokens, visual, positions, visible)],
        tensor(word_at, np.int64),
        tensor(words, np.int64),
        tensor(word_weights, np.float32),
        tensor(map_at, np.int64),
        tensor(maps, np.float32).reshape(-1, IMAGE_TOKENS),
        tensor(map_weights, np.float32),
    )

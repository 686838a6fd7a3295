"""Lay examples out as the decoder's inputs: all of a prompt's replies behind one copy of it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from core.encoders.cache import CachedFeatures
from core.models.studio.prompt import IMAGE_TOKENS, Prompt
from core.models.studio.request import WORDS_AHEAD
from core.training.studio.examples import Example


class Batch(NamedTuple):
    tokens: torch.Tensor
    visual: torch.Tensor
    lookahead: torch.Tensor
    positions: torch.Tensor
    visible: torch.Tensor
    word_at: torch.Tensor
    """The flat token index that predicts each of `words`."""
    words: torch.Tensor
    word_weights: torch.Tensor
    absent: torch.Tensor
    """For each of `words`, tokens to avoid, padded with one that is never written."""
    map_at: torch.Tensor
    maps: torch.Tensor
    map_weights: torch.Tensor


def pack(examples: Sequence[Example], features: CachedFeatures, prompt: Prompt, device: torch.device) -> Batch:
    # CPU kernels are compiled for each shape, so lengths are kept to a few.
    shape = len(examples), 4 * math.ceil(max(example.length() for example in examples) / 4)
    tokens, positions = np.zeros((2, *shape), np.int64)
    visual = np.zeros((*shape, features[0].shape[1]), np.float32)
    lookahead = np.zeros((*shape, WORDS_AHEAD), np.int64)
    visible = np.tile(np.eye(shape[1], dtype=bool), (shape[0], 1, 1))
    most_absent = max(len(example.scene.absent_tokens) if example.scene else 0 for example in examples)
    absent = np.full((shape[0], most_absent), prompt.image_token)
    word_at, words, word_weights, map_at, maps, map_weights = [], [], [], [], [], []

    def place(row: int, start: int, sequence: list[int], behind: range) -> range:
        span = slice(start, start + len(sequence))
        tokens[row, span], positions[row, span] = sequence, len(behind) + np.arange(len(sequence))
        visible[row, span, span] = np.tri(len(sequence), dtype=bool)
        visible[row, span, behind.start : behind.stop] = True
        return range(span.start, span.stop)

    for row, example in enumerate(examples):
        if example.scene:
            visual[row, prompt.image_columns] = features[example.scene.index]
            absent[row, : len(example.scene.absent_tokens)] = example.scene.absent_tokens
        placed = range(0)
        for exchange in example.exchanges:
            placed = shared = place(row, placed.stop, exchange.prompt, range(0))
            for reply in exchange.replies:
                placed = place(row, placed.stop, reply.request + reply.tokens, shared)
                columns = [shared[-1], *placed][len(reply.request) :]
                if reply.lookahead is not None:
                    lookahead[row, columns] = reply.lookahead
                predicting = [row * shape[1] + column for column in columns]
                word_at += predicting
                words += [*reply.tokens, prompt.end_token]
                word_weights += [reply.weight] * len(predicting)
                for index, look in reply.looks.items():
                    map_at.append(predicting[index])
                    maps.append(look.target)
                    map_weights.append(look.weight)

    arrays = (
        *(tokens, visual, lookahead, positions, visible),
        *(np.array(word_at), np.array(words), np.array(word_weights, np.float32)),
        absent[np.array(word_at) // shape[1]],
        np.array(map_at, np.int64),
        np.array(maps, np.float32).reshape(-1, IMAGE_TOKENS),
        np.array(map_weights, np.float32),
    )
    return Batch(*(torch.as_tensor(values, device=device) for values in arrays))

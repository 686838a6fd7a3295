"""Sharpen SigLIP 2's patch-to-word similarities into maps.

The word enters only through similarities, and everything after them is the same for all words. That is what lets a
network trained on a few hundred kinds of object find words that it never saw.
"""

from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from core.checkpoints import load_checkpoint
from core.encoders import SIGLIP_CELLS
from core.grounding import GROUNDING_MODEL
from core.runtime.exportable import Exportable

_WIDTH, _HIDDEN, _HEADS, _TRAITS, _CHANNELS = 768, 96, 4, 6, 24
_SIMILARITY_SCALE = 30  # brings SigLIP's cosines to about unit spread


class Matcher(Exportable):
    def __init__(self) -> None:
        super().__init__()
        self.mean_word = nn.Buffer(torch.zeros(_WIDTH))
        self.read = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Dropout(0.2), nn.Linear(_WIDTH, _HIDDEN), nn.GELU())
        self.correction = nn.Linear(_HIDDEN, _WIDTH, bias=False)
        nn.init.zeros_(self.correction.weight)
        self.kinship = nn.Linear(_HIDDEN, _HEADS * 16)
        self.traits = nn.Linear(_HIDDEN, _TRAITS)
        self.sharpen = nn.Sequential(
            nn.Conv2d(2 + _HEADS + _TRAITS, _CHANNELS, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=2, dilation=2),
            nn.GELU(),
            nn.Conv2d(_CHANNELS, 1, 3, padding=1),
        )

    def forward(self, patches: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        """One photo's [cells, width] patches and [words, width] vectors to [words, cells] log-probabilities."""
        words = functional.normalize(words - self.mean_word, dim=-1) * _SIMILARITY_SCALE
        hidden = self.read(patches)
        raw = words @ patches.T
        corrected = raw + words @ self.correction(hidden).T / _SIMILARITY_SCALE
        raw, corrected = (values - values.mean(dim=1, keepdim=True) for values in (raw, corrected))
        # Patches of one object learn to resemble each other, and pool their evidence.
        kin = self.kinship(hidden).unflatten(1, (_HEADS, -1)).transpose(0, 1)
        pooled = (corrected @ (kin @ kin.mT).softmax(dim=-1).mT).transpose(0, 1)
        traits = self.traits(hidden).T.expand(words.shape[0], -1, -1)
        channels = torch.cat([raw[:, None], corrected[:, None], pooled, traits], dim=1)
        return self.sharpen(channels.unflatten(2, (SIGLIP_CELLS, SIGLIP_CELLS))).flatten(1).log_softmax(dim=-1)

    def example_inputs(self) -> tuple[torch.Tensor, ...]:
        return torch.zeros(SIGLIP_CELLS**2, _WIDTH), torch.zeros(3, _WIDTH)

    def dynamic_shapes(self) -> tuple[Any, ...]:
        return None, {0: torch.export.Dim.DYNAMIC}


def trained_matcher(folder: str) -> Matcher:
    matcher = Matcher()
    weights = load_checkpoint(Path(folder), GROUNDING_MODEL).weights
    matcher.load_state_dict({name: torch.from_numpy(values) for name, values in weights.items()})
    return matcher

"""One LSTM reads a reference and the candidate. Compact bilinear pooling joins the candidate with its context."""

import torch
from torch import nn

from core.encoders import MINILM_WIDTH, SIGLIP_WIDTH

HIDDEN, POOLED = 192, 8192
_UNIT_VECTOR_SCALE = 12  # brings their entries to about unit spread


class CountSketch(nn.Module):
    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.hashes = nn.Buffer(torch.randint(size, (width,)))
        self.signs = nn.Buffer(torch.randint(2, (width,)) * 2.0 - 1)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return values.new_zeros(len(values), self.size).index_add(1, self.hashes, values * self.signs)


class CompactBilinear(nn.Module):
    """The count sketch of an outer product, without forming it (Gao et al., 2016)."""

    def __init__(self, first: int, second: int, size: int) -> None:
        super().__init__()
        self.first, self.second = CountSketch(first, size), CountSketch(second, size)

    def forward(self, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        spectrum = torch.fft.rfft(self.first(first.float())) * torch.fft.rfft(self.second(second.float()))
        return torch.fft.irfft(spectrum, self.first.size)

    def as_matrix(self, weights: torch.Tensor) -> torch.Tensor:
        """M, such that `weights` . pooled(a, b) is a . M b."""
        hashes = (self.first.hashes[:, None] + self.second.hashes) % self.first.size
        return weights[hashes] * self.first.signs[:, None] * self.second.signs


class Critic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mean_photo = nn.Buffer(torch.zeros(SIGLIP_WIDTH))
        self.see = nn.Linear(SIGLIP_WIDTH, HIDDEN, bias=False)
        self.lstm = nn.LSTM(MINILM_WIDTH, HIDDEN, batch_first=True)
        self.drop = nn.Dropout(0.2)
        self.pool = CompactBilinear(2 * HIDDEN, HIDDEN, POOLED)
        self.classify = nn.Linear(POOLED, 2)
        nn.init.normal_(self.classify.weight, std=0.1)

    def read(self, words: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        """[sentences, words, width] to each one's last state. No words give zeros."""
        states, _ = self.lstm(self.drop(words * _UNIT_VECTOR_SCALE))
        return states[torch.arange(len(words)), lengths - 1] * (lengths > 0)[:, None]

    def forward(self, photos: torch.Tensor, references: torch.Tensor, candidates: torch.Tensor) -> torch.Tensor:
        """Logits of machine and human. A photo of zeros is a missing one; the sentences come from `read`."""
        return self.classify(self.pool(self._context(photos, references), candidates))

    def every_pair(self, photos: torch.Tensor, references: torch.Tensor, candidates: torch.Tensor) -> torch.Tensor:
        """[contexts, candidates]: the log-odds of human that `forward` would give, with no pooling of each pair."""
        (weights,), bias = self.classify.weight.diff(dim=0), self.classify.bias.diff()
        return self._context(photos, references) @ self.pool.as_matrix(weights) @ candidates.T + bias

    def _context(self, photos: torch.Tensor, references: torch.Tensor) -> torch.Tensor:
        seen = self.see(self.drop((photos - self.mean_photo) * photos.any(dim=1, keepdim=True) * _UNIT_VECTOR_SCALE))
        return torch.cat([seen, references], dim=1)

"""Networks that read whole sentences, to judge them."""

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import Size, up_to_end
from core.models.heads.parts import WholePhoto

PAIRED, UNPAIRED, GENERATED = range(3)


class TextReader(nn.Module):
    """Rows of tokens are padded with the end token."""

    def __init__(self, basis: Basis, width: int, kind: type[nn.LSTM | nn.GRU] = nn.LSTM) -> None:
        super().__init__()
        self.embeddings = nn.Buffer(torch.from_numpy(basis.embeddings), persistent=False)
        self.layer = kind(self.embeddings.shape[1], width, batch_first=True)

    def forward(self, tokens: Tensor) -> Tensor:
        """[rows, steps, width]: the state after each token."""
        with torch.autocast(tokens.device.type, enabled=False):  # not every processor has a bfloat16 kernel for it
            return self.layer(self.embeddings[tokens])[0]

    def whole(self, tokens: Tensor) -> Tensor:
        return at_end(self(tokens), tokens)


class PairCritic(nn.Module):
    """The odds that a text is `PAIRED` with a photo, is `UNPAIRED`, or was `GENERATED` (Chen et al., 2017)."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__()
        self.reader, self.text = TextReader(basis, size.width), nn.Linear(size.width, size.width)
        self.photo, self.verdict = WholePhoto(basis, size.width), undecided(size.width, 3)

    def forward(self, whole: Tensor, tokens: Tensor) -> Tensor:
        return self.verdict(self.photo(whole).tanh() * self.text(self.reader.whole(tokens)).tanh()).float()


def undecided(width: int, verdicts: int) -> nn.Linear:
    """A last layer that prefers nothing until it is trained."""
    layer = nn.Linear(width, verdicts)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def at_end(states: Tensor, tokens: Tensor) -> Tensor:
    return states[range(len(tokens)), up_to_end(tokens).sum(dim=1) - 1]

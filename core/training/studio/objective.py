"""Write the captions, name nothing absent, and look at each noun's object (after Zhou et al., 2020)."""

from collections.abc import Sequence

import torch
from torch import nn

from core.encoders.cache import CachedFeatures
from core.models.studio.decoder import Decoder
from core.models.studio.prompt import Prompt
from core.models.studio.request import LOOKAHEAD_ROWS
from core.training.maps import map_loss
from core.training.objective import Objective
from core.training.studio.examples import Example
from core.training.studio.packing import Batch, pack

ABSENT_WEIGHT = 3
MAP_WEIGHT = 0.2
ON_PHOTO_WEIGHT = 0.02


class CaptionAndLook(Objective):
    rounds_frozen_weights = True

    def __init__(self, decoder: Decoder, features: CachedFeatures, prompt: Prompt) -> None:
        super().__init__()
        self.decoder, self.features, self.prompt = decoder, features, prompt
        self.lookahead = nn.Embedding(LOOKAHEAD_ROWS, decoder.embeddings.shape[1], padding_idx=0)
        self.lookahead.weight.data *= 0.02

    def forward(self, examples: Sequence[Example]) -> dict[str, torch.Tensor]:
        batch, hidden, looks = self._read(examples)
        log_probs = self.decoder.output(hidden.flatten(0, 1)[batch.word_at]).log_softmax(-1, dtype=torch.float32)
        picked = log_probs.gather(1, torch.cat([batch.words[:, None], batch.absent], dim=1))
        # Unlikelihood (Welleck et al., 2020): a doubtful object gives way to a safer word.
        inventing = -torch.log1p(-picked[:, 1:].exp().sum(dim=1).clamp(max=0.99))
        attention = self.decoder.shown_attention(looks).flatten(0, 1)[batch.map_at].float() + 1e-9
        on_photo = attention.sum(dim=-1)
        # Without the second term, a head could draw a perfect map with a sliver of its attention.
        looking = MAP_WEIGHT * map_loss((attention / on_photo[:, None]).log(), batch.maps)
        looking = looking - ON_PHOTO_WEIGHT * on_photo.log()
        return {
            "words": -(picked[:, 0] * batch.word_weights).mean(),
            "absent": ABSENT_WEIGHT * inventing.mean(),
            "maps": (looking * batch.map_weights).sum() / batch.map_weights.sum().clamp(min=1),
        }

    @torch.no_grad()
    def best_heads(self, examples: Sequence[Example], count: int) -> list[tuple[int, int]]:
        """The (layer, head) pairs that already put the most attention on the targets."""
        merit = torch.zeros(len(self.decoder.layers), self.decoder.heads)
        for example in examples:
            batch, _, looks = self._read([example])
            # Less the mean, so that a head that spreads evenly over the photo earns nothing.
            targets = batch.maps - batch.maps.mean(dim=-1, keepdim=True)
            merit += (torch.stack(looks)[:, 0, :, batch.map_at] * targets).sum(dim=(2, 3)).cpu()
        return sorted(divmod(index, self.decoder.heads) for index in merit.flatten().topk(count).indices.tolist())

    def _read(self, examples: Sequence[Example]) -> tuple[Batch, torch.Tensor, list[torch.Tensor]]:
        batch = pack(examples, self.features, self.prompt, self.decoder.embeddings.device)
        added = batch.visual + self.lookahead(batch.lookahead).sum(dim=2)
        hidden, looks, _ = self.decoder.states(batch.tokens, added, batch.positions, batch.visible)
        return batch, hidden, looks

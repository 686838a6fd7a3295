"""Write the captions, and look at each noun's object while doing so (after Zhou et al., 2020)."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from core.encoders.cache import CachedFeatures
from core.models.studio.decoder import Decoder
from core.models.studio.prompt import Prompt
from core.training.maps import map_loss
from core.training.studio.examples import Example
from core.training.studio.packing import Batch, pack

MAP_WEIGHT = 0.2
ON_PHOTO_WEIGHT = 0.02


class CaptionAndLook(nn.Module):
    def __init__(self, decoder: Decoder, features: CachedFeatures, prompt: Prompt) -> None:
        super().__init__()
        self.decoder, self._features, self._prompt = decoder, features, prompt

    def forward(self, examples: Sequence[Example]) -> dict[str, torch.Tensor]:
        batch = self._pack(examples)
        hidden, looks, _ = self.decoder.states(*batch.inputs)
        logits = self.decoder.output(hidden.flatten(0, 1)[batch.word_at])
        surprise = functional.cross_entropy(logits.float(), batch.words, reduction="none")
        attention = self.decoder.shown_attention(looks).flatten(0, 1)[batch.map_at].float() + 1e-9
        on_photo = attention.sum(dim=-1)
        # Without the second term, a head could draw a perfect map with a sliver of its attention.
        looking = MAP_WEIGHT * map_loss((attention / on_photo[:, None]).log(), batch.maps)
        looking = looking - ON_PHOTO_WEIGHT * on_photo.log()
        return {"words": _mean(surprise, batch.word_weights), "maps": _mean(looking, batch.map_weights)}

    @torch.no_grad()
    def best_heads(self, examples: Sequence[Example], count: int) -> list[tuple[int, int]]:
        """The (layer, head) pairs that already put the most attention on the targets."""
        merit = torch.zeros(len(self.decoder.layers), self.decoder.heads)
        for example in examples:
            batch = self._pack([example])
            looks = torch.stack(self.decoder.states(*batch.inputs)[1])[:, 0, :, batch.map_at]
            # Less the mean, so that a head that spreads evenly over the photo earns nothing.
            merit += (looks * (batch.maps - batch.maps.mean(dim=-1, keepdim=True))).sum(dim=(2, 3)).cpu()
        return sorted(divmod(index, self.decoder.heads) for index in merit.flatten().topk(count).indices.tolist())

    def _pack(self, examples: Sequence[Example]) -> Batch:
        return pack(examples, self._features, self._prompt, self.decoder.embeddings.device)


def _mean(losses: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return (losses * weights).sum() / weights.sum().clamp(min=1)

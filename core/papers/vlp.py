"""Unified Vision-Language Pre-Training (Zhou et al., 2020): one Transformer, and a mask that decides what it is."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.encoders import DETR_CLASSES
from core.models.heads.basis import Basis
from core.models.heads.head import FEATURES, Memory, Size, State, Trace, for_each_row
from core.models.heads.parallel import ParallelHead
from core.models.heads.parts import PhotoRegions, present_regions
from core.models.heads.transformer import CELL_BIAS, SLOT_AXIS, Encoder, hiding, mean_of_heads, padding_bias, positioned
from core.models.heads.views import BOXES, DETECTED, REGIONS
from core.models.heads.words import END
from core.training.heads.material import Example, padded_captions
from core.training.heads.objectives import SideLesson
from core.training.heads.paper import WARMED_CAPTIONS, Paper, Stage

MASKED_SHARE = 0.15
_SLOTS = "slots"


class Vlp(ParallelHead):
    """The end token is both [SEP] and [STOP]. The state is each layer's slots, of the photo and then of the words."""

    views = (REGIONS, DETECTED)
    places = REGIONS

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size, normalised=True)
        self.regions, self.box = PhotoRegions(basis, size.width), nn.Linear(4, size.width)
        self.classes = nn.Parameter(torch.zeros(DETR_CLASSES, size.width))
        self.opening, self.mask = (nn.Parameter(0.3 * torch.randn(size.width)) for _ in range(2))
        self.layers = Encoder(size)

    def photo_inputs(self, views: Memory) -> tuple[Tensor, Tensor]:
        """[CLS] and the regions, and which of those are there."""
        classes, chances = views[DETECTED].unbind(dim=2)
        regions = self.regions(views) + self.box(views[BOXES]) + self.classes[classes.long()] * chances[..., None]
        inputs = torch.cat([self.opening.expand(len(regions), 1, -1), regions], dim=1)
        return inputs, functional.pad(present_regions(views), (1, 0), value=True)

    def fill(self, views: Memory, tokens: Tensor, real: Tensor, masked: Tensor, both_ways: Tensor) -> Tensor:
        """The outputs for [CLS], the regions, [SEP] and `tokens`. A row that is not read `both_ways` is seq2seq."""
        photo, present = self.photo_inputs(views)
        words = self.embed(functional.pad(tokens, (1, 0), value=END))
        words = torch.where(functional.pad(masked, (1, 0))[..., None], self.mask, words)
        present = torch.cat([present, functional.pad(real, (1, 0), value=True)], dim=1)
        earlier = present.new_ones(present.shape[1], present.shape[1]).tril()
        earlier[:, : photo.shape[1]] = True
        seen = (earlier | both_ways[:, None, None]) & present[:, None]
        return self.layers(torch.cat([photo, positioned(words)], dim=1), hiding(seen)[:, None])

    def look(self, views: Memory) -> Memory:
        inputs, present = self.photo_inputs(views)
        bias, slots = padding_bias(present), []
        for layer in self.layers:
            inputs, _, own = layer(inputs, bias)
            slots.append(own)
        return views | {CELL_BIAS: bias, _SLOTS: torch.stack(slots, dim=1)}

    def begin(self, memory: Memory) -> State:
        return memory[_SLOTS].unbind(dim=1)

    def read(self, memory: Memory, state: State, words: Tensor) -> tuple[State, Trace]:
        """After each word stands a [MASK], which nothing else sees."""
        steps, held, photo = words.shape[1], state[0].shape[SLOT_AXIS], for_each_row(memory[CELL_BIAS], len(words))
        written, itself = held - photo.shape[3], torch.eye(steps, dtype=torch.bool, device=words.device)
        earlier = torch.ones_like(itself).tril()
        seen = torch.cat([earlier.repeat(2, 1), functional.pad(itself, (0, 0, steps, 0))], dim=1)
        bias = functional.pad(photo, (0, written + 2 * steps)) + functional.pad(hiding(seen), (held, 0))
        inputs = torch.cat([positioned(words, written), positioned(self.mask.expand_as(words), written + 1)], dim=1)
        latest, looks = [], []
        for layer, before in zip(self.layers, state, strict=True):
            inputs, weights, slots = layer(inputs, bias, before)
            latest.append(slots[:, :, :, :-steps])
            looks.append(mean_of_heads(weights[:, :, steps:, 1 : photo.shape[3]], words))
        return tuple(latest), {FEATURES: inputs[:, steps:]} | self.looking(looks)


class FillMasks(SideLesson):
    """Every other caption is read both ways."""

    head: Vlp

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        views, device = self.head.tensors(self.room.training.views_of(batch)), self.head.device
        tokens, real = padded_captions(batch, device, 1)
        luck = torch.rand(real.shape, device=device).masked_fill(~real, 1)
        masked = luck <= luck.amin(dim=1, keepdim=True).clamp(min=MASKED_SHARE)
        outputs = self.head.fill(views, tokens, real, masked, torch.arange(len(batch), device=device) % 2 == 0)
        return self.losses({FEATURES: outputs[:, -tokens.shape[1] :]}, tokens, masked)


PRETRAINING = Stage(FillMasks, replace(WARMED_CAPTIONS.schedule, name="masked words", epochs=4, fewest_steps=200))
VLP = Paper(
    Vlp,
    Size(3072, 768, 64, 12),
    f"""\
One Transformer reads the regions, each with its class and box, and then the words. It is pretrained to fill in the
{MASKED_SHARE:.0%} of words that are masked, under two attention masks: one lets everything see everything, and in
the other the regions see only each other and a word sees only what precedes it. It is then fine-tuned under the
second. It writes by appending a mask, filling it and going on.

Departures: it is pretrained on the same captions that it is fine-tuned on, not on Conceptual Captions, and does not
start from BERT. The small size has three layers. Fine-tuning predicts every word from a mask of its own, as writing
does. The regions are `up-down`'s, and SigLIP's pooled vector is added to each. It has no head for questions.""",
    (PRETRAINING, WARMED_CAPTIONS),
    Size(256, 128, 32, 3),
)

"""How `densecap` picks its boxes, and joins their phrases."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched, islice

import numpy as np
import torch

from core.box import Box, Region
from core.caption import Caption, Word
from core.controls import Decoding, Steering
from core.images.boxes import SAME_BOX, corners, unsuppressed
from core.metrics.dense import dense_figures
from core.metrics.report import REPORTED_DECODING
from core.models.heads.captioner import HeadCaptioner
from core.models.heads.coded import CODE
from core.models.heads.head import Memory, at
from core.models.order import Order
from core.papers.densecap import DenseCap, moved
from core.search.rules import Rules
from core.training.heads.figures import Figures
from core.training.heads.material import Material

MOST_SHOWN, SHOWN_FROM, MOST_SCORED = 6, 0.5, 20
_CANDIDATES, _PROPOSALS, _MOST_OVERLAP = 300, 50, 0.3


class DenseCaptioner(HeadCaptioner):
    head: DenseCap

    def write_from(self, memory: Memory, orders: Sequence[Order], decoding: Decoding) -> list[Caption]:
        return [*map(self._joined, self.describe(memory, orders, decoding, MOST_SHOWN))]

    def describe(self, memory: Memory, orders: Sequence[Order], decoding: Decoding, most: int) -> list[list[Caption]]:
        """For each photo, a caption for each of its surest regions."""
        edges, chances, codes = zip(*(self._locate(at(memory, [row]), most) for row in range(len(orders))), strict=True)
        owners = [order for order, own in zip(orders, edges, strict=True) for _ in own]
        phrases = self.explained(self.best({CODE: torch.cat(codes)}, decoding, [Rules()] * len(owners)), owners, {})
        described = (
            replace(phrase, regions=(Region(Box(*box), phrase.text.lower(), chance),))
            for phrase, box, chance in zip(phrases, np.vstack(edges).tolist(), np.hstack(chances).tolist(), strict=True)
        )
        return [[*islice(described, len(own))] for own in edges]

    def _locate(self, memory: Memory, most: int) -> tuple[np.ndarray, np.ndarray, torch.Tensor]:
        """One photo's boxes, their chances and their codes."""
        offsets, odds = self.head.propose(memory)
        proposed = moved(self.head.anchors, offsets[0])[odds[0].topk(_CANDIDATES).indices]
        proposed = proposed[_kept(proposed, SAME_BOX)[:_PROPOSALS]]
        codes, offsets, odds = (own[0] for own in self.head.recognise(memory, proposed[None]))
        surest, refined = odds.argsort(descending=True, stable=True), moved(proposed, offsets)
        kept = surest[_kept(refined[surest], _MOST_OVERLAP)[:most]]
        return corners(refined[kept].cpu().numpy()), odds[kept].sigmoid().cpu().numpy(), codes[kept]

    def _joined(self, phrases: Sequence[Caption]) -> Caption:
        """The surest region, and the sure ones. A phrase that several share is said once."""
        shown = [phrases[0], *(own for own in phrases[1:] if own.regions[0].chance >= SHOWN_FROM)]
        words: list[Word] = []
        for number, phrase in enumerate(shown):
            if all(phrase.text != other.text for other in shown[:number]):
                if words:
                    words[-1] = replace(words[-1], text=f"{words[-1].text},")
                spelled = (own.text.lower() if words else own.text for own in phrase.words)
                box = phrase.regions[0].box
                words += [replace(own, text=text, box=box) for own, text in zip(phrase.words, spelled, strict=True)]
        regions, truncated = tuple(own.regions[0] for own in shown), any(own.truncated for own in shown)
        return replace(shown[0], words=tuple(words), regions=regions, truncated=truncated)


def _kept(boxes: torch.Tensor, most_overlap: float) -> list[int]:
    return np.flatnonzero(unsuppressed(corners(boxes.cpu().numpy()), most_overlap)).tolist() or [0]


def region_figures(captioner: DenseCaptioner, dev: Material) -> Figures:
    found = []
    for orders in batched((Order(views, Steering()) for views in dev.views), captioner.batch_size, strict=False):
        described = captioner.describe(captioner.remember(orders), orders, REPORTED_DECODING, MOST_SCORED)
        found += [[phrase.regions[0] for phrase in phrases] for phrases in described]
    return dense_figures(found, [sample.regions for sample in dev.samples])

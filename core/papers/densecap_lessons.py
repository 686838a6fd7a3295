"""How `densecap` learns: boxes, their confidence and their phrases, all at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from core.errors import DatasetError
from core.images.boxes import SMALLEST_SIDE, corners, overlaps
from core.models.heads.coded import CODE
from core.models.heads.head import Size
from core.papers.densecap import ANCHOR_SIZES, CROP, DenseCap, centred, moved, offsets_to
from core.papers.densecap_writing import region_figures
from core.training.heads.material import one_of, padded_texts
from core.training.heads.objectives import Classroom, SideLesson
from core.training.heads.paper import CAPTIONS, Paper, Stage
from core.training.heads.sources import Sources
from core.training.job import TrainingJob

SAMPLED, POSITIVE, NEGATIVE, BOX_WEIGHT = 32, 0.7, 0.3, 1.0
_OFFSET_SCALE = 0.1


class Described(NamedTuple):
    photo: int
    edges: np.ndarray
    phrases: list[list[list[int]]]
    """For each box."""


def photos_with_regions(job: TrainingJob) -> Sources:
    samples, dev = ([own for own in split if own.regions] for split in (job.samples, job.dev_samples))
    if not samples:
        raise DatasetError(f"{job.model} learns from boxes with phrases: Visual Genome's, or Flickr30k Entities'")
    return Sources(samples, dev, job.data[0], note=f"They have {sum(len(own.regions) for own in samples):,} phrases.")


def described(room: Classroom) -> list[Described]:
    examples = []
    for photo, sample in enumerate(room.training.samples):
        phrases = defaultdict(list)
        for box, phrase, _ in sample.regions:
            if min(box.right - box.left, box.bottom - box.top) >= SMALLEST_SIDE:
                phrases[box].append(room.training.vocabulary.encode(phrase))
        if phrases:
            examples.append(Described(photo, np.array([*phrases], np.float32), [*phrases.values()]))
    return examples


class DescribeRegions(SideLesson):
    head: DenseCap

    def forward(self, batch: Sequence[Described]) -> dict[str, Tensor]:
        head, memory = self.head, self.remember(batch)
        offsets, odds = head.propose(memory)
        proposed = moved(head.anchors, offsets)
        drawn = [
            *map(
                sampled, proposed.detach().cpu().numpy(), odds.detach().cpu(), (own.edges for own in batch), strict=True
            )
        ]
        chosen, truths = (torch.stack(own).to(head.device) for own in zip(*drawn, strict=True))
        photos, positive = torch.arange(len(batch), device=head.device)[:, None], truths >= 0
        boxes = proposed[photos, chosen]
        codes, refined, refined_odds = head.recognise(memory, boxes)

        matches = [(own, truth) for own, row in zip(batch, truths.tolist(), strict=True) for truth in row if truth >= 0]
        goals = centred(torch.tensor(np.array([own.edges[truth] for own, truth in matches]), device=head.device))
        tokens = padded_texts([one_of(own.phrases[truth]) for own, truth in matches], head.device, head.most_steps)
        stages = {
            "proposals": (head.anchors[chosen], offsets[photos, chosen], odds[photos, chosen]),
            "boxes": (boxes.detach(), refined, refined_odds),
        }
        losses = self.text_losses({CODE: codes[positive]}, tokens)
        for name, (starts, own_offsets, own_odds) in stages.items():
            placing = functional.smooth_l1_loss(
                own_offsets[positive], offsets_to(goals, starts[positive]), beta=_OFFSET_SCALE
            )
            losses[name] = BOX_WEIGHT * (
                functional.binary_cross_entropy_with_logits(own_odds, positive.float()) + 4 * placing
            )
        # Or anchors that are never sampled would drift, as in the paper's release.
        return losses | {"drift": 0.1 * offsets.square().mean()}


def sampled(proposed: np.ndarray, odds: Tensor, truths: np.ndarray) -> tuple[Tensor, Tensor]:
    """Some proposals' numbers, and the true box of each, or -1. A true box's best proposal counts as positive."""
    shared = torch.from_numpy(overlaps(truths, corners(proposed)))
    best, truth_of = shared.max(dim=0)
    closest = shared.argmax(dim=1)
    truth_of[closest] = torch.arange(len(truths))
    priority = (best >= POSITIVE) * torch.rand(len(best))
    priority[closest] = 1 + torch.rand(len(truths))
    positives = priority.topk(min(3 * SAMPLED // 8, int(priority.count_nonzero()))).indices
    # Half of the negatives are drawn by their confidence: those are the ones that the second stage will be shown.
    chances = 1 / len(odds) + odds.sigmoid() ** 2 / (odds.sigmoid() ** 2).sum()
    eligible = ((best < NEGATIVE) & (priority == 0)) + 1e-6 * (priority == 0)
    negatives = torch.multinomial(chances * eligible, SAMPLED - len(positives))
    return torch.cat([positives, negatives]), torch.cat([truth_of[positives], torch.full_like(negatives, -1)])


DENSECAP = Paper(
    DenseCap,
    Size(4096, 512, 512),
    f"""\
A convolution proposes a box and its confidence from {len(ANCHOR_SIZES)} anchors in each cell of a 14 x 14 map. Bilinear
sampling crops each box to {CROP} x {CROP}, so that the phrases' loss moves the boxes too. A recognition network encodes
the crop and refines its box and confidence, and an LSTM describes the code. Non-maximum suppression picks the boxes,
and the caption joins the surest phrases.

It reads the paper's Visual Genome regions, but their photos were not at hand. The shipped weights learn the noun
phrases of Flickr30k Entities on Flickr8k's photos, which are fewer and shorter, so its mean AP is not comparable with
the paper's.

Departures: a photo gives {SAMPLED} sampled boxes, not 256, and confident negatives are favoured. The box losses weigh
{BOX_WEIGHT:g}, not 0.1. The recognition network has one hidden layer, and the LSTM reads the code again with every
word.""",
    (
        Stage(
            DescribeRegions,
            replace(CAPTIONS.schedule, name="regions", epochs=8, batch_size=16, learning_rate=2e-3, length=None),
            described,
        ),
    ),
    Size(attention=96),
    options=(),
    sources=photos_with_regions,
    figures=region_figures,
)

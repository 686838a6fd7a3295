"""Train the grounding matcher on boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from core.checkpoints import save_checkpoint
from core.datasets import Sample
from core.encoders import PATCH_ROWS, SIGLIP_CELLS
from core.encoders.cache import CachedFeatures
from core.encoders.photos import siglip_patches
from core.encoders.words import siglip_words
from core.errors import DatasetError
from core.grounding.grounder import Grounder, as_caption
from core.grounding.matcher import Matcher
from core.metrics.report import pointing_figure
from core.progress import Bar
from core.statistics.intervals import Estimate
from core.text import bare_words
from core.training.card import write_card
from core.training.job import TrainingJob
from core.training.loop import fit
from core.training.maps import box_target, map_loss
from core.training.objective import Objective, Schedule

SCHEDULE = Schedule("boxes", epochs=5, batch_size=16, learning_rate=3e-3, weight_decay=0.1)
METHOD = """\
Finds any word in a photo. Frozen SigLIP 2 (`google/siglip2-base-patch16-224`; Tschannen et al., 2025) gives the cosine
of the word with each of 14 x 14 patches. A small network, trained on boxes and the same for every word, turns those
cosines into a map.

Each word is looked for alone, apart from names such as "hot dog", so two dogs share one map. A map shows the best
match even where the thing is absent, and means little for words such as "the"."""


class Example(NamedTuple):
    photo: int
    words: np.ndarray
    targets: np.ndarray


class PointAtBoxes(Objective):
    def __init__(self, matcher: Matcher, patches: CachedFeatures) -> None:
        super().__init__()
        self.matcher, self._patches = matcher, patches

    def forward(self, batch: Sequence[Example]) -> dict[str, torch.Tensor]:
        losses = []
        for example in batch:
            patches, words, targets = (
                torch.from_numpy(values).to(self.matcher.mean_word.device)
                for values in (self._patches[example.photo][PATCH_ROWS], example.words, example.targets)
            )
            losses.append(map_loss(self.matcher(patches, words).float(), targets))
        return {"map": torch.cat(losses).mean()}


def train_grounding(job: TrainingJob) -> None:
    job.accept_only()
    samples = [sample for sample in job.samples if _labels_by_name(sample)]
    if not samples:
        raise DatasetError("grounding needs boxes (COCO instances or Flickr30k Entities), and the data has none")
    dev = job.dev_samples
    patches = CachedFeatures(siglip_patches(job.device), [sample.photo for sample in samples])
    labels = [_labels_by_name(sample) for sample in samples]
    names = sorted({name for named in labels for name in named})
    vectors = {name: siglip_words(job.device)([name])[0] for name in Bar(names, desc="Encoding words", unit="word")}
    examples = [
        Example(
            index,
            np.stack([vectors[name] for name in named]),
            np.stack([box_target(sample.boxes[label], SIGLIP_CELLS) for label in named.values()]),
        )
        for index, (sample, named) in enumerate(zip(samples, labels, strict=True))
    ]

    torch.manual_seed(job.seed)
    matcher = Matcher()
    matcher.mean_word.copy_(torch.from_numpy(np.mean(list(vectors.values()), axis=0)))
    seconds = fit(PointAtBoxes(matcher, patches), examples, SCHEDULE, job).seconds
    weights = {name: values.cpu().numpy() for name, values in matcher.state_dict().items()}
    save_checkpoint(job.output, job.model, {"compounds": [name for name in names if " " in name]}, weights)

    data = f"{len(samples):,} photos, with boxes for {len(names):,} different names."
    write_card(job, METHOD, data, seconds, reference_pointing(Grounder(job.output, job.device), dev))


def reference_pointing(grounder: Grounder, samples: Sequence[Sample]) -> dict[str, Estimate]:
    """The pointing game on each photo's first reference caption."""
    patches = CachedFeatures(grounder.encode, [sample.photo for sample in samples])
    grounded = [
        grounder.ground_encoded(patches[index], as_caption(sample.captions[0]))
        for index, sample in enumerate(Bar(samples, desc="Grounding dev captions", unit="photo"))
    ]
    return pointing_figure("Grounding pointing, on people's captions", "grounding", grounded, samples)


def _labels_by_name(sample: Sample) -> dict[str, str]:
    """The labels themselves, and the words that the photo's captions use for them."""
    labels = {label: label for label in sample.boxes}
    for caption in sample.captions:
        words = bare_words(caption)
        labels |= {" ".join(words[start:stop]): label for start, stop, label in sample.boxed_mentions(caption)}
    return labels

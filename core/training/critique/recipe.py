"""From a dataset to the critic and its card."""

import random
from collections.abc import Sequence

from core.controls import Decoding, Steering
from core.critique.critic import chances, load_critic, save_critic
from core.critique.network import HIDDEN, POOLED, Critic
from core.datasets import Sample
from core.encoders.cache import CachedFeatures
from core.encoders.photos import smolvlm_vision
from core.errors import DatasetError
from core.grammar.tokens import metric_tokens
from core.metrics.trial import Trial
from core.models.order import Order
from core.models.registry import load
from core.progress import Bar
from core.statistics.intervals import Estimate, share
from core.training.card import write_card
from core.training.critique.objective import ANY_CAPTION, SCHEDULE, Cases, HumanOrNot, Written, new_critic
from core.training.job import TrainingJob
from core.training.loop import fit

ODDS = {"machine": 3, "sampled": 3, "random caption": 2, "permuted words": 2, "random words": 1, ANY_CAPTION: 20}
_PHOTOS_CAPTIONED = _DEV_PHOTOS = 200
METHOD = f"""\
*Learning to Evaluate Image Captioning* (Cui et al., 2018). The score is a classifier's probability that a person wrote
the caption, averaged over the references. One LSTM reads a reference and the candidate, and compact bilinear pooling to
{POOLED:,} dimensions joins the candidate with the reference and the photo. Half of the loss is on humans. The rest
is on machine captions, Monte Carlo samples, other photos' captions, permuted words and random words.

Departures: SigLIP 2 and MiniLM's word vectors stand in for ResNet-152 and GloVe. The LSTM has {HIDDEN} units,
not 512, and reads past 15 words. One network serves with the photo, the references or both, since training sometimes
hides either. Machine captions and samples are `studio`'s, for up to {_PHOTOS_CAPTIONED} photos. Other photos' captions
are most of the negatives, and every one in a batch counts. The paper draws its kinds evenly, but for Flickr8k uses no
other transformation."""


def train_critique(job: TrainingJob) -> None:
    job.accept_only()
    samples = job.samples
    if len(samples) < 2:
        raise DatasetError("critique needs at least two photos")
    photos, written = (
        Trial.of_dataset(samples, job.device).photo_vectors(),
        [Written([*map(metric_tokens, own.captions)]) for own in samples],
    )
    for number, (machine, sampled) in enumerate(_machine_captions(samples[:_PHOTOS_CAPTIONED], job)):
        written[number] = Written(written[number].human, [metric_tokens(machine)], [metric_tokens(sampled)])
    critic, cases = new_critic(photos, job.seed), Cases(photos, written, ODDS)
    seconds = fit(HumanOrNot(critic, cases), cases.captions, SCHEDULE, job).seconds
    save_critic(critic, job.output)

    dev = job.dev_samples[:_DEV_PHOTOS]
    figures = _preferences(load_critic(job.output), dev, job.device) if len(dev) > 1 else {}
    write_card(job, METHOD, f"{len(samples):,} photos.", seconds, figures)


def _machine_captions(samples: Sequence[Sample], job: TrainingJob) -> list[tuple[str, str]]:
    """Each photo's greedy caption, and one drawn word by word."""
    captioner = load(device=job.device)
    features = CachedFeatures(smolvlm_vision(job.device), [sample.photo for sample in samples])
    orders = [Order(features[number], Steering()) for number in range(len(samples))]
    # A seed for each photo, or all the samples would share their luck.
    ways = (Decoding(temperature=1, seed=job.seed * len(orders) + number) for number in range(len(orders)))
    sampled = (captioner.write_together([order], way)[0] for order, way in zip(orders, ways, strict=True))
    both = zip(captioner.write_in_batches(orders, Decoding(beams=1)), sampled, strict=True)
    return [(best.text, drawn.text) for best, drawn in Bar(both, total=len(samples), desc="Captioning", unit="photo")]


def _preferences(critic: Critic, samples: Sequence[Sample], device: str) -> dict[str, Estimate]:
    photos, written = (
        Trial.of_dataset(samples, device).photo_vectors(),
        [Written([*map(metric_tokens, own.captions)]) for own in samples],
    )
    references, figures = [own.human[1:] for own in written], {}
    truths = chances(critic, photos, references, [own.human[0] for own in written])
    for kind in ("random caption", "permuted words", "random words"):
        cases, dice = Cases(photos, written, {kind: 1}), random.Random(0)
        rivals = chances(critic, photos, references, [cases.draw(n, 0, dice).rival for n in range(len(samples))])
        figures[f"Prefers a true caption to {kind}, of strength 0.1 to 1"] = share((truths > rivals).tolist())
    return figures

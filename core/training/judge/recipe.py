"""From datasets to the general judge and its card. No human judgment is read."""

import random
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from core.critique.transformations import Neighbours, permuted_words
from core.datasets import Sample
from core.encoders.sentences import minilm_sentences
from core.encoders.words import siglip_words
from core.errors import DatasetError
from core.judge.cues import ORDER, TRAITS
from core.judge.judge import EVIDENCE, Judge
from core.judge.order import WordOrder
from core.judge.reading import read_sentence
from core.metrics.trial import Trial
from core.paths import feature_folder
from core.statistics.intervals import Estimate, share
from core.training.card import write_card
from core.training.job import TrainingJob
from core.training.judge.errors import wrong_colour, wrong_count, wrong_object

TRUE, UNRELATED, SIMILAR = "true", "another photo's caption", "a similar photo's caption"
OBJECT, COUNT, COLOUR, SHUFFLED = "one object swapped", "a wrong count", "a wrong colour", "its shuffled words"
_SMALL_ERRORS = (OBJECT, COUNT, COLOUR)
_NEAR = 0.03  # as a share of all photos
_CAPTIONS_AVERAGED = 500
_PENALTY = 1e-4
METHOD = """\
Scores a caption from 0 to 1, from the photo, the references or both, on frozen SigLIP 2 and MiniLM.

1. **Does it fit?** Its likeness to the photo and to the references count equally. Their sum is scaled so that 0.5 parts
   a photo's own captions from those of other photos, similar ones among them.
2. **Is a detail wrong?** A linear head learned to tell a caption from itself with one object, count or colour changed.
   Its 14 cues include the support for the weakest noun, and whether another count fits better. Where it suspects an
   error, a caption loses up to half of its lead over those that do not fit.
3. **Is the order sound?** A bigram model learned to tell a caption from its shuffled words. Where it suspects that, the
   score falls toward 0.

The errors are made by rule, and no human judgment is read in training.

It reads English. It does not know who does what to whom: "a horse rides a man" scores about as well as the truth."""

type Cases = dict[str, dict[int, str]]
"""By kind, then by photo."""


def train_judge(job: TrainingJob) -> None:
    job.accept_only()
    samples = [sample for sample in job.samples if len(sample.captions) > 1]
    if len(samples) < 2:
        raise DatasetError("judge needs photos with two captions or more: one to judge, and one as its reference")
    photos, dice = Trial.of_dataset(samples, job.device).photo_vectors(), random.Random(job.seed)
    started = time.monotonic()
    texts = [read_sentence(sample.captions[0]).text for sample in samples][:: 1 + len(samples) // _CAPTIONS_AVERAGED]
    order = WordOrder.learn([read_sentence(text).words for sample in samples for text in sample.captions[1:]])
    weights = {
        "centre.photo": photos.mean(axis=0),
        "centre.caption": np.mean([*map(siglip_words(job.device).sentence, texts)], axis=0),
        "centre.sentence": minilm_sentences(job.device)(texts).mean(axis=0),
        "affinity": order.affinity,
    }
    judge = Judge({"common": order.common}, weights)

    cases = _cases(samples, photos, dice)
    chosen = [dice.choice([kind for kind in _SMALL_ERRORS if n in cases[kind]] or [""]) for n in range(len(samples))]
    for kind in _SMALL_ERRORS:  # one to a photo, since encoding them is most of the work
        cases[kind] = {number: text for number, text in cases[kind].items() if chosen[number] == kind}
    shuffled = np.array([order.cues(text.split()) for text in cases.pop(SHUFFLED).values()])
    references = [own.captions[1 : 1 + dice.choice((1, 3, 3, 3))] for own in samples]
    cues = _cues(judge, cases, [replace(s, captions=own) for s, own in zip(samples, references, strict=True)], job)

    everything = np.concatenate(list(cues.values()))[:, : TRAITS.stop]
    weights["cue_means"], weights["cue_spreads"] = everything.mean(axis=0), everything.std(axis=0) + 1e-6
    standard = {kind: judge.standardised(values) for kind, values in cues.items()}
    true, borrowed = standard[TRUE], np.concatenate([standard[UNRELATED], standard[SIMILAR]])
    flawed = np.concatenate([standard[kind] for kind in _SMALL_ERRORS])
    for name, evidence in EVIDENCE.items():
        weights[f"fits.{name}"] = _logistic(evidence.likeness(true), evidence.likeness(borrowed))
        weights[f"sound.{name}"] = _logistic(true[:, evidence.cues], flawed[:, evidence.cues])
    disordered = (shuffled - weights["cue_means"][ORDER]) / weights["cue_spreads"][ORDER]
    weights["order"] = _logistic(true[:, ORDER], disordered)
    judge.save(job.output)

    seconds = time.monotonic() - started
    dev = [sample for sample in job.dev_samples if len(sample.captions) > 1]
    figures = _preferences(Judge.load(job.output), dev, job) if len(dev) > 1 else {}
    write_card(job, METHOD, f"{len(samples):,} photos.", seconds, figures)


def _cases(samples: Sequence[Sample], photos: np.ndarray, dice: random.Random) -> Cases:
    """Each photo's first caption, and its rivals."""
    firsts, neighbours = [read_sentence(sample.captions[0]) for sample in samples], Neighbours(photos)
    cases: Cases = defaultdict(dict)
    for number, (caption, sample) in enumerate(zip(firsts, samples, strict=True)):
        lender = firsts[neighbours.draw(number, dice.choice((_NEAR, 1)), dice)]
        for kind, text in {
            TRUE: caption.text,
            UNRELATED: firsts[neighbours.draw(number, 1, dice)].text,
            SIMILAR: firsts[neighbours.draw(number, _NEAR, dice)].text,
            OBJECT: wrong_object(caption, sample.captions, lender, dice),
            COUNT: wrong_count(caption, dice),
            COLOUR: wrong_colour(caption, sample.captions, dice),
            SHUFFLED: " ".join(permuted_words(caption.words, 1, dice)),
        }.items():
            if text is not None:
                cases[kind][number] = text
    return cases


def _cues(judge: Judge, cases: Cases, samples: Sequence[Sample], job: TrainingJob) -> dict[str, np.ndarray]:
    """`samples` hold the references."""
    rows = [(text, samples[number]) for own in cases.values() for number, text in own.items()]
    trial = Trial(
        [text for text, _ in rows],
        [sample.captions for _, sample in rows],
        [sample.photo for _, sample in rows],
        device=job.device,
        features=feature_folder(),
    )
    ends = np.cumsum([len(own) for own in cases.values()])
    return dict(zip(cases, np.split(judge.cues(trial), ends[:-1]), strict=True))


def _logistic(right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """An intercept, then weights."""
    signed = np.concatenate([np.insert(right, 0, 1, axis=1), -np.insert(wrong, 0, 1, axis=1)]).astype(float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signed @ weights
        value = -log_expit(margins).mean() + _PENALTY * weights @ weights / 2
        return value, -expit(-margins) @ signed / len(signed) + _PENALTY * weights

    return minimize(loss, np.zeros(signed.shape[1]), jac=True).x.astype(np.float32)


def _preferences(judge: Judge, samples: Sequence[Sample], job: TrainingJob) -> dict[str, Estimate]:
    cases = _cases(samples, Trial.of_dataset(samples, job.device).photo_vectors(), random.Random(0))
    cues = _cues(judge, cases, [replace(sample, captions=sample.captions[1:]) for sample in samples], job)
    truths = judge.score(cues.pop(TRUE))
    return {
        f"Prefers a true caption to {kind}": share((truths[list(cases[kind])] > judge.score(values)).tolist())
        for kind, values in cues.items()
    }

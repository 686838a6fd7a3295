"""A made-up world that a head learns in a second: an animal in one cell or region, on some ground."""

import pkgutil
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch

from core.checkpoints import Checkpoint
from core.datasets import Sample
from core.images.boxes import cell_boxes
from core.models.catalogue import catalogue
from core.models.heads.basis import Basis
from core.models.heads.head import Size
from core.models.heads.words import END
from core.training.heads.material import Material
from core.training.heads.objectives import Classroom, write_freely
from core.training.job import TrainingJob
from core.training.loop import fit
from core.training.rewards import metric_reward

ANIMALS, GROUNDS = ("dog", "cat", "horse", "cow"), ("grass", "snow", "sand")
WORDS = (*ANIMALS, *GROUNDS, "a", "the", "runs", "is", "on")
SIZE, WIDTH, REGIONS = Size(hidden=24, width=16, attention=12), 16, 6
ANIMAL_STEP, GROUND_STEP = 1, 5
_LOOKS = dict(zip((*ANIMALS, *GROUNDS), 3 * np.eye(WIDTH), strict=False))
_RECORD = [
    ("whole", "f2", (WIDTH,)),
    ("grid", "f2", (49, WIDTH)),
    ("regions", "f2", (REGIONS, WIDTH)),
    ("boxes", "f2", (REGIONS, 4)),
    ("map", "f2", (64, 256)),
]


def _basis():
    tokens = len(WORDS) + 2
    weights = {
        "embeddings": np.random.default_rng(0).normal(size=(tokens, WIDTH)).astype("f4"),
        "word_odds": np.full(tokens, -np.log(tokens), "f4"),
        **dict.fromkeys(("whole.axes", "cell.axes"), np.eye(WIDTH)),
    }
    settings = {"words": WORDS, "templates": [], "concepts": list(range(2, 9))}
    return Basis(Checkpoint(Path(), "basis", settings, weights, ""))


BASIS = _basis()


def token(word):
    return BASIS.vocabulary.encode(word)[0]


def photo(animal="dog", ground="grass", place=0, whole_shows=True, seed=0):
    """`place` is the animal's cell, and its region once wrapped round."""
    dice, record = np.random.default_rng(seed), np.zeros((), _RECORD)
    for name in ("whole", "grid", "regions", "map"):
        record[name] = 0.3 * dice.normal(size=record[name].shape)
    record["whole"] += _LOOKS[ground] + _LOOKS[animal] * whole_shows
    record["grid"][place] += _LOOKS[animal] + 2 * np.eye(WIDTH)[-1]
    record["regions"][place % REGIONS] += _LOOKS[animal] + 2 * np.eye(WIDTH)[-1]
    record["boxes"] = cell_boxes(3)[:REGIONS]
    return record


def material(count, whole_shows=True, seed=0):
    dice, samples, views = np.random.default_rng(seed), [], []
    for number in range(count):
        animal, ground = dice.choice(ANIMALS), dice.choice(GROUNDS)
        samples.append(Sample(number, Path(), (f"a {animal} runs on the {ground}", f"the {animal} is on the {ground}")))
        views.append(photo(animal, ground, dice.integers(49), whole_shows, dice.integers(2**32)))
    return Material(samples, np.stack(views), BASIS.vocabulary)


@cache
def room(whole_shows=True):
    training = material(256, whole_shows)
    return Classroom(training, None, metric_reward("cider", training.samples, "cpu"))


def paper(name):
    return pkgutil.resolve_name(catalogue()[name].definition)


def untrained(name):
    torch.manual_seed(0)
    return paper(name).head(BASIS, SIZE).eval()


def teach(head, stages, classroom, epochs=8):
    with tempfile.TemporaryDirectory() as folder:
        for stage in stages:
            schedule = replace(stage.schedule, epochs=epochs, batch_size=16, learning_rate=0.015, fewest_steps=0)
            job = TrainingJob("world", (), Path(folder), device="cpu")
            fit(stage.objective(head, classroom), classroom.training.examples, schedule, job)
    return head.eval()


@cache
def trained(name, whole_shows=True):
    return teach(untrained(name), paper(name).stages, room(whole_shows))


def look(head, *photos):
    return head.remember(np.stack(photos))


def tokens_of(*captions):
    return torch.tensor([[*BASIS.vocabulary.encode(caption), END] for caption in captions])


def chances(head, memory, caption="a dog runs on the grass"):
    """[steps, vocabulary] for one photo, as it is led through the caption."""
    trace = head.unroll(memory, tokens_of(caption))
    return head.log_probs({name: values[0] for name, values in trace.items()}).exp()


def greedy(head, memory):
    return room().training.texts(write_freely(head, memory, len(memory["whole"]), sample=False)[0])


def random_state(head, memory):
    return tuple(torch.randn_like(part) for part in head.begin(memory))


def word(head, text="a"):
    return head.embed(torch.tensor([token(text)]))


def depends(output, *inputs):
    """Does any of `inputs` move `output`? A weighted sum, since a softmax's plain one is constant."""
    total = (output * torch.randn_like(output)).sum()
    gradients = torch.autograd.grad(total, inputs, allow_unused=True, retain_graph=True)
    return any(gradient is not None and gradient.abs().max() > 1e-7 for gradient in gradients)

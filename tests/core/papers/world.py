"""A made-up world that a head learns in a second: an animal in one cell or region, on some ground."""

import pkgutil
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from core import Steering
from core.box import Box, Region
from core.checkpoints import Checkpoint
from core.datasets import Sample
from core.datasets.lexicon import Lexicon
from core.datasets.styled import StyledCaption
from core.images.boxes import cell_boxes, coverage
from core.models.catalogue import catalogue
from core.models.heads.basis import Basis
from core.models.heads.head import Size, at
from core.models.heads.words import END, LINE_BREAK
from core.models.order import Order
from core.training.heads.material import Material
from core.training.heads.objectives import Classroom
from core.training.heads.paper import Survey
from core.training.heads.sampling import write_freely
from core.training.heads.styles import styled_examples
from core.training.job import TrainingJob
from core.training.loop import fit
from core.training.rewards import metric_reward

ANIMALS, GROUNDS = ("dog", "cat", "horse", "cow"), ("grass", "snow", "sand")
WORDS = (*ANIMALS, *GROUNDS, "a", "the", "runs", "is", "on", "and", "happy", "sad")
CLASSES = {"cat": 17, "dog": 18, "horse": 19, "cow": 21}
MOODS = {"positive": "happy", "negative": "sad"}
SIZE, WIDTH, REGIONS = Size(hidden=24, width=16, attention=8), 16, 6
ANIMAL_STEP, GROUND_STEP = 1, 5
_LOOKS = dict(zip((*ANIMALS, *GROUNDS), 3 * np.eye(WIDTH), strict=False))
_LEXICON = Lexicon({animal: animal for animal in ANIMALS})
_RECORD = [
    ("whole", "f2", (WIDTH,)),
    ("grid", "f2", (49, WIDTH)),
    ("patches", "f2", (196, WIDTH)),
    ("regions", "f2", (REGIONS, WIDTH)),
    ("boxes", "f2", (REGIONS, 4)),
    ("map", "f2", (64, 256)),
    ("map_regions", "f2", (REGIONS, 256)),
    ("detected", "f2", (REGIONS, 2)),
]


def _basis(words):
    tokens = len(words) + 2
    weights = {
        "embeddings": np.random.default_rng(0).normal(size=(tokens, WIDTH)).astype("f4"),
        "word_odds": np.full(tokens, -np.log(tokens), "f4"),
        **dict.fromkeys(("whole.axes", "cell.axes"), np.eye(WIDTH)),
    }
    settings = {"words": words, "templates": [], "concepts": list(range(2, 9))}
    return Basis(Checkpoint(Path(), "basis", settings, weights, ""))


BASIS, VERSE = _basis(WORDS), _basis((*WORDS, LINE_BREAK))


def token(word):
    return BASIS.vocabulary.encode(word)[0]


def photo(animal="dog", ground="grass", place=0, whole_shows=True, seed=0):
    """`place` is the animal's cell, and its region once wrapped round."""
    dice, record = np.random.default_rng(seed), np.zeros((), _RECORD)
    for name in ("whole", "grid", "regions", "map", "map_regions"):
        record[name] = 0.3 * dice.normal(size=record[name].shape)
    record["whole"] += _LOOKS[ground] + _LOOKS[animal] * whole_shows
    record["grid"][place] += _LOOKS[animal] + 2 * np.eye(WIDTH)[-1]
    record["regions"][place % REGIONS] += _LOOKS[animal] + 2 * np.eye(WIDTH)[-1]
    record["patches"] = 0.3 * dice.normal(size=(196, WIDTH))
    record["patches"][coverage(np.array([box_at(place)]), 14)[0] > 0] += _LOOKS[animal] + 2 * np.eye(WIDTH)[-1]
    record["boxes"] = cell_boxes(3)[:REGIONS]
    record["detected"][place % REGIONS] = CLASSES[animal], 0.95
    return record


def box_at(place):
    return Box(*cell_boxes(3)[place % REGIONS].tolist())


def material(count, whole_shows=True, seed=0):
    dice, samples, views = np.random.default_rng(seed), [], []
    for number in range(count):
        animal, ground = dice.choice(ANIMALS), dice.choice(GROUNDS)
        views.append(photo(animal, ground, place := dice.integers(49), whole_shows, dice.integers(2**32)))
        captions = f"a {animal} runs on the {ground}", f"the {animal} is on the {ground}"
        boxes, regions = {animal: [box_at(place)]}, (Region(box_at(place), f"a {animal}"),)
        samples.append(Sample(number, Path(f"{number}.jpg"), captions, boxes, _LEXICON, regions, fully_boxed=True))
    return Material(samples, np.stack(views), BASIS.vocabulary)


@cache
def room(whole_shows=True):
    training = material(256, whole_shows)
    styled = styled_examples(styled_captions(training), [*MOODS], training)
    texts = [example.captions[1] for example in training.examples]
    return Classroom(training, None, metric_reward("cider", training.samples, "cpu"), styled, texts)


def without_captions(classroom, first=0):
    """From the `first` photo on."""
    samples = classroom.training.samples
    unpaired = [Sample(own.id, own.photo, ()) for own in samples[first:]]
    return replace(classroom, training=replace(classroom.training, samples=[*samples[:first], *unpaired]))


def in_verse(classroom):
    """Each caption becomes a poem, in which the animal comes first. The captions themselves are the prose."""
    said = [own.captions[0].split() for own in classroom.training.samples]
    poems = [f"happy {words[ANIMAL_STEP]}\nsad {words[GROUND_STEP]}\nand runs" for words in said]
    samples = [replace(own, captions=(poem,)) for own, poem in zip(classroom.training.samples, poems, strict=True)]
    training = replace(classroom.training, samples=samples, vocabulary=VERSE.vocabulary)
    return replace(classroom, training=training, texts=[*map(VERSE.vocabulary.encode, poems)], prose=classroom.texts)


def suited(name, classroom):
    """As the paper's own sources would have it."""
    if name == "poetry":
        return in_verse(classroom)
    unpaired_from = {"show-adapt-tell": len(classroom.training.samples) // 2, "unsupervised": 0}
    return without_captions(classroom, unpaired_from[name]) if name in unpaired_from else classroom


def styled_captions(training):
    return [
        StyledCaption(style, f"a {mood}{sample.captions[0][1:]}", sample.photo.name, (mood,))
        for style, mood in MOODS.items()
        for sample in training.samples[:128]
    ]


def paper(name):
    return pkgutil.resolve_name(catalogue()[name].definition)


@cache
def basis(name):
    survey = Survey(suited(name, room()).training, styled_captions(room().training), False)
    return (VERSE if name == "poetry" else BASIS).with_facts(paper(name).facts(survey))


def untrained(name, size=SIZE):
    torch.manual_seed(0)
    return paper(name).head(basis(name), size).eval()


def teach(head, stages, classroom, epochs=8, rate=0.015, device="cpu"):
    with tempfile.TemporaryDirectory() as folder:
        for stage in stages:
            schedule = replace(stage.schedule, epochs=epochs, batch_size=16, learning_rate=rate, fewest_steps=0)
            job = TrainingJob("world", (), Path(folder), device=device)
            fit(stage.objective(head, classroom), stage.examples(classroom), schedule, job)
            head.requires_grad_()
    return head.eval()


@cache
def trained(name, whole_shows=True):
    return teach(untrained(name), paper(name).stages, suited(name, room(whole_shows)))


def captioner(name, head):
    """Takes `order`s of this world's photos."""
    weights = {key: values.numpy() for key, values in head.state_dict().items()}
    checkpoint, entry = Checkpoint(Path(), name, {"size": SIZE._asdict()}, weights, ""), catalogue()[name]
    with patch("core.models.heads.captioner.basis_of", lambda _: basis(name)):
        return pkgutil.resolve_name(entry.captioner)(name, entry, checkpoint, "cpu")


def order(record, **controls):
    return Order(record, Steering(**controls))


def look(head, *photos):
    return head.remember(np.stack(photos))


def traced(*tensors):
    return tuple(tensor.detach().requires_grad_() for tensor in tensors)


def views(head, *photos):
    """Before the head has looked, and ready for `depends`."""
    return {name: values.requires_grad_() for name, values in head.tensors(np.stack(photos)).items()}


def in_style(head, style, *photos):
    return head.steer(look(head, *photos), [Steering(style=style)] * len(photos))


def tokens_of(*captions):
    return torch.tensor([[*BASIS.vocabulary.encode(caption), END] for caption in captions])


DOG = tokens_of("a dog runs on the grass")


def chances(head, memory, caption="a dog runs on the grass"):
    """[steps, vocabulary] for one photo, as it is led through the caption."""
    trace = head.unroll(memory, tokens_of(caption))
    return head.log_probs(at(trace, 0)).exp()


def greedy(head, memory):
    return room().training.texts(write_freely(head, memory, len(memory["whole"])))


def random_state(head, memory):
    return tuple(torch.randn_like(part) for part in head.begin(memory))


def word(head, text="a"):
    return head.embed(torch.tensor([token(text)]))


def depends(output, *inputs):
    """Does any of `inputs` move `output`? A weighted sum, since a softmax's plain one is constant."""
    total = (output * torch.randn_like(output)).sum()
    gradients = torch.autograd.grad(total, inputs, allow_unused=True, retain_graph=True)
    return any(gradient is not None and gradient.abs().max() > 1e-7 for gradient in gradients)

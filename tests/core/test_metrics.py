from pathlib import Path

import numpy as np
import pytest
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from core import Caption, StudioError, Word
from core.box import Box
from core.datasets import Sample
from core.datasets.lexicon import class_lexicon
from core.grammar.tokens import metric_tokens
from core.metrics.cider import Cider
from core.metrics.objects import compare_objects, pointing_hits
from core.metrics.report import caption_figures
from core.statistics.intervals import ratio, share

LEXICON = class_lexicon(
    [
        ["person", "man", "baby", "child"],
        ["dog", "puppy"],
        ["hot dog"],
        ["bus"],
        ["elephant"],
        ["toilet"],
        ["chair", "seat"],
    ]
)


def sample(boxes, *captions):
    return Sample(0, Path(), captions, boxes, LEXICON)


def caption_of(text, heat=None):
    return Caption(tuple(Word(word, attention=heat) for word in text.split()))


def test_cider_refuses_one_photo():
    with pytest.raises(StudioError, match="at least two photos"):
        Cider.of_references([["a dog"]])


def test_tokens_are_the_penn_treebanks(program):
    program("java")
    captions = [
        "A man's dog doesn't run, and the dogs' owner cannot.",
        'A black-and-white sign says "STOP" (twice)!',
        "It's 10:30 on Main St. in the U.S. -- 1,000 people; 3.5 km...",
        "A red/white bus & a $5 hot dog?",
    ]
    theirs = PTBTokenizer().tokenize({index: [{"caption": caption}] for index, caption in enumerate(captions)})
    assert [" ".join(metric_tokens(caption)) for caption in captions] == [tokens for (tokens,) in theirs.values()]


@pytest.mark.parametrize(
    ("caption", "named"),
    [
        ("Two men eat hot dogs.", {"person", "hot dog"}),
        ("Puppies, children and buses", {"dog", "person", "bus"}),
        ("a baby elephant", {"elephant"}),
        ("a toilet with the seat up", {"toilet"}),
        ("people's seats", {"person", "chair"}),
    ],
)
def test_chair_finds_classes_by_its_rules(caption, named):
    assert compare_objects(caption, sample({})).named == named


def test_pointing_uses_the_middle_of_the_strongest_cell():
    heat = np.zeros((2, 4))
    heat[0, 3] = 1
    photo = sample({"dog": [Box(0, 0.6, 0.2, 1), Box(0.8, 0.2, 0.9, 0.3)], "person": [Box(0.2, 0.8, 0.3, 0.9)]})
    assert pointing_hits(caption_of("A puppy, a man and a bus", heat), photo, "attention") == [True, False]


def test_the_report_counts_invention_and_recall():
    whole = [Box(0, 0, 1, 1)]
    samples = [sample({"dog": whole}, "a dog by a bus"), sample({"person": whole, "chair": whole}, "a man sits")]
    figures = caption_figures([caption_of("a man with a bus"), caption_of("a man on a seat")], samples)
    assert figures["Captions naming an absent object (CHAIR_s)"].value == 1 / 2
    assert figures["Object recall"].value == 3 / 4
    invented = figures["Photos without people that get one"]
    assert (invented.value, invented.count) == (1, 1)


def test_intervals():
    assert share([False] * 52).high == pytest.approx(1.96**2 / (52 + 1.96**2), abs=1e-4)
    values = np.random.default_rng(0).normal(size=400)
    estimate = ratio(values, [1] * 400)
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)

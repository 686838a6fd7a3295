"""The proofs of Cui et al. (2018)."""

import json
import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from core.critique.critic import chances, criticise, load_critic
from core.critique.network import HIDDEN, CompactBilinear
from core.critique.transformations import Neighbours, permuted_words, random_words
from core.datasets import Sample
from core.metrics.trial import Trial
from core.scoring.measures import measures
from core.scoring.robustness import area, robustness, save_curves
from core.training.critique import adapting
from core.training.critique.objective import SCHEDULE, Cases, Written, new_critic, train_briefly
from core.training.job import TrainingJob, run_training

DOG = ["a brown dog runs through the grass", "a dog is running in a field"]
SKIER = ["a man skis down a snowy hill", "a skier in a red jacket"]
SCENES = [
    [f"a {subject} is near the {place}", f"the {subject} waits by a {place}"]
    for subject, place in product(("dog", "horse", "boy", "bus"), ("field", "beach", "road", "lake"))
]
sentences = st.lists(st.sampled_from("abcde"), max_size=10)


def test_the_pooling_is_the_count_sketch_of_the_outer_product():
    torch.manual_seed(0)
    pool, context, candidate = CompactBilinear(7, 5, 16), torch.randn(3, 7), torch.randn(3, 5)
    hashes = (pool.first.hashes[:, None] + pool.second.hashes) % 16
    signed = (context * pool.first.signs)[:, :, None] * (candidate * pool.second.signs)[:, None]
    expected = torch.zeros(3, 16).index_add(1, hashes.flatten(), signed.flatten(1))
    assert torch.allclose(pool(context, candidate), expected, atol=1e-5)


def test_every_pair_gives_the_odds_that_pooling_each_pair_would():
    critic, (references, candidates) = new_critic(np.zeros((1, 768), "f4")).eval(), torch.randn(2, 3, HIDDEN)
    photos = torch.randn(3, 768)
    pooled = [critic(photos, references, candidate.expand(3, -1)).diff()[:, 0] for candidate in candidates]
    assert torch.allclose(critic.every_pair(photos, references, candidates), torch.stack(pooled, dim=1), atol=0.02)


@given(sentences, st.floats(0.01, 1), st.randoms(use_true_random=True))
def test_transformations_change_a_share_of_the_words_and_at_least_two(words, strength, dice):
    most = min(len(words), max(2, round(strength * len(words))))
    permuted = permuted_words(words, strength, dice)
    assert sorted(permuted) == sorted(words)
    assert (len(set(words)) > 1) <= sum(map(str.__ne__, words, permuted, strict=True)) <= most
    assert random_words(words, strength, ["z"], dice).count("z") == most
    assert permuted_words(words, 0, dice) == random_words(words, 0, ["z"], dice) == words


def test_a_random_caption_comes_from_the_nearest_share_of_other_photos():
    angles, dice = np.linspace(0, 3, 11), random.Random(0)
    neighbours = Neighbours(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert {neighbours.draw(0, 0.3, dice) for _ in range(50)} == {1, 2, 3}


def test_permuting_lowers_the_score_but_not_bleu_1_and_so_does_the_wrong_context():
    caption = "a dog runs across the grass"
    trial = Trial([caption, "grass a the across dog runs", caption], [DOG, DOG, SKIER])
    (true, permuted, misplaced), bleu = (measures()[name](trial).per_caption for name in ("critique", "bleu-1"))
    assert (true > permuted, true > misplaced, bleu[0] == bleu[1]) == (True, True, True)


def test_the_photo_alone_is_context_enough(examples):
    captions = ["a man with a camera is taking a picture", "a dog runs across the grass"]
    own, other = measures()["critique"](Trial(captions, [[], []], [examples["photographer"]] * 2)).per_caption
    assert own > other


def test_training_without_a_transformation_enlarges_its_area():
    written, photos = [Written([text.split() for text in own]) for own in SCENES], np.zeros((len(SCENES), 768), "f4")

    def permuted_area(odds):
        schedule = replace(SCHEDULE, epochs=15, batch_size=16)
        critic = train_briefly(new_critic(photos), Cases(photos, written, odds), schedule, "cpu")
        dice, references = random.Random(0), [own.human[1:] for own in written]
        curve = [
            chances(
                critic, photos, references, [permuted_words(own.human[0], strength, dice) for own in written]
            ).mean()
            for strength in np.linspace(0, 1, 6)
        ]
        return area(np.divide(curve, curve[0]))

    assert permuted_area({"random caption": 1}) > permuted_area({"random caption": 1, "permuted words": 1}) + 0.1


def test_no_caption_is_scored_by_a_critic_that_trained_on_its_photo(monkeypatch):
    def remember(critic, cases, *_):
        return {tuple(own.human[0]) for own in cases._written}

    def score(seen, photos, references, candidates):
        assert len(seen) == len(candidates) == 8
        return [tuple(own[0]) not in seen for own in references]

    monkeypatch.setattr(adapting, "train_briefly", remember)
    monkeypatch.setattr(adapting, "chances", score)
    assert adapting.two_fold(Trial(["a thing"] * 16, SCENES)).tolist() == [1] * 16


def test_two_folds_catch_a_system_that_always_says_the_same():
    humans = adapting.two_fold(Trial([own[0] for own in SCENES], SCENES))
    assert adapting.two_fold(Trial(["there it stands alone"] * 16, SCENES)).mean() < humans.mean() / 2


def test_robustness_curves_start_at_1_and_bleu_1_misses_permutation(tmp_path, examples):
    samples = [Sample(0, examples["cat"], tuple(DOG)), Sample(1, examples["rocket"], tuple(SKIER))]
    curves = robustness(samples, ["bleu-1", "critique"])
    permuted = curves["Word permutation"]
    assert area(permuted["critique"]) < area(permuted["bleu-1"]) == pytest.approx(1)
    assert {curve[0] for own in curves.values() for curve in own.values()} == {1}
    save_curves(curves, tmp_path / "curves.svg")
    assert "<svg" in (tmp_path / "curves.svg").read_text()


def test_a_critic_trains_from_a_dataset_against_the_captioner(tmp_path, examples, studio):
    images = [{"id": name, "file_name": str(examples[name])} for name in ("cat", "rocket")]
    captions = [
        {"image_id": i["id"], "caption": text} for i, own in zip(images, (DOG, SKIER), strict=True) for text in own
    ]
    (tmp_path / "captions_train.json").write_text(json.dumps({"images": images, "annotations": captions}))
    run_training(TrainingJob("critique", (tmp_path,), tmp_path / "out", epochs=40))
    trial = Trial([DOG[0], studio.caption(examples["cat"]).text], [DOG[1:]] * 2, [examples["cat"]] * 2)
    human, machine = criticise(load_critic(tmp_path / "out"), trial)
    assert human > machine
